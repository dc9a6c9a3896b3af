"""A private copy of the cluster in which to try out moves, and which answers for all fit rules together."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from msgspec.structs import replace

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.rules.all_rules import FIT_RULES
from reberth.placement.rules.base import FitRule, InterPodRule, NodeRule, PodCache, RuleContext
from reberth.placement.rules.misfit import Misfit

Undo = Callable[[], object]


class Snapshot:
    """A copy of the cluster for trying moves. Never write to `ledger` directly: the rules index it."""

    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        """Copies the ledger. Fences are left out: each is gone within moments."""
        self.ledger = ledger.copy()
        self.objects = objects
        if fences := {taint for taint in ledger.taints if taint.key == names.FENCE}:
            for node in [s.node for s in ledger.slots.values() if not fences.isdisjoint(s.node.taints)]:
                lasting = tuple(taint for taint in node.taints if taint not in fences)
                self.ledger.put_node(replace(node, taints=lasting))
        self._context = context = RuleContext(self.ledger, objects)
        self.models, self.counts, self.demands = context.models, context.counts, context.demands
        self._rules = [rule(context) for rule in FIT_RULES]
        self._node_rules = [rule for rule in self._rules if isinstance(rule, NodeRule)]
        self.inter_pod_rules = [rule for rule in self._rules if isinstance(rule, InterPodRule)]
        self._applicable = PodCache[list[FitRule]]()
        self._shapes = PodCache[int]()
        self._shape_numbers: dict[Hashable, int] = {}

    def put(self, pod: PodInfo) -> Undo:
        """Adds a pod, or replaces the one with its UID."""
        return self._change(pod.uid, pod)

    def remove(self, uid: str) -> Undo:
        return self._change(uid, None)

    def put_node(self, node: NodeInfo) -> Undo:
        """Adds a node, or replaces the one with its name. Counts start afresh, so keep it out of loops."""
        return self._change_node(node.name, node)

    def honour_nominations(self) -> None:
        """Binds each nominated pod to its node, since it is about to take the room that looks free there."""
        for pod in [pod for pod in self.ledger.waiting.values() if pod.nominated and not pod.terminating]:
            self.put(replace(pod, node=pod.nominated))

    def unmodelled(self, pod: PodInfo, *, with_sharers: bool = False) -> Misfit | None:
        """Returns why the fit rules cannot judge this pod, if they cannot. Call it before removing pods.

        `with_sharers` says that the caller sees to it that all users of a ReadWriteOnce disk move together.
        """
        if why := self.demands.unmodelled(pod):
            return Misfit("DynamicResources", why)
        if pod.gpu_share:
            share = f"asks its scheduler for a share of a GPU ({pod.gpu_share})"
            return Misfit("NotModelled", f"{share}, and room cannot be counted or held for one")
        for disk in pod.volumes.inline_disks:
            return Misfit("VolumeRestrictions", f"mounts the {disk.source} disk {disk.name} without a claim")
        for claim in self._context.claims.of(pod):
            if claim.unknown and not claim.unusable:
                return Misfit("VolumeBinding", f"uses {claim.label}, which {claim.unknown}")
        for name, users in () if with_sharers else self.shared_disks(pod).items():
            # kube-scheduler would let the sharers part, and one would wait for ever for the disk to attach.
            ties = f"ties {len(users)} pods to one node ({', '.join(user.name for user in users[:3])})"
            return Misfit("VolumeRestrictions", f"uses the ReadWriteOnce claim {name}, which {ties}")
        return None

    def shared_disks(self, pod: PodInfo) -> dict[str, list[PodInfo]]:
        """Returns the pod's ReadWriteOnce claims that several running pods use, each with those pods."""
        found = {}
        for name in pod.volumes.claims:
            if self._context.claims.named(pod.namespace, name).is_on_one_node:
                users = [u for u in self._context.claim_users.of(pod.namespace, name) if not u.terminating]
                if len(users) > 1:
                    found[name] = sorted(users, key=lambda user: user.name)
        return found

    def misfit(self, pod: PodInfo, node_name: str, *, any_model: bool = False) -> Misfit | None:
        """Returns why the first failing fit rule keeps this unbound pod off the node, or None if it fits.

        `any_model` judges as kube-scheduler alone would, which reads no GpuProfile.
        """
        node = self.ledger.slots[node_name].node
        for rule in self._applicable.of(pod, self._rules_for):
            if (verdict := rule.misfit(pod, node)) and (rule.known_to_scheduler or not any_model):
                return verdict
        return None

    def fixed_misfit(self, pod: PodInfo, node: NodeInfo, *, any_model: bool = False) -> Misfit | None:
        """Returns why the pod cannot use the node, by the rules that ignore room and other pods, or None."""
        for rule in self._applicable.of(pod, self._rules_for):
            verdict = rule in self._node_rules and rule.misfit(pod, node)
            if verdict and (rule.known_to_scheduler or not any_model):
                return verdict
        return None

    def repels(self, pod: PodInfo, node_name: str) -> bool:
        """True if the pod does not fit the node, by a rule that adding other pods could not satisfy."""
        node = self.ledger.slots[node_name].node
        rules = self._applicable.of(pod, self._rules_for)
        return any(rule.misfit(pod, node) for rule in rules if rule.only_repels)

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        """Returns the indexes in `among` whose (uncordoned) nodes suit the pod, room and other pods aside."""
        for rule in self._node_rules:
            if rule.applies_to(pod):
                among = rule.admitting(pod, nodes, among)
        return among

    def shape(self, pod: PodInfo) -> int:
        """Returns a number shared by pods that may use the same nodes, room and other pods aside."""
        return self._shapes.of(pod, self._shape_of)

    def traits(self, pod: PodInfo) -> Hashable:
        """Returns a key of all that the fit rules between pods read of this pod, except its labels."""
        return pod.namespace, pod.terminating, *[rule.traits(pod) for rule in self.inter_pod_rules]

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        """True if other pods may change where this pod fits, other than by taking room.

        That covers the pods that the snapshot has or has had. For any other, ask `interacts`.
        """
        return any(rule.depends_on_neighbours(pod) for rule in self.inter_pod_rules)

    def interacts(self, a: PodInfo, b: PodInfo) -> bool:
        """True if where one pod is can change where the other fits, other than through resources."""
        for rule in self.inter_pod_rules:  # noqa: SIM110 - a hot path
            if rule.refers_to(a, b) or rule.refers_to(b, a):
                return True
        return False

    def _rules_for(self, pod: PodInfo) -> list[FitRule]:
        return [rule for rule in self._rules if rule.applies_to(pod)]

    def _shape_of(self, pod: PodInfo) -> int:
        shape = tuple([rule.shape(pod) for rule in self._node_rules])
        return self._shape_numbers.setdefault(shape, len(self._shape_numbers))

    def _change(self, uid: str, new: PodInfo | None) -> Undo:
        old = self.ledger.remove_pod(uid) if new is None else self.ledger.put_pod(new)
        for pod, change in ((old, -1), (new, +1)):
            if pod is not None:
                self.counts.note(pod, change)
                self._context.claim_users.note(pod, change)
                for rule in self.inter_pod_rules:
                    rule.pod_changed(pod, change)
        return partial(self._change, uid, old)

    def _change_node(self, name: str, new: NodeInfo | None) -> Undo:
        self.counts.forget_nodes()
        old = self.ledger.remove_node(name) if new is None else self.ledger.put_node(new)
        return partial(self._change_node, name, old)
