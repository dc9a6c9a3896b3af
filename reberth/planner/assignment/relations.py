"""Works out which moves affect one another through fit rules, and which moves and nodes are equivalent."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from reberth.model.pod import PodInfo
from reberth.placement.rules.topology_counts import BySelector
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.targets import Targets
from reberth.planner.result import PlannedMove


class Partition:
    """Disjoint sets (union-find) of the numbers below `size`."""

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
    """Groups the indexes of moves that affect one another. Moves of one *kind* look alike to all rules."""

    def __init__(self, snapshot: Snapshot, moves: Sequence[PlannedMove]) -> None:
        self.snapshot, self.moves = snapshot, moves
        new = [move.replacement for move in moves if move.replacement]
        topology_keys, self._label_keys = set[str](), set[str]()
        for rule in snapshot.inter_pod_rules:
            for topology_key, label_keys in rule.keys_read(new):
                topology_keys.add(topology_key)
                self._label_keys.update(label_keys)
        self.topology_keys = sorted(topology_keys)
        numbers: dict[Hashable, int] = {}
        self.kinds = [numbers.setdefault(self._kind(move), len(numbers)) for move in moves]
        self._members: list[list[int]] = [[] for _ in numbers]
        for position, kind in enumerate(self.kinds):
            self._members[kind].append(position)

        examples = [moves[members[0]] for members in self._members]
        dependent = {
            kind
            for kind, move in enumerate(examples)
            if move.replacement and snapshot.depends_on_neighbours(move.replacement)
        }
        self._links: list[set[int]] = [set() for _ in examples]
        for kind, other in self._candidate_pairs() if dependent else ():
            asked = kind in dependent and (other not in dependent or other >= kind)
            if asked and self._interact(examples[kind], moves[self._members[other][-1]]):
                self._links[kind].add(other)
                self._links[other].add(kind)

        partition = Partition(len(examples))
        for kind, links in enumerate(self._links):
            partition.join([kind, *links])
        self.behind = _behind(moves)
        """By position, the moves that must finish first, even if no fit rule says so."""
        for position, earlier in self.behind.items():
            partition.join(self.kinds[member] for member in (position, *earlier))
        self.groups: list[list[int]] = []
        """Moves of different groups compete for room, and for nothing else."""
        self.plain: list[int] = []
        """The moves that depend on room alone, and on which nothing depends."""
        for kinds in partition.sets():
            positions = sorted(position for kind in kinds for position in self._members[kind])
            if len(kinds) > 1 or self._links[kinds[0]]:
                self.groups.append(positions)
            elif kinds[0] in dependent:
                self.groups += [[position] for position in positions]
            else:
                self.plain += positions
        self.plain.sort()

    def linked(self, position: int) -> list[int]:
        """Returns the other moves whose pods interact with this one's."""
        kinds = self._links[self.kinds[position]]
        return sorted(other for kind in kinds for other in self._members[kind] if other != position)

    def order_is_free(self, group: Sequence[int]) -> bool:
        """True if targets that work for this group of moves in one order work in every order."""
        if not self.behind.keys().isdisjoint(group):
            return False
        pods = [[pod for pod in (self.moves[p].pod, self.moves[p].replacement) if pod] for p in group]
        return not any(rule.order_matters(pods) for rule in self.snapshot.inter_pod_rules)

    def traits(self, pod: PodInfo) -> Hashable:
        """Returns a key of all that the fit rules between pods read of this pod, labels included."""
        labels = frozenset(item for item in pod.labels.items() if item[0] in self._label_keys)
        return labels, self.snapshot.traits(pod)

    def _kind(self, move: PlannedMove) -> Hashable:
        if (new := move.replacement) is None:
            return self.traits(move.pod), None
        rules = self.snapshot.shape(new), frozenset(new.requests.items())
        return self.traits(move.pod), self.traits(new), rules, move.surge

    def _candidate_pairs(self) -> set[tuple[int, int]]:
        """Returns the pairs of kinds (sets of like moves) that may affect each other, in both orders."""
        pods = [
            (kind, pod)
            for kind, members in enumerate(self._members)
            for position in {members[0], members[-1]}
            for pod in (self.moves[position].pod, self.moves[position].replacement)
            if pod
        ]
        watchers = BySelector[int]()
        rules = self.snapshot.inter_pod_rules
        for kind, selector in {(k, s) for k, pod in pods for rule in rules for s in rule.selectors(pod) if s}:
            watchers.add(selector, kind)
        pairs = {(kind, watcher) for kind, pod in pods for watcher in watchers.candidates(pod.labels)}
        return pairs | {(watcher, kind) for kind, watcher in pairs}

    def _interact(self, one: PlannedMove, other: PlannedMove) -> bool:
        if one is other:
            return False
        new, other_new = one.replacement, other.replacement
        pairs = (new, other_new), (new, other.pod), (one.pod, other_new)
        return any(a and b and self.snapshot.interacts(a, b) for a, b in pairs)


def _behind(moves: Sequence[PlannedMove]) -> dict[int, list[int]]:
    """Returns, for each eviction with no replacement, the moves before it in its sequence.

    It must stay behind them, because it never gives its PodDisruptionBudget the disruption back.
    """
    listed: dict[int, list[int]] = defaultdict(list)
    behind = {}
    for position, move in enumerate(moves):
        if move.sequence is not None:
            if move.replacement is None and move.evicts and listed[move.sequence]:
                behind[position] = list(listed[move.sequence])
            listed[move.sequence].append(position)
    return behind


class NodeLikeness:
    """Gives nodes signatures. Two with the same one can swap roles in any placement of these pods."""

    def __init__(
        self, targets: Targets, relations: Relations, ordered: Sequence[PodInfo], plain: Sequence[PodInfo]
    ) -> None:
        snapshot = targets.snapshot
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
        """Returns a key of all that the fit rules between pods read of a target and of the pods on it."""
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
