"""Choices that the ordered search need not try, because one that it has tried stands for them."""

from collections import Counter
from collections.abc import Hashable, Sequence

from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import selects, untolerated_taint
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets


class Symmetry:
    def __init__(self, snapshot: Snapshot, targets: Targets, relations: Relations) -> None:
        self._snapshot, self._targets, self._relations = snapshot, targets, relations
        self._domain_sizes = {
            key: Counter(slot.node.labels.get(key) for slot in snapshot.ledger.slots.values())
            for key in relations.topology_keys
        }

    def order_is_free(self, group: Sequence[int]) -> bool:
        """Whether the pods only repel each other, and no old pod reaches beyond its own node."""
        if not self._relations.behind.keys().isdisjoint(group):
            return False
        moves = [self._relations.moves[position] for position in group]
        pods = [pod for move in moves for pod in (move.pod, move.replacement) if pod]
        claims = Counter(
            (move.pod.namespace, claim)
            for move in moves
            for claim in {c for pod in (move.pod, move.replacement) if pod for c in pod.volumes.claims}
        )
        if any(pod.affinity or pod.spread for pod in pods) or max(claims.values(), default=0) > 1:
            return False
        keys = {term.topology_key for pod in pods for term in pod.anti_affinity}
        sources = [self._snapshot.ledger.slots[name].node for name in {s.pod.node for s in moves} if name]
        return all(
            key not in node.labels or self._domain_sizes[key][node.labels[key]] == 1
            for node in sources
            for key in keys
        )

    def nodes_for(self, ordered: Sequence[PodInfo], plain: Sequence[PodInfo]) -> "NodeLikeness":
        return NodeLikeness(
            self._snapshot, self._targets, self._relations, self._domain_sizes, ordered, plain
        )


class NodeLikeness:
    """Two nodes with the same signature can swap roles in any placement of these pods."""

    def __init__(
        self,
        snapshot: Snapshot,
        targets: Targets,
        relations: Relations,
        domain_sizes: dict[str, Counter[str | None]],
        ordered: Sequence[PodInfo],
        plain: Sequence[PodInfo],
    ) -> None:
        self._snapshot, self._targets, self._relations = snapshot, targets, relations
        self._domain_sizes = domain_sizes
        self._ordered = list(
            {(relations.traits(p), snapshot.shape(p), p.affinity, p.spread): p for p in ordered}.values()
        )
        self._allowed = list(dict.fromkeys(targets.allowed(pod) for pod in (*ordered, *plain)))
        self._total: Counter[str] = Counter()
        for pod in (*ordered, *plain):
            self._total.update(pod.requests)
        # Attach limits are each node's own, and are not compared.
        self._attaches = any(
            p.volumes.claims or p.volumes.ephemeral or p.volumes.inline_disks for p in ordered
        )
        self._matters: dict[Hashable, bool] = {}

    def signature(self, index: int) -> Hashable:
        free = self._targets.slot(index).free
        return (
            tuple(min(free.get(resource, 0), most) for resource, most in self._total.items()),
            tuple(index in allowed for allowed in self._allowed),
            self.surroundings(index),
        )

    def surroundings(self, index: int) -> Hashable:
        """All that the rules about neighbours can see of a node."""
        if self._attaches:
            return index
        slot = self._targets.slot(index)
        node = slot.node
        domains = ((node.labels.get(key), sizes) for key, sizes in self._domain_sizes.items())
        return (
            tuple(value if value is None or sizes[value] > 1 else True for value, sizes in domains),
            tuple(
                (selects(p, node), not untolerated_taint(p, node), not self._snapshot.models.misfit(p, node))
                for p in self._ordered
                if p.spread
            ),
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
