"""Sums up what each pod asks of DRA devices, and says where Reberth cannot judge that."""

from functools import cached_property

from msgspec import Struct

from reberth.model.dra.claim_spec import ClaimSpec, of_class
from reberth.model.dra.layout import set_of
from reberth.model.dra.objects import Pool
from reberth.model.dra.selectors import Matcher, SelectorError
from reberth.model.ledger import Ledger
from reberth.model.pod import PodClaim, PodInfo
from reberth.model.resources import Resources
from reberth.model.versions import DRA_EXTENDED_RESOURCES_BETA_SINCE
from reberth.placement.rules.dra.allocator import Allocator
from reberth.placement.rules.dra.wanted import selectors_of

_COMPUTE_DOMAIN = "compute-domain"
_HAS = "has a DRA resource claim"


class Demand(Struct, frozen=True, cache_hash=True):
    claims: tuple[ClaimSpec, ...] = ()
    """Those that have yet to be allocated."""
    extended: tuple[tuple[str, int], ...] = ()
    """Its requests for resources that some nodes have through DRA."""
    pools: frozenset[Pool] = frozenset()
    """Where its other claims have their devices."""
    is_known: bool = True
    """False if one of its claims, or a template, is missing."""


NOTHING = Demand()


class Demands:
    def __init__(self, ledger: Ledger) -> None:
        self.allocator = Allocator(ledger)
        self._ledger, self._dra = ledger, ledger.dra
        self._resources = {
            name for layout in ledger.dra.inventory.layouts for name in (*layout.named, *layout.served)
        }
        self._known: dict[str, tuple[PodInfo, Demand]] = {}
        self._counts: dict[Demand, bool] = {}
        self._problems: dict[ClaimSpec, str | None] = {}
        self.needs_search = False
        """True once a pod has been reviewed or placed whose devices the ledger cannot count exactly.

        From then on every pod with devices depends on its neighbours, since such a one may be among them.
        """

    @cached_property
    def is_alpha(self) -> bool:
        """True until a kubelet, which is never ahead of the scheduler, has extended resources in beta."""
        kubelets = (slot.node.kubelet_minor for slot in self._ledger.slots.values())
        return max(kubelets, default=0) < DRA_EXTENDED_RESOURCES_BETA_SINCE

    def of(self, pod: PodInfo) -> Demand:
        if not (self._dra.in_use or pod.resource_claims):
            return NOTHING
        known = self._known.get(pod.uid)
        if known is None or known[0] is not pod:
            known = self._known[pod.uid] = pod, self._demand(pod)
        return known[1]

    def is_count(self, demand: Demand) -> bool:
        """True if, on every node that can serve the demand at all, the ledger's numbers decide if it fits."""
        if demand not in self._counts:
            self._counts[demand] = self._is_count(demand)
        return self._counts[demand]

    def note(self, pod: PodInfo) -> None:
        self.needs_search |= not self.is_count(self.of(pod))

    def idle_and_barred(self) -> dict[str, Resources]:
        """Returns, by node, the free devices with a taint that no claim or template tolerates."""
        inventory, slots, barred = self._dra.inventory, self._ledger.slots, {}
        layouts = [layout for layout in inventory.layouts if not layout.is_plain]
        specs = {found.spec for found in self._dra.claims.by_uid.values()} if layouts else ()
        tolerations = {
            t for spec in specs for found in spec.requests for one in found for t in one.tolerations
        }
        for layout in layouts:
            barred[layout] = set_of(
                at
                for at, device in enumerate(layout.devices)
                if not device.consumes  # those are counted by a bound, which may not have them in it
                if not all(any(t.tolerates(taint) for t in tolerations) for taint in device.taints)
            )
        return {
            name: devices.layout.count(barred[devices.layout] & ~slots[name].taken)
            for name, devices in (inventory.nodes.items() if layouts else ())
            if barred.get(devices.layout) and name in slots and name not in self._dra.miscounted
        }

    def unmodelled(self, pod: PodInfo) -> str | None:
        """Returns why the pod's devices cannot be planned or held, as words to follow its name, or None."""
        if self._dra.unread and (pod.resource_claims or pod.has_extended_claim):
            return f"{_HAS}, but {self._dra.unread}"
        for entry in pod.resource_claims:
            if problem := self._entry_problem(pod, entry):
                return problem
        demand, serving = self.of(pod), self._dra.inventory.serving
        for spec in demand.claims:
            if problem := self._problem(spec):
                return problem
        for name, amount in demand.extended:
            problem = self._problem(of_class(serving[name].name, amount)) if name in serving else None
            # A selector that fails keeps the pod off every node, and odd devices only off their own.
            if problem and not (problem.startswith(_HAS) and name in self._by_plugin):
                return problem.replace(_HAS, f"gets {name} through a DRA resource claim")
        self.note(pod)
        return None

    @cached_property
    def _by_plugin(self) -> set[str]:
        """The resources that some node has through DRA, and another from a device plugin."""
        nodes = [slot.node for slot in self._ledger.slots.values()]
        return {
            r for r in self._resources if any(n.allocatable.get(r) and not n.is_dynamic(r) for n in nodes)
        }

    def _problem(self, spec: ClaimSpec) -> str | None:
        if spec not in self._problems:
            self._problems[spec] = self._spec_problem(spec)
        return self._problems[spec]

    def _demand(self, pod: PodInfo) -> Demand:
        dra, claims = self._dra, self._dra.claims
        if not dra.may_use(pod):
            return NOTHING
        named = (claims.named(pod.namespace, entry) for entry in pod.resource_claims)
        allocated = [claim for claim in named if claim and dra.is_allocated_for(claim, pod)]
        demand = Demand(
            tuple(dra.pending(pod, None)),
            tuple((name, n) for name, n in pod.own_requests.items() if n and name in self._resources),
            frozenset(pool for claim in allocated for pool, _ in claim.devices),
            all(claims.spec_of(pod.namespace, entry) for entry in pod.resource_claims),
        )
        return NOTHING if demand == NOTHING else demand

    def _specs(self, demand: Demand) -> list[ClaimSpec]:
        serving = self._dra.inventory.serving
        extended = (of_class(serving[name].name, n) for name, n in demand.extended if name in serving)
        return [*demand.claims, *extended]

    def _is_count(self, demand: Demand) -> bool:
        inventory, allocator = self._dra.inventory, self.allocator
        if demand.claims and self._dra.miscounted:
            return False
        for name, _ in demand.extended:
            if any(
                found.served.get(name) not in (None, found.named.get(name)) for found in inventory.layouts
            ):
                return False
        try:
            return all(
                found.objection or allocator.is_count(spec, node)
                for spec in self._specs(demand)
                for node, found in allocator.everywhere(spec)
            )
        except SelectorError:
            return False

    def _entry_problem(self, pod: PodInfo, entry: PodClaim) -> str | None:
        claim = self._dra.claims.named(pod.namespace, entry)
        if self._dra.claims.spec_of(pod.namespace, entry) is None:
            what = (
                f"ResourceClaimTemplate {entry.template}"
                if entry.template
                else f"ResourceClaim {entry.claim}"
            )
            return f"{_HAS}, but the {what} does not exist"
        if claim is None or entry.template:
            return None
        # A replacement has its forerunner's name, so the two count as one.
        pods = self._ledger.pods_in(pod.namespace).values()
        users = {p.name for p in pods if entry in p.resource_claims and not (p.finished or p.terminating)}
        if (sharers := max(len(users), claim.consumers)) > 1:
            return f"shares the DRA ResourceClaim {claim.name} among {sharers} pods, which is not modelled"
        if claim.terminating:
            return f"{_HAS}, {claim.name}, that is being deleted"
        outlives_pod = claim.lasting or (claim.consumers and not claim.user)  # as when a PodGroup has it
        if outlives_pod and not self._dra.is_allocated_for(claim, pod):
            return f"{_HAS}, {claim.name}, that keeps its devices after the pod has gone"
        return None

    def _spec_problem(self, spec: ClaimSpec) -> str | None:
        inventory, requests = self._dra.inventory, [one for found in spec.requests for one in found]
        if spec.unmodelled:
            return f"{_HAS} for {spec.unmodelled}, which is not modelled"
        if any(request.device_class.startswith(_COMPUTE_DOMAIN) for request in requests):
            return f"{_HAS} for a channel of a ComputeDomain, which cannot be held"
        if missing := self.allocator.unknown_class(spec):
            return f"{_HAS}, but the DeviceClass {missing} does not exist"
        try:
            everywhere = [found for _, found in self.allocator.everywhere(spec)]
            remote, matcher = inventory.remote, Matcher()
            chosen = (selectors_of(request, inventory.classes) for request in requests)
            if remote and any(matcher.matching(selectors, remote.layout, remote) for selectors in chosen):
                return f"{_HAS} for devices that are not tied to one node, which is not modelled"
        except SelectorError as error:  # kube-scheduler too gives up on a pod whose selector fails anywhere
            return f"has a DRA device selector that {error}"
        unknown = next((found.unmodelled for found in everywhere if found.unmodelled), None)
        if unknown and all(found.objection for found in everywhere):
            return f"{_HAS} for devices that {unknown}, which is not modelled"
        return None
