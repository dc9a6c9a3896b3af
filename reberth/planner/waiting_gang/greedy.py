"""Builds a plan for a large gang in one pass: each member takes the node that is cheapest to clear.

The exact search slows down with every member. This one never goes back on a member, so it may miss a plan.
"""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace as with_fields
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.planner.assignment.targets import NodesFor
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.result import PlannedMove
from reberth.planner.waiting_gang.lower_bound import MOVE, LowerBound
from reberth.solver.min_moves.problem import PodNeeds, RunningPod
from reberth.solver.min_moves.rows import (
    NEVER,
    fewest_adding_up,
    fewest_covering,
    fits,
    minus,
    plus,
    shortage,
)
from reberth.solver.packing import Row
from reberth.solver.result import Expired

_NODES_TO_CLEAR = 8
"""How many nodes a moved pod that has room nowhere tries to clear for itself."""


class Candidates(MovablePods):
    """The pods that may move. Rules between pods are left to be checked on the one node that is chosen."""

    def replacement_needs(self, new: PodInfo, move: PlannedMove | None = None) -> PodNeeds:
        known = new.requests.keys() <= {*self.resources}
        return PodNeeds(self.row(new.requests), self.targets.allowed(new) if known else frozenset())


class Cluster:
    """What all greedy passes over one snapshot share."""

    def __init__(self, movable: Candidates) -> None:
        self.movable, self.free = movable, movable.free()
        self.pods_on, self.needs_of = cache(movable.pods_on), cache(movable.needs_of)
        self.bounds = LowerBound(self.free, self.pods_on)
        self.tightest = sorted(movable.targets.usable, key=self.free.__getitem__)
        self.easiest = cache(self._easiest)
        self.staying: set[str] = set()
        """The UIDs of pods that could each move, but not together with the rest of a plan."""

    def _easiest(self, gpus: int) -> list[int]:
        """Returns the nodes on which moving smaller pods frees so many GPUs, fewest moves first."""
        costs = []
        for node in self.tightest:
            missing, sizes = gpus - self.free[node][0], (pod.size[0] for pod in self.pods_on(node))
            costs.append((fewest_adding_up([size for size in sizes if size < gpus], missing), missing, node))
        return [node for moves, _, node in sorted(costs) if moves < NEVER]


class GreedyPass:
    """One attempt. It tries its moves out in the snapshot, and takes them back at the end."""

    def __init__(self, cluster: Cluster, closed_to: NodesFor, expired: Expired) -> None:
        self._cluster, self._closed_to, self._expired = cluster, closed_to, expired
        self._movable, self._snapshot = cluster.movable, cluster.movable.snapshot
        self._names = cluster.movable.targets.names
        self._changed: dict[int, Row] = {}
        self._moves: dict[str, PlannedMove] = {}
        self._undos: list[Callable[[], object]] = []
        self._clearing: list[int] = []
        self._spared: set[int] = set()
        """The nodes that members are likely to get. A moved pod goes there last."""
        self._roomless: set[PodNeeds] = set()

    def run(
        self, members: Sequence[PodInfo], needs: Sequence[PodNeeds], first: Mapping[str, str]
    ) -> tuple[list[PlannedMove], list[int]] | None:
        """Returns the moves in an order that works and each member's node, or None if one is left over.

        It begins with those of the moves `first`, a target for each UID, that can still be made.
        """
        nodes = [0] * len(members)
        hardest_first = sorted(
            range(len(members)), key=lambda p: (needs[p].size, -len(needs[p].allowed or ())), reverse=True
        )
        try:
            self._repeat(first)
            queues = {own: self._cheapest_first(own) for own in dict.fromkeys(needs)}
            for own, queue in queues.items():
                self._spared.update(node for *_, node in queue[: needs.count(own)])
            for position in hardest_first:
                own = needs[position]
                if (node := self._place_member(members[position], own.size, queues[own])) is None:
                    return None
                nodes[position] = node
            return list(self._moves.values()), nodes
        finally:
            self._undo(0)

    def _repeat(self, targets: Mapping[str, str]) -> None:
        numbers = {name: node for node, name in enumerate(self._names)} if targets else {}
        for uid, target in targets.items():
            pod = self._snapshot.ledger.pods.get(uid)
            if pod and pod.node in numbers and target in numbers:
                for running in (one for one in self._still_on(numbers[pod.node]) if one.key == uid):
                    self._move(running, to=numbers[target])

    def _cheapest_first(self, needs: PodNeeds) -> list[tuple[int, Row, int]]:
        costs = ((self._estimate(needs.size, node), self._room(node), node) for node in needs.allowed or ())
        return sorted(entry for entry in costs if entry[0] < NEVER)

    def _estimate(self, size: Row, node: int) -> int:
        """Returns what room for a pod on the node is likely to cost now, or NEVER."""
        cluster, room = self._cluster, self._room(node)
        if fits(size, room):
            return 0
        if node in self._changed:
            moves = fewest_covering([pod.size for pod in self._still_on(node)], shortage(size, room))
            return min(moves * MOVE + max(size[0] - room[0], 0), NEVER)
        cost, most_free = cluster.bounds.first(size, node), cluster.free[cluster.tightest[-1]][0]
        if 0 < size[0] >= room[0] + sum(pod.size[0] for pod in cluster.pods_on(node)):
            # All must leave, and one that has room nowhere takes further moves.
            cost += MOVE * sum(max(pod.size[0] - most_free, 0) for pod in cluster.pods_on(node))
        return cost

    def _place_member(self, pod: PodInfo, size: Row, queue: list[tuple[int, Row, int]]) -> int | None:
        closed, passed, found = self._closed_to(pod), [], None
        sizeless = replace(pod, requests=dict.fromkeys(pod.requests, 0))
        while queue and found is None and not self._expired():
            _, room, node = entry = heapq.heappop(queue)
            if room != self._room(node):
                if (cost := self._estimate(size, node)) < NEVER:
                    heapq.heappush(queue, (cost, self._room(node), node))
            elif self._names[node] in closed or self._snapshot.misfit(sizeless, self._names[node]):
                passed.append(entry)  # it may suit the next member
            elif self._clear(node, size, NEVER):
                self._bind(pod, size, node)
                self._spared.add(found := node)
                if (cost := self._estimate(size, node)) < NEVER:
                    heapq.heappush(queue, (cost, self._room(node), node))
        for entry in passed:
            heapq.heappush(queue, entry)
        return found

    def _clear(self, node: int, size: Row, fewer_gpus_than: int) -> bool:
        """Moves pods off the node until it has room of this size, or else moves none and returns False."""
        mark, pods = len(self._undos), [pod for pod in self._still_on(node) if pod.size[0] < fewer_gpus_than]
        self._clearing.append(node)
        while any(short := shortage(size, self._room(node))):
            if fewest_covering([pod.size for pod in pods], short) >= NEVER:
                self._undo(mark)
                break
            pod = min(pods, key=partial(_order_of_leaving, short))
            pods.remove(pod)
            self._move(pod)
        self._clearing.pop()
        return not any(short)

    def _move(self, running: RunningPod, to: int | None = None) -> None:
        """Moves the pod if it may move and has a target. Unless it fits `to`, room may be cleared for it."""
        needs = self._cluster.needs_of(running)
        if needs is None or needs in self._roomless or (move := self._movable.moves[running.key]).gang:
            return
        new, mark = move.replacement or move.pod, len(self._undos)
        self._undos.append(self._snapshot.remove(running.key))
        target = to if self._takes(to, new, needs) else self._target_for(new, needs, move.pod.node)
        if target is None:
            self._undo(mark)
            if not self._snapshot.depends_on_neighbours(new):
                self._roomless.add(needs)
            return
        self._set_room(running.node, plus(self._room(running.node), running.size))
        self._bind(new, needs.size, target)
        self._moves[running.key] = with_fields(move, target=self._names[target])
        self._undos.append(partial(self._moves.pop, running.key))

    def _takes(self, node: int | None, new: PodInfo, needs: PodNeeds) -> bool:
        if node is None or node not in (needs.allowed or ()) or self._names[node] in self._closed_to(new):
            return False
        return fits(needs.size, self._room(node)) and not self._snapshot.misfit(new, self._names[node])

    def _target_for(self, new: PodInfo, needs: PodNeeds, source: str | None) -> int | None:
        snapshot, names, closed = self._snapshot, self._names, self._closed_to(new)
        slower, allowed = snapshot.models.slower(new, source), needs.allowed or ()

        def is_open(node: int) -> bool:
            return node in allowed and node not in self._clearing and names[node] not in closed

        best: tuple[int, int] | None = None
        for node in filter(is_open, self._with_room(needs.size)):
            model = slower and snapshot.ledger.model_of(self._movable.targets.slot(node).node)
            drawback = 2 * (node in self._spared) + (model in slower)
            if (best is None or drawback < best[0]) and not snapshot.misfit(new, names[node]):
                best = drawback, node
                if not drawback:
                    break
        if best or not needs.size[0]:
            return best and best[1]
        others = (n for n in self._cluster.easiest(needs.size[0]) if n not in self._changed)
        for node in islice((n for n in others if is_open(n) and n not in self._spared), _NODES_TO_CLEAR):
            mark = len(self._undos)
            if self._clear(node, needs.size, needs.size[0]) and not snapshot.misfit(new, names[node]):
                return node
            self._undo(mark)
        return None

    def _with_room(self, size: Row) -> Iterator[int]:
        """Yields the nodes that have so much free now, best fit first."""
        free, tightest, changed = self._cluster.free, self._cluster.tightest, self._changed
        start = bisect_left(tightest, size[0], key=lambda node: free[node][0]) if size[0] else 0
        untouched = (n for n in islice(tightest, start, None) if n not in changed and fits(size, free[n]))
        touched = [node for node, room in changed.items() if room[0] >= size[0] and fits(size, room)]
        return heapq.merge(sorted(touched, key=self._room), untouched, key=self._room)

    def _still_on(self, node: int) -> list[RunningPod]:
        staying = self._cluster.staying
        return [
            pod for pod in self._cluster.pods_on(node) if not (pod.key in self._moves or pod.key in staying)
        ]

    def _room(self, node: int) -> Row:
        return self._changed.get(node) or self._cluster.free[node]

    def _bind(self, pod: PodInfo, size: Row, node: int) -> None:
        self._undos.append(self._snapshot.put(replace(pod, node=self._names[node])))
        self._set_room(node, minus(self._room(node), size))

    def _set_room(self, node: int, room: Row) -> None:
        changed = self._changed
        self._undos.append(
            partial(changed.update, {node: changed[node]}) if node in changed else partial(changed.pop, node)
        )
        changed[node] = room

    def _undo(self, mark: int) -> None:
        while len(self._undos) > mark:
            self._undos.pop()()


def _order_of_leaving(short: Sequence[int], pod: RunningPod) -> tuple[object, ...]:
    """Ranks first the pod that frees the most of what is lacking, and among those the smallest."""
    return [-min(amount, lack) for amount, lack in zip(pod.size, short, strict=True)], pod.gpus, pod.key
