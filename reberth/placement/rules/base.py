"""The interface of a fit rule. To add one, subclass `NodeRule` or `InterPodRule` and list it in `FIT_RULES`.

Only `misfit` is required. The other methods tell the planner which pods and nodes it may treat as alike or
as unrelated. Their defaults claim nothing, so a rule that keeps them is obeyed, but makes planning slower.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.gpu_models import GpuModels
from reberth.placement.rules.dra.demands import Demands
from reberth.placement.rules.misfit import Misfit
from reberth.placement.rules.topology_counts import TopologyCounts
from reberth.placement.rules.volumes.claims import Claims, ClaimUsers

T = TypeVar("T")


class RuleContext:
    """The cluster that a snapshot's rules judge, and the indexes that they share."""

    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        self.ledger, self.objects = ledger, objects
        self.models, self.counts = GpuModels(ledger, objects), TopologyCounts(ledger)
        self.claims, self.claim_users = Claims(objects), ClaimUsers(ledger)
        self.demands = Demands(ledger)


class PodCache(dict[str, tuple[PodInfo, T]]):
    """Caches one computed value for each pod UID, until a different pod object has that UID."""

    def of(self, pod: PodInfo, compute: Callable[[PodInfo], T]) -> T:
        known = self.get(pod.uid)
        if known is None or known[0] is not pod:
            known = self[pod.uid] = pod, compute(pod)
        return known[1]


class FitRule(ABC):
    known_to_scheduler = True
    """False if kube-scheduler does not enforce the rule, and so may preempt on a node that it rejects."""
    only_repels = True
    """True if adding pods to the cluster can never turn a misfit into a fit."""

    def __init__(self, context: RuleContext) -> None:
        self.context = context

    @abstractmethod
    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        """Returns why the pod cannot go to the node, or None. Called only if `applies_to(pod)`."""

    def applies_to(self, pod: PodInfo) -> bool:
        """False if the rule can never reject this pod, wherever other pods go. The answer is cached."""
        return True


class NodeRule(FitRule):
    """A rule whose verdict depends on the pod and the node, and on no other pod."""

    def shape(self, pod: PodInfo) -> Hashable:
        """Returns a key of all that the rule reads of a pod. Pods with equal keys pass on the same nodes."""
        return pod.uid if self.applies_to(pod) else None

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        """Returns the indexes in `among` of the `nodes` that pass this rule. None of them is cordoned."""
        return [index for index in among if not self.misfit(pod, nodes[index])]


class InterPodRule(FitRule):
    """A rule whose verdict depends on where other pods are. It finds them in `context.ledger`."""

    only_repels = False

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        """True if a pod that the snapshot has, or has had, may change the rule's verdict on this pod."""
        return self.applies_to(pod)

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        """True if the pod's constraints involve `other`. Pods interact only if one refers to the other."""
        return self.applies_to(pod)

    def selectors(self, pod: PodInfo) -> Iterable[Selector | None]:
        """Returns label selectors that together match every pod which this pod's constraints involve."""
        return [Selector()] if self.depends_on_neighbours(pod) else ()

    def traits(self, pod: PodInfo) -> Hashable:
        """Returns a key of all that the rule reads of a pod, bound or not, except namespace and labels."""
        return pod.uid

    def node_traits(self, pods: Sequence[PodInfo], node: NodeInfo) -> Hashable:
        """Returns a key of all that the rule reads of a node to place `pods`, except topology labels."""
        return node.name

    def keys_read(self, pods: Sequence[PodInfo]) -> Iterable[tuple[str, Iterable[str]]]:
        """Returns the topology keys that are read to place these pods, each with the pod label keys read."""
        return ()

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        """True if the verdicts may depend on the order of the moves, each a pod and any replacement."""
        return any(self.applies_to(pod) for pods in moves for pod in pods)

    def worst_cases(self, pod: PodInfo, others: Sequence[PodInfo]) -> Iterable[Sequence[PodInfo]] | None:
        """Returns the subsets of `others` to test: a bound pod that passes beside each passes beside any.

        None, for unknown, makes the pods move one at a time. A rule that `only_repels` is not asked.
        """
        return None

    def pod_changed(self, pod: PodInfo, change: int) -> None:
        """Updates the rule's own index, if it has one, after a pod is added (+1) or removed (-1)."""
