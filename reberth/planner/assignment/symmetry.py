"""Finds orders and nodes that are equivalent, so that the ordered search tries only one of each."""

from collections import Counter
from collections.abc import Hashable, Sequence

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets


def order_is_free(snapshot: Snapshot, relations: Relations, group: Sequence[int]) -> bool:
    """True if targets that work for this group of moves in one order work in every order."""
    if not relations.behind.keys().isdisjoint(group):
        return False
    moves = (relations.moves[position] for position in group)
    pods = [[pod for pod in (move.pod, move.replacement) if pod] for move in moves]
    return not any(rule.order_matters(pods) for rule in snapshot.inter_pod_rules)


class NodeLikeness:
    """Gives nodes signatures. Two with the same one can swap roles in any placement of these pods."""

    def __init__(
        self,
        snapshot: Snapshot,
        targets: Targets,
        relations: Relations,
        ordered: Sequence[PodInfo],
        plain: Sequence[PodInfo],
    ) -> None:
        self._snapshot, self._targets, self._relations = snapshot, targets, relations
        self._ordered = list({(relations.traits(p), snapshot.shape(p)): p for p in ordered}.values())
        self._rules = [
            (rule, pods)
            for rule in snapshot.inter_pod_rules
            if (pods := list(filter(rule.applies_to, self._ordered)))
        ]
        self._allowed = list(dict.fromkeys(targets.allowed(pod) for pod in (*ordered, *plain)))
        self._total: Counter[str] = Counter()
        for pod in (*ordered, *plain):
            self._total.update(pod.requests)
        self._matters: dict[Hashable, bool] = {}

    def signature(self, index: int) -> Hashable:
        free = self._targets.slot(index).free
        return (
            tuple(min(free.get(resource, 0), most) for resource, most in self._total.items()),
            tuple(index in allowed for allowed in self._allowed),
            self.surroundings(index),
        )

    def surroundings(self, index: int) -> Hashable:
        """Returns all that the InterPodRules read of a node and of the pods on it."""
        slot = self._targets.slot(index)
        node, shares_domain = slot.node, self._snapshot.counts.shares_domain
        traits = tuple([rule.node_traits(pods, node) for rule, pods in self._rules])
        if node.name in traits:  # It is like no other node, whatever pods it has.
            return index
        keys = self._relations.topology_keys
        return (
            traits,
            tuple(node.labels[key] if shares_domain(node.name, key) else key in node.labels for key in keys),
            frozenset(Counter(filter(None, map(self._seen_as, slot.pods.values()))).items()),
        )

    def _seen_as(self, resident: PodInfo) -> Hashable:
        traits = self._relations.traits(resident)
        if traits not in self._matters:
            self._matters[traits] = any(
                traits == self._relations.traits(pod) or self._snapshot.interacts(pod, resident)
                for pod in self._ordered
            )
        return traits if self._matters[traits] else None
