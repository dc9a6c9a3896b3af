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


class PodCache(dict[str, tuple[PodInfo, T]]):
    """One computed value for each UID, kept until a different pod object has that UID."""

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
        """Returns all that the rule reads of any pod: pods with equal shapes pass on the same nodes."""
        return pod.uid if self.applies_to(pod) else None

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        """Returns those of the positions `among` whose nodes pass. None of the nodes is cordoned."""
        return [index for index in among if not self.misfit(pod, nodes[index])]


class InterPodRule(FitRule):
    """A rule whose verdict depends on where other pods are. It finds them in `context.ledger`."""

    only_repels = False

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        """False if no pod that the snapshot has, or has had, can change a verdict on this one."""
        return self.applies_to(pod)

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        """True if the pod's constraints involve `other`. Pods interact only if one refers to the other."""
        return self.applies_to(pod)

    def selectors(self, pod: PodInfo) -> Iterable[Selector | None]:
        """Returns label selectors such that every pod that this one `refers_to` matches one of them."""
        return [Selector()] if self.depends_on_neighbours(pod) else ()

    def traits(self, pod: PodInfo) -> Hashable:
        """Returns all that the rule reads of any pod, placed or not, beyond its namespace and `keys_read`."""
        return pod.uid

    def node_traits(self, pods: Sequence[PodInfo], node: NodeInfo) -> Hashable:
        """Returns all that the rule reads of a node for pods that it applies to, beyond `keys_read`."""
        return node.name

    def keys_read(self, pods: Sequence[PodInfo]) -> Iterable[tuple[str, Iterable[str]]]:
        """Returns the topology keys that are read to place these pods, each with the pod label keys read."""
        return ()

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        """False if these moves, each a pod and then any replacement, pass in every order or in none."""
        return any(self.applies_to(pod) for pods in moves for pod in pods)

    def worst_cases(self, pod: PodInfo, others: Sequence[PodInfo]) -> Iterable[Sequence[PodInfo]] | None:
        """Returns subsets of `others` such that a bound pod that passes beside each passes beside any.

        None, for unknown, makes the pods move one at a time. A rule that `only_repels` is not asked.
        """
        return None

    def pod_changed(self, pod: PodInfo, change: int) -> None:
        """Called after a pod is added (+1) or removed (-1), for a rule that keeps an index."""
