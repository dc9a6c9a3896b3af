"""Which of a drain's moves bear on one another, and which are alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.rules.topology_counts import BySelector
from reberth.placement.snapshot import Snapshot
from reberth.planner.result import PlannedMove


class Partition:
    """The numbers below `size`, in sets that can be joined."""

    def __init__(self, size: int) -> None:
        self._parent = list(range(size))

    def join(self, members: Iterable[int]) -> None:
        roots = {self._root(member) for member in members}
        lowest = min(roots, default=0)
        for root in roots:
            self._parent[root] = lowest

    def sets(self) -> list[list[int]]:
        found = defaultdict(list)
        for member in range(len(self._parent)):
            found[self._root(member)].append(member)
        return list(found.values())

    def _root(self, member: int) -> int:
        while (parent := self._parent[member]) != member:
            self._parent[member] = self._parent[parent]
            member = parent
        return member


class Relations:
    """Steps are known by their position. Those of one *kind* look the same to every rule."""

    def __init__(self, snapshot: Snapshot, moves: Sequence[PlannedMove]) -> None:
        self._snapshot = snapshot
        self.moves = moves
        self.topology_keys, self._label_keys = _keys_read(snapshot, moves)
        numbers: dict[Hashable, int] = {}
        self.kinds = [numbers.setdefault(self._kind(move), len(numbers)) for move in moves]
        self._members: list[list[int]] = [[] for _ in numbers]
        for position, kind in enumerate(self.kinds):
            self._members[kind].append(position)

        examples = [moves[members[0]] for members in self._members]
        minding = {kind for kind, move in enumerate(examples) if self._minds(move)}
        self._links: list[set[int]] = [set() for _ in examples]
        for kind, other in self._within_sight():
            asked = kind in minding and (other not in minding or other >= kind)
            if asked and self._bear(examples[kind], moves[self._members[other][-1]]):
                self._links[kind].add(other)
                self._links[other].add(kind)

        partition = Partition(len(examples))
        for kind, links in enumerate(self._links):
            partition.join([kind, *links])
        self.behind = _behind(moves)
        """By position, the steps that must be done first whatever the scheduler thinks."""
        for position, earlier in self.behind.items():
            partition.join(self.kinds[member] for member in (position, *earlier))
        self.groups: list[list[int]] = []
        """Steps of different groups compete for room, and for nothing else."""
        self.plain: list[int] = []
        """The steps that depend on room alone, and on which nothing depends."""
        for kinds in partition.sets():
            positions = sorted(position for kind in kinds for position in self._members[kind])
            if len(kinds) > 1 or self._links[kinds[0]]:
                self.groups.append(positions)
            elif kinds[0] in minding:
                self.groups += [[position] for position in positions]
            else:
                self.plain += positions
        self.plain.sort()

    def linked(self, position: int) -> list[int]:
        """The other steps that bear on this one, or that it bears on."""
        kinds = self._links[self.kinds[position]]
        return sorted(other for kind in kinds for other in self._members[kind] if other != position)

    def traits(self, pod: PodInfo) -> Hashable:
        """All that another pod's rules can see of this one."""
        labels = frozenset(item for item in pod.labels.items() if item[0] in self._label_keys)
        return pod.namespace, labels, pod.anti_affinity, pod.host_ports, pod.volumes, pod.terminating

    def _kind(self, move: PlannedMove) -> Hashable:
        if (new := move.replacement) is None:
            return self.traits(move.pod), None
        rules = self._snapshot.shape(new), frozenset(new.requests.items()), new.affinity, new.spread
        return self.traits(move.pod), self.traits(new), rules, move.surge

    def _within_sight(self) -> set[tuple[int, int]]:
        """The pairs of kinds that may bear on each other, both ways round: usually very few of all."""
        pods = [
            (kind, pod)
            for kind, members in enumerate(self._members)
            for position in {members[0], members[-1]}
            for pod in (self.moves[position].pod, self.moves[position].replacement)
            if pod
        ]
        watchers = BySelector[int]()
        for kind, selector in {(kind, s) for kind, pod in pods for s in self._snapshot.lookouts(pod)}:
            watchers.add(selector, kind)
        pairs = {(kind, watcher) for kind, pod in pods for watcher in watchers.candidates(pod.labels)}
        return pairs | {(watcher, kind) for kind, watcher in pairs}

    def _minds(self, move: PlannedMove) -> bool:
        new = move.replacement
        return bool(move.pod.anti_affinity) or (new is not None and self._snapshot.depends_on_neighbours(new))

    def _bear(self, one: PlannedMove, other: PlannedMove) -> bool:
        if one is other:
            return False
        pairs = (
            (one.replacement, other.replacement),
            (one.replacement, other.pod),
            (one.pod, other.replacement),
        )
        return any(a and b and self._snapshot.interacts(a, b) for a, b in pairs)


def repelled_only(pod: PodInfo) -> PodInfo:
    """The pod with just the rules that more neighbours can break, and never mend."""
    return replace(pod, affinity=(), spread=())


def _behind(moves: Sequence[PlannedMove]) -> dict[int, list[int]]:
    """A pod that is not replaced gives no disruption budget back, so it keeps its place in a sequence."""
    listed: dict[int, list[int]] = defaultdict(list)
    behind = {}
    for position, move in enumerate(moves):
        if move.sequence is not None:
            if move.replacement is None and move.evicts and listed[move.sequence]:
                behind[position] = list(listed[move.sequence])
            listed[move.sequence].append(position)
    return behind


def _keys_read(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> tuple[list[str], set[str]]:
    """The node labels and the pod labels that some rule reads."""
    new = [move.replacement for move in moves if move.replacement]
    terms = [term for _, anti_affinity in snapshot.ledger.aversions() for term in anti_affinity]
    terms += [term for pod in new for term in (*pod.affinity, *pod.anti_affinity)]
    spreads = {spread for pod in new for spread in pod.spread}
    selectors = [term.selector for term in terms] + [spread.selector for spread in spreads]
    labels = {need.key for selector in selectors if selector for need in selector.requirements}
    labels.update(key for spread in spreads for key in spread.match_label_keys)
    return sorted({t.topology_key for t in terms} | {s.topology_key for s in spreads}), labels
