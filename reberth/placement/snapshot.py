"""A private copy of the cluster in which to try things out, and every fit rule over it."""

from collections.abc import Callable, Hashable, Sequence

from msgspec.structs import replace

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.rules.affinity import Affinities, Terms
from reberth.placement.rules.fit import Misfit, admitting, node_misfit, shortfall
from reberth.placement.rules.gpu_models import GpuModels
from reberth.placement.rules.ports import clashing_port, port_misfit
from reberth.placement.rules.spread import Skew, Spreading, spreads_against
from reberth.placement.rules.topology_counts import Census
from reberth.placement.rules.unmodelled import unmodelled
from reberth.placement.rules.volumes.binding import reach_misfit
from reberth.placement.rules.volumes.claims import Claims
from reberth.placement.rules.volumes.limits import AttachLimits
from reberth.placement.rules.volumes.restrictions import ClaimUsers

Undo = Callable[[], None]

EXPECTED = "after:"
"""The UID of a replacement that does not exist yet is this, and then that of the pod that it replaces."""

_NO_MODELS = frozenset[str]()


class Snapshot:
    """Change it only through its own methods: they keep the rules' counts in step with `ledger`."""

    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        """Copies the ledger. Fences are left out: each is gone within moments."""
        self.ledger = ledger.copy()
        self.objects = objects
        if fences := {taint for taint in ledger.taints if taint.key == names.FENCE}:
            for node in [
                slot.node for slot in ledger.slots.values() if not fences.isdisjoint(slot.node.taints)
            ]:
                lasting = tuple(taint for taint in node.taints if taint not in fences)
                self.ledger.put_node(replace(node, taints=lasting))
        self.models = GpuModels(self.ledger, objects)
        self._profiles = self.models.profiles
        self._census = Census(self.ledger)
        self._spreading = Spreading(self.ledger, self._census)
        self._affinities = Affinities(self.ledger, objects, self._census)
        self._claims = Claims(objects)
        self._users = ClaimUsers(self.ledger, self._claims)
        self._limits = AttachLimits(objects, self._claims)
        self._counted: dict[str, tuple[PodInfo, list[Skew], Terms]] = {}  # by UID

    def put(self, pod: PodInfo) -> Undo:
        """Adds a pod, or replaces the one with its UID."""
        return self._change(pod.uid, pod)

    def remove(self, uid: str) -> Undo:
        return self._change(uid, None)

    def put_node(self, node: NodeInfo) -> Undo:
        """Adds a node, or replaces the one with its name. Counts start afresh, so keep it out of loops."""
        old = self._set_node(node.name, node)

        def undo() -> None:
            self._set_node(node.name, old)

        return undo

    def honour_nominations(self) -> None:
        """Room that a preemption has just freed looks free, but a nominated pod is about to take it."""
        for pod in [pod for pod in self.ledger.waiting.values() if pod.nominated and not pod.terminating]:
            self.put(replace(pod, node=pod.nominated))

    def unmodelled(self, pod: PodInfo) -> Misfit | None:
        """Why the other verdicts on this pod cannot be trusted. Ask before taking any pod away."""
        return unmodelled(pod, self._claims, self._users)

    def fixed_misfit(self, pod: PodInfo, node: NodeInfo, *, any_model: bool = False) -> Misfit | None:
        """The rules that no move can change. `any_model` judges as a scheduler that reads no GpuProfile."""
        if self._profiles[pod.namespace] and not any_model and (verdict := self.models.misfit(pod, node)):
            return verdict
        verdict = node_misfit(pod, node)
        if verdict is None and (pod.volumes.claims or pod.volumes.ephemeral):
            return reach_misfit(self._claims.of(pod), node, self.objects)
        return verdict

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        """Those of these positions at which `fixed_misfit` finds nothing. None may be of a cordoned node."""
        among = admitting(pod, nodes, among, self.ledger.taints)
        if ruled_out := self.models.ruled_out(pod):
            among = [index for index in among if self.ledger.model_of(nodes[index]) not in ruled_out]
        if claims := self._claims.of(pod):
            return [index for index in among if reach_misfit(claims, nodes[index], self.objects) is None]
        return among

    def misfit(self, pod: PodInfo, node_name: str, *, any_model: bool = False) -> Misfit | None:
        """Its GpuProfile, then every hard rule of kube-scheduler in order, for a pod that has no node yet."""
        slot = self.ledger.slots[node_name]
        if self._profiles[pod.namespace] and not any_model and (why := self.models.misfit(pod, slot.node)):
            return why
        if verdict := node_misfit(pod, slot.node) or port_misfit(pod, slot):
            return verdict
        if short := shortfall(pod.requests, slot.free):
            return Misfit("NodeResourcesFit", str(short))
        if pod.volumes.claims or pod.volumes.ephemeral:
            claims = self._claims.of(pod)
            if verdict := (
                self._users.misfit(pod)
                or self._limits.misfit(claims, slot)
                or reach_misfit(claims, slot.node, self.objects)
            ):
                return verdict
        if pod.spread or pod.affinity or pod.anti_affinity:
            skews, terms = self._counts(pod)
            for skew in skews:
                if verdict := skew.misfit(slot.node.labels.get(skew.constraint.topology_key)):
                    return verdict
            if verdict := terms.misfit(node_name):
                return verdict
        return self._affinities.repelled(pod, node_name)

    def shape(self, pod: PodInfo) -> Hashable:
        """Pods of one shape pass and fail `fixed_misfit` on the same nodes."""
        volumes = frozenset((claim.reach, claim.unusable) for claim in self._claims.of(pod))
        models = self.models.ruled_out(pod) if self._profiles[pod.namespace] else _NO_MODELS
        return pod.tolerations, frozenset(pod.node_selector.items()), pod.node_affinity, volumes, models

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        """False if resources and the fixed rules alone decide where it fits, wherever other pods go.

        That covers the pods that the world has or has had. For any other, ask `interacts`.
        """
        return bool(
            pod.host_ports
            or pod.spread
            or pod.affinity
            or pod.anti_affinity
            or self._users.exclusive(pod)
            or self._limited_drivers(pod)
            or self._affinities.may_be_repelled(pod)
        )

    def interacts(self, a: PodInfo, b: PodInfo) -> bool:
        """Whether the place of either could change, resources apart, where the other fits."""
        return self._heeds(a, b) or self._heeds(b, a)

    def lookouts(self, pod: PodInfo) -> list[Selector]:
        """Of two pods that interact, one matches one of the other's."""
        if pod.host_ports or self._users.exclusive(pod) or self._limited_drivers(pod):
            return [Selector()]
        selectors = [term.selector for term in pod.affinity + pod.anti_affinity]
        return [s for s in selectors + [spread.selector for spread in pod.spread] if s is not None]

    def _heeds(self, pod: PodInfo, other: PodInfo) -> bool:
        if pod.volumes.claims or pod.volumes.ephemeral:
            if pod.namespace == other.namespace and {*self._users.exclusive(pod)} & {*other.volumes.claims}:
                return True
            drivers = self._limited_drivers(pod)
            if drivers and (other.volumes.inline_disks or drivers & self._limited_drivers(other)):
                return True
        return bool(
            (pod.host_ports and clashing_port(pod, other))
            or (pod.spread and spreads_against(pod, other))
            or ((pod.affinity or pod.anti_affinity) and self._affinities.refers_to(pod, other))
        )

    def _limited_drivers(self, pod: PodInfo) -> set[str]:
        return self._limits.limited_drivers(self._claims.of(pod))

    def _counts(self, pod: PodInfo) -> tuple[list[Skew], Terms]:
        known = self._counted.get(pod.uid)
        if known is None or known[0] is not pod:
            # A gated replacement gets its bar as a node affinity, which takes nodes out of its spread.
            gated = (
                pod.spread and pod.uid.startswith(EXPECTED) and pod.namespace not in names.SYSTEM_NAMESPACES
            )
            skews = self._spreading.skews(self.models.with_bar(pod) if gated else pod)
            known = self._counted[pod.uid] = (pod, skews, self._affinities.terms(pod))
        return known[1:]

    def _change(self, uid: str, new: PodInfo | None) -> Undo:
        old = self.ledger.remove_pod(uid) if new is None else self.ledger.put_pod(new)
        for pod, change in ((old, -1), (new, +1)):
            if pod is not None:
                self._census.note(pod, change)
                self._affinities.note(pod, change)
                self._users.note(pod, change)

        def undo() -> None:
            self._change(uid, old)

        return undo

    def _set_node(self, name: str, new: NodeInfo | None) -> NodeInfo | None:
        self._counted.clear()
        self._census.forget_nodes()
        self._spreading.forget_nodes()
        self._affinities.forget_nodes()
        return self.ledger.remove_node(name) if new is None else self.ledger.put_node(new)
