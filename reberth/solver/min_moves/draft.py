"""The search's state: an index of the cluster before any move, and the partial plan that is drafted on it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple

from reberth.solver.min_moves.problem import Cost, Group, MoveRules, PodNeeds, RoomGoal, RunningPod, T
from reberth.solver.min_moves.rows import (
    NEVER,
    fewest_adding_up,
    fewest_covering,
    fits,
    minus,
    plus,
    shortage,
)
from reberth.solver.packing.problem import Row


class ClusterIndex(Generic[T]):
    """Caches, for the cluster before any move, which nodes have room and what freeing room would cost."""

    def __init__(self, goal: RoomGoal, rules: MoveRules[T]) -> None:
        self.goal, self.rules, self.free = goal, rules, goal.free
        nodes = range(len(goal.free))
        self._tightest = sorted(nodes, key=goal.free.__getitem__)
        self.emptiest = sorted(nodes, key=goal.free.__getitem__, reverse=True)
        """The nodes, from the most free GPUs down."""
        self.most_free = max(goal.free[self.emptiest[0]][0], 0) if nodes else 0
        self.nodes_by_free = dict(Counter([goal.free[node][0] for node in self.emptiest]))
        """How many nodes have each number of GPUs free, from the most down."""
        costs = ((len(pods), sum(pod.gpus for pod in pods), node, pods) for node, pods in goal.emptiable)
        self.emptiable = sorted(costs)
        self.arriving = list(dict.fromkeys(needs.group for needs in goal.arrivals if needs.group))
        """The groups of the arrivals. They restart in any case, so their pods move at no cost."""
        self._pods: dict[int, list[RunningPod]] = {}
        self._needs: dict[str, PodNeeds | None] = {}
        self.with_room, self.evictions = cache(self._with_room), cache(self._evictions)
        self.cost_of_freeing = cache(self._cost_of_freeing)

    @cached_property
    def easiest_to_empty(self) -> list[tuple[int, int, int, Sequence[RunningPod]]]:
        """Like `emptiable`, but with estimates that count whole groups, and making room for a large pod."""
        estimates = []
        for _, _, node, pods in self.emptiable:
            moves, gpus = self.rules.likely_cost(pods)
            if (largest := max([pod.size[0] for pod in pods], default=0)) > self.most_free:
                more, freed = min(self.cost_of_freeing(largest).items(), default=(NEVER, 0))
                moves, gpus = moves + more, gpus + freed
            estimates.append((moves, gpus, node, pods))
        return sorted(estimates)

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        """Returns the node's pods, smallest first, without those that have turned out not to be movable."""
        if node not in self._pods:
            self._pods[node] = sorted(self.rules.pods_on(node))
        return self._pods[node]

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        if pod.key not in self._needs:
            self._needs[pod.key] = self.rules.needs_of(pod)
            if self._needs[pod.key] is None:
                self._pods[pod.node] = [other for other in self.pods_on(pod.node) if other != pod]
        return self._needs[pod.key]

    def _with_room(self, need: Row) -> Sequence[int]:
        """Returns the nodes that have this much free, best fit first."""
        free = self.free
        start = bisect_left(self._tightest, need[0], key=lambda node: free[node][0]) if need[0] else 0
        return [node for node in self._tightest[start:] if fits(need, free[node])]

    def _evictions(self, need: Row, node: int, *, only_smaller: bool) -> int:
        """Returns a lower bound on the pods that must leave the node before it has this much free."""
        sizes = [pod.size for pod in self.pods_on(node) if not only_smaller or pod.size < need]
        return fewest_covering(sizes, shortage(need, self.free[node]))

    def _cost_of_freeing(self, gpus: int) -> dict[int, int]:
        """Maps each number of moves that could leave `gpus` GPUs free on one node to the fewest GPUs moved.

        No node has that many now. So no pod of that size can move yet, and only smaller pods can leave.
        """
        found: dict[int, int] = {}
        for node in self.emptiest:
            missing = gpus - self.free[node][0]
            amounts = [pod.size[0] for pod in self.pods_on(node) if pod.size[0] < gpus]
            if (moves := fewest_adding_up(amounts, missing)) < NEVER:
                found.setdefault(moves, missing)
            if moves == 1:
                break
        costless = {pod for group in self.arriving for pod in group.pods if pod.size[0] < gpus}
        for node in {pod.node for pod in costless}:
            smaller = [pod for pod in self.pods_on(node) if pod.size[0] < gpus]
            missing = max(gpus - self.free[node][0] - sum(p.size[0] for p in smaller if p in costless), 0)
            moves = missing and fewest_adding_up([p.size[0] for p in smaller if p not in costless], missing)
            if moves < NEVER:
                found[moves] = min(found.get(moves, NEVER), missing)
        return found


class PendingPod(NamedTuple):
    """A pod that needs a node: a new one, known by its index, or a running pod that leaves its node."""

    needs: PodNeeds
    who: int | RunningPod

    @property
    def source(self) -> int | None:
        return None if isinstance(self.who, int) else self.who.node

    @property
    def kind(self) -> tuple[object, ...]:
        """A key that is equal for pods which, by room alone, can take each other's place."""
        return (self.needs,) if isinstance(self.who, int) else (self.needs, self.who.node, self.who.size)


class Draft:
    """The search's partial plan: the pods that leave, those that have a new node, and the room left."""

    def __init__(self, cluster: ClusterIndex[Any]) -> None:
        self._cluster = cluster
        arrivals = cluster.goal.arrivals
        self.unplaced = [PendingPod(needs, position) for position, needs in enumerate(arrivals)]
        self.placed: list[tuple[PendingPod, int]] = []
        self.leaving: dict[RunningPod, PodNeeds] = {}
        self.moves = self.gpus = 0
        """The cost so far."""
        self.paid = set(cluster.arriving)
        """The groups whose cost is part of that."""
        self.prepaid = {pod: group for group in cluster.arriving for pod in group.pods}
        """The pods of those groups that have not left. Moving them costs nothing more."""
        self.changed: dict[int, Row] = {}
        """The room of each node that a pod leaves or moves to."""
        self.incoming: dict[int, list[Row]] = {}
        self.emptied: set[int] = set()
        self._sizes = {needs.size[0] for needs in arrivals}
        # How many GPUs must still be found free, on nodes that have not received a pod so far.
        self._wanted = sum(needs.size[0] for needs in arrivals)
        # Like `nodes_by_free`, but without the nodes that have received a pod or are to be empty.
        self._unused = cluster.nodes_by_free.copy()

    def room(self, node: int) -> Row:
        return self.changed.get(node) or self._cluster.free[node]

    def shortage(self, node: int) -> Row:
        needed = map(any, zip(*self.incoming[node], strict=True))
        return tuple([max(-free, 0) * asked for free, asked in zip(self.changed[node], needed, strict=True)])

    def shortage_for(self, group: Group, node: int) -> Row:
        """Returns what the node lacks for the group's new pods, which get no room from its old ones."""
        room = self._cluster.free[node]
        for pod, needs in self.leaving.items():
            if pod.node == node and needs.group is not group:
                room = plus(room, pod.size)
        sizes = [p.needs.size for p, target in self.placed if target == node and p.needs.group is group]
        load = map(sum, zip(*sizes, strict=True))
        return tuple(shortage(load, room))

    def price(self, pod: RunningPod, group: Group | None) -> Cost:
        """Returns what it would add to the cost if the pod left."""
        return (0, 0) if group in self.paid else _cost(pod, group)

    @contextmanager
    def emptying(self, node: int) -> Iterator[None]:
        self.emptied.add(node)
        self._unused[self._cluster.free[node][0]] -= 1
        yield
        self._unused[self._cluster.free[node][0]] += 1
        self.emptied.remove(node)

    @contextmanager
    def evicting(self, pod: RunningPod, needs: PodNeeds) -> Iterator[None]:
        lost = needs.size[0] - (0 if pod.node in self.emptied else pod.size[0])
        before = self._set_room(pod.node, plus(self.room(pod.node), pod.size))
        self.leaving[pod] = needs
        self.unplaced.append(PendingPod(needs, pod))
        spent = self.moves, self.gpus, self.paid, self.prepaid
        moves, gpus = self.price(pod, needs.group)
        self.moves, self.gpus = self.moves + moves, self.gpus + gpus
        if group := needs.group:
            self.prepaid = self.prepaid | dict.fromkeys(() if group in self.paid else group.pods, group)
            self.paid = self.paid | {group}
            del self.prepaid[pod]
        self._wanted += lost
        yield
        self._wanted -= lost
        self.moves, self.gpus, self.paid, self.prepaid = spent
        self.unplaced.pop()
        del self.leaving[pod]
        self._set_room(pod.node, before)

    @contextmanager
    def placing(self, position: int, node: int) -> Iterator[None]:
        pending = self.unplaced.pop(position)
        is_first, free = node not in self.incoming, self._cluster.free[node][0]
        found = free if is_first and free > 0 else 0
        before = self._set_room(node, minus(self.room(node), pending.needs.size))
        self.incoming.setdefault(node, []).append(pending.needs.size)
        self.placed.append((pending, node))
        self._wanted -= found
        self._unused[free] -= is_first
        yield
        self._unused[free] += is_first
        self._wanted += found
        self.placed.pop()
        self.incoming[node].pop()
        if is_first:
            del self.incoming[node]
        self._set_room(node, before)
        self.unplaced.insert(position, pending)

    def least(self, limit: int, moves: int, gpus: int) -> Cost:
        """Returns a lower bound on (moves, GPUs moved) for a plan within `limit` that adds at least these."""
        # Any k pods that are not prepaid cost k moves and their own GPUs, or more if they are in groups.
        to_come = self._nodes_wanted() - len(self.unplaced) - len(self.prepaid)
        moves, gpus = self.moves + max(moves, to_come), self.gpus + gpus
        for size in self._sizes.union([needs.size[0] for needs in self.leaving.values()]):
            if size > self._cluster.most_free and moves <= limit:
                made, moved = self._cost_of_large(size)
                ways = [w for w in self._cluster.cost_of_freeing(size).items() if w[0] + made <= limit]
                moves = max(moves, made + min([count for count, _ in ways], default=NEVER))
                gpus = max(gpus, moved + min([freed for _, freed in ways], default=NEVER))
        return moves, gpus

    def _cost_of_large(self, size: int) -> Cost:
        """Returns the cost of the steps in which some pod needs so many GPUs."""
        large = {
            n.group or pod.key: _cost(pod, n.group) for pod, n in self.leaving.items() if n.size[0] >= size
        }
        return sum([moves for moves, _ in large.values()]), sum([gpus for _, gpus in large.values()])

    def _nodes_wanted(self) -> int:
        """Returns at least how many more nodes must receive a pod for their free GPUs to be enough."""
        wanted, count = self._wanted, 0
        for free, nodes in self._unused.items():
            if wanted <= 0 or free <= 0:
                break
            taken = min(nodes, -(-wanted // free))
            wanted, count = wanted - taken * free, count + taken
        return count if wanted <= 0 else NEVER

    def _set_room(self, node: int, room: Row | None) -> Row | None:
        before = self.changed.get(node)
        if room is None:
            del self.changed[node]
        else:
            self.changed[node] = room
        return before


def _cost(pod: RunningPod, group: Group | None) -> Cost:
    return group.cost if group else (1, pod.gpus)
