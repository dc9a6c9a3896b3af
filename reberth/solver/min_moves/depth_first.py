"""Searches depth first for a plan with a bounded number of moves.

It works back from the goal: give a pod a node; while that node is over capacity, choose a pod to leave it;
give those a node in turn. When all have one but no order works, or a rule objects, one more pod leaves.
That reaches every plan that has no needless move.

A group's whole cost is paid when its first pod leaves. Its other pods are then *prepaid*.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count, islice
from typing import Generic

from reberth.solver.min_moves.draft import ClusterIndex, Draft, PendingPod
from reberth.solver.min_moves.order import in_order
from reberth.solver.min_moves.problem import Cost, Found, PodNeeds, RunningPod, Solution, T
from reberth.solver.min_moves.rows import fewest_covering, fits, minus
from reberth.solver.min_moves.steps import is_deadlocked, steps_of
from reberth.solver.packing import Packed, Problem, pack
from reberth.solver.result import Expired, Unsolved

Branches = Iterator["Branches"]
"""A lazy search tree. Each branch is searched to its end, with the draft changed, before the next."""

_BRANCH_WORK, _VALIDATION_WORK = 10, 100
"""Costs in units of work. One unit is the cost of checking one node."""
_WORK_BETWEEN_CHECKS = 500
_PACKING_STEPS = 10


@dataclass(frozen=True)
class SearchLimits:
    least: int
    """The fewest moves of interest: plans with fewer have been searched for already."""
    most: int
    work: int
    width: int | None = None
    """If set, a pod tries only so many nodes, all `likely` ones, and displaces only smaller pods.

    Nodes to empty are then chosen by estimates, which may be too high.
    """


class DepthFirstSearch(Generic[T]):
    def __init__(
        self, cluster: ClusterIndex[T], limits: SearchLimits, best: Found[T] | None, expired: Expired
    ) -> None:
        self._cluster, self._rules, self._limits, self._expired = cluster, cluster.rules, limits, expired
        self._draft = Draft(cluster)
        self.best = best
        self._most = min(limits.most, best.cost[0]) if best else limits.most
        self._work = self._checked_at = 0
        self._stopped = False
        self._rejections = 0
        """Counts the rules' refusals. A branch with none rules out the branches that equal it in numbers."""
        self._staying: set[RunningPod] = set()
        self._tried: dict[Hashable, set[int]] = defaultdict(set)

    def run(self) -> bool:
        """Searches for a cheaper plan than `best`, and returns True unless work or time ran out.

        It keeps its own stack, as a drain's pods can outnumber Python's stack frames.
        """
        stack = [self._leave(self._cluster.goal.leaving, partial(self._empty, 0))]
        while stack and not self._spent(_BRANCH_WORK):
            if (branch := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(branch)
        return not self._stopped

    def _spent(self, work: int) -> bool:
        self._work += work
        if self._work - self._checked_at >= _WORK_BETWEEN_CHECKS:
            self._checked_at = self._work
            self._stopped = self._stopped or self._work > self._limits.work or self._expired()
        return self._stopped

    def _may_improve(self, moves: int = 0, gpus: int = 0) -> bool:
        moves, gpus = self._draft.least(self._most, moves, gpus)
        return self._improves((max(moves, self._limits.least), gpus))

    def _improves(self, cost: Cost) -> bool:
        return cost[0] <= self._most and (self.best is None or cost < self.best.cost)

    def _empty(self, start: int) -> Branches:
        """Yields a search branch for each choice of nodes to empty, the cheapest first."""
        draft, cluster = self._draft, self._cluster
        nodes = cluster.easiest_to_empty if self._limits.width else cluster.emptiable
        wanted = cluster.goal.empty - len(draft.emptied)
        if not wanted:
            yield self._place()
            return
        if draft.leaving and not self._may_improve():
            return
        # The pods of those nodes may be the prepaid ones.
        moves, gpus = draft.moves - len(draft.prepaid), draft.gpus - sum(pod.gpus for pod in draft.prepaid)
        for position in range(start, len(nodes) - wanted + 1):
            cheapest = nodes[position : position + wanted]
            cost = moves + sum(n[0] for n in cheapest), gpus + sum(n[1] for n in cheapest)
            if not self._improves(cost) or self._spent(1):
                return
            _, _, node, pods = nodes[position]
            with draft.emptying(node):
                yield from self._leave(pods, partial(self._empty, position + 1))

    def _leave(self, pods: Sequence[RunningPod], then: Callable[[], Branches]) -> Branches:
        """Yields the search branch in which all of these pods leave their nodes, if they may."""
        with ExitStack() as stack:
            for pod in pods:
                if (needs := self._needs_if_affordable(pod)) is None:
                    return
                stack.enter_context(self._draft.evicting(pod, needs))
            yield then()

    def _place(self) -> Branches:
        """Yields a search branch for each node that the next pod could take. None is over capacity yet."""
        draft = self._draft
        if not self._may_improve():
            return
        if draft.leaving and not self._rules.may_move_together(list(draft.leaving)):
            self._rejections += 1
            return
        if not draft.unplaced:
            yield from self._finish()
            return
        may_pay, has_prepaid = self._may_improve(moves=1), bool(self._undecided(draft.prepaid))
        if not may_pay and self._settled_by_packing(may_prove=not has_prepaid):
            return
        position = self._hardest()
        pending = draft.unplaced[position]
        tried, ruled_out = self._tried[pending.kind], []
        for node in self._options(position, may_evict=may_pay or has_prepaid):
            if node in tried:
                continue
            rejections = self._rejections
            with draft.placing(position, node):
                yield self._evict_until_fits(node, pending.needs)
            if rejections == self._rejections:
                tried.add(node)
                ruled_out.append(node)
            if not self._may_improve():
                break
        tried.difference_update(ruled_out)

    def _hardest(self) -> int:
        """Returns the position of the largest unplaced pod that has room nowhere, or else of the largest."""
        unplaced = self._draft.unplaced
        kinds = {pending.needs: position for position, pending in enumerate(unplaced)}
        self._spent(len(kinds) + len(unplaced) // 10)
        ranked = sorted(kinds.values(), key=lambda position: unplaced[position].needs.size, reverse=True)
        return next((p for p in ranked if not self._with_room(unplaced[p], 1)), ranked[0])

    def _open_to(self, pending: PendingPod) -> Callable[[int], bool]:
        needs, source, emptied = pending.needs, pending.source, self._draft.emptied
        nodes = needs.likely if self._limits.width and needs.likely is not None else needs.allowed
        return lambda node: node != source and node not in emptied and (nodes is None or node in nodes)

    def _with_room(self, pending: PendingPod, most: int | None) -> list[int]:
        """Returns up to `most` nodes that have room for the pod in the draft, best fit first."""
        draft, need, is_open = self._draft, pending.needs.size, self._open_to(pending)
        untouched = (n for n in self._cluster.with_room(need) if n not in draft.changed and is_open(n))
        nodes = [node for node, room in draft.changed.items() if fits(need, room) and is_open(node)]
        nodes += islice(untouched, most)
        self._spent((len(nodes) + len(draft.changed)) // 4)
        return sorted(nodes, key=lambda node: (draft.room(node), node))[:most]

    def _options(self, position: int, *, may_evict: bool) -> Iterator[int]:
        draft, width = self._draft, self._limits.width
        yield from self._with_room(draft.unplaced[position], width)
        if may_evict:
            is_first = len(draft.unplaced) == 1 and not draft.changed
            yield from islice(self._clearable(position), None if is_first else width)

    def _clearable(self, position: int) -> Iterator[int]:
        """Yields the nodes that could have room for the pod if other pods left them."""
        draft, cluster, quick = self._draft, self._cluster, bool(self._limits.width)
        need, is_open = draft.unplaced[position].needs.size, self._open_to(draft.unplaced[position])
        yield from [node for node, room in draft.changed.items() if not fits(need, room) and is_open(node)]
        at_no_cost = self._with_prepaid(draft.unplaced[position])
        yield from at_no_cost
        checked = None
        for node in cluster.emptiest:
            if self._spent(1):
                return
            if node in draft.changed or node in at_no_cost or not is_open(node):
                continue
            free = cluster.free[node]
            if checked != (checked := (free[0], self.best)):
                with draft.placing(position, node):
                    promising = self._may_improve(1, max(need[0] - free[0], 0) if need[0] else 0)
                if not promising:
                    return  # and those that follow have no more GPUs free
            if 0 < cluster.evictions(need, node, only_smaller=quick) <= self._most - draft.moves:
                yield node

    def _with_prepaid(self, pending: PendingPod) -> dict[int, None]:
        """Returns the untouched nodes that lack room for the pod, where a prepaid pod could free some."""
        draft, needs, is_open = self._draft, pending.needs, self._open_to(pending)
        self._spent(len(draft.prepaid) // 4)
        return {
            pod.node: None
            for pod in self._undecided(draft.prepaid)
            if draft.prepaid[pod] is not needs.group and (not self._limits.width or pod.size < needs.size)
            if pod.node not in draft.changed
            and is_open(pod.node)
            and not fits(needs.size, draft.room(pod.node))
        }

    def _evict_until_fits(self, node: int, arrived: PodNeeds) -> Branches:
        """Moves pods off a node that has just received one, until it is within its capacity."""
        draft, own = self._draft, arrived.group
        if not (own and any(short := draft.shortage_for(own, node))):
            own, short = None, draft.shortage(node)
        if not any(short):
            if not self._is_deadlocked(node, arrived):
                yield self._place()
            return
        largest = max(draft.incoming[node]) if self._limits.width else None
        pods = [
            pod
            for pod in self._undecided(self._cluster.pods_on(node))
            if (largest is None or pod.size < largest) and any(map(min, pod.size, short))
        ]
        prepaid = []
        if draft.prepaid:
            prepaid = [pod for pod in pods if draft.prepaid.get(pod, own) is not own]
            pods = [pod for pod in pods if pod not in draft.prepaid]
            short = tuple([max(lack, 0) for lack in reduce(minus, (pod.size for pod in prepaid), short)])
        if self._may_improve(fewest_covering([pod.size for pod in pods], short), short[0]):
            yield from self._evict_one_of(prepaid + pods, lambda: self._evict_until_fits(node, arrived))

    def _is_deadlocked(self, node: int, arrived: PodNeeds) -> bool:
        """True if no order can come of the draft. Asked only of groups, whose swaps no cost would bound."""
        draft, cluster = self._draft, self._cluster
        if not draft.paid or fits(arrived.size, cluster.free[node]):
            return False
        may_pay = self._may_improve(moves=1)

        def may_leave(other: int) -> list[RunningPod]:
            undecided = [p for p in self._undecided(cluster.pods_on(other)) if may_pay or p in draft.prepaid]
            return undecided + [pod for pod in draft.leaving if pod.node == other]

        self._spent(len(draft.placed))
        return is_deadlocked(draft, cluster.free, may_leave)

    def _needs_if_affordable(self, pod: RunningPod) -> PodNeeds | None:
        """Returns what the pod needs, or None if it must stay, or if its group costs too much."""
        group = self._rules.group_of(pod)
        if group and not self._may_improve(*self._draft.price(pod, group)):
            return None
        return self._cluster.needs_of(pod)

    def _undecided(self, pods: Iterable[RunningPod]) -> list[RunningPod]:
        return [pod for pod in pods if pod not in self._draft.leaving and pod not in self._staying]

    def _evict_one_of(self, pods: Sequence[RunningPod], then: Callable[[], Branches]) -> Branches:
        """Yields a search branch for moving each pod. Once tried, a pod stays put in the later branches."""
        seen = set()
        for pod in pods:
            may_leave = pod in self._draft.prepaid or self._may_improve(1, pod.gpus)
            needs = self._needs_if_affordable(pod) if may_leave else None
            if needs and (kind := PendingPod(needs, pod).kind) not in seen:
                rejections = self._rejections
                with self._draft.evicting(pod, needs):
                    yield then()
                if rejections == self._rejections:
                    seen.add(kind)
            self._staying.add(pod)
        self._staying.difference_update(pods)

    def _settled_by_packing(self, *, may_prove: bool) -> bool:
        """Packs the unplaced pods with no further move. True if that gives a plan or proves there is none."""
        draft, unplaced = self._draft, self._draft.unplaced
        # With n pods, each needs only its n best nodes: the other pods leave one of them untouched.
        options = {s.kind: s for s in unplaced}
        found = {kind: self._with_room(pending, len(unplaced)) for kind, pending in options.items()}
        if not all(found.values()):
            return may_prove
        nodes = sorted({node for some in found.values() for node in some})
        places = {node: place for place, node in enumerate(nodes)}
        allowed = {kind: frozenset(places[node] for node in some) for kind, some in found.items()}
        rooms, sizes = [draft.room(node) for node in nodes], [pending.needs.size for pending in unplaced]
        work, steps = 2 * _BRANCH_WORK + len(nodes) + len(unplaced), count()
        self._spent(work)
        outcome = pack(
            Problem(rooms, sizes, [allowed[pending.kind] for pending in unplaced]),
            lambda: self._spent(work) or next(steps) >= _PACKING_STEPS,
        )
        if isinstance(outcome, Packed):
            targets = [nodes[place] for place in outcome.nodes]
            return self._accepts([*draft.placed, *zip(unplaced, targets, strict=True)])
        return may_prove and outcome is Unsolved.INFEASIBLE

    def _finish(self) -> Branches:
        draft, rejections = self._draft, self._rejections
        if self._accepts(draft.placed) or self._limits.width:
            return
        if not (draft.prepaid or self._may_improve(moves=1)):
            return
        pods = [pod for node in draft.incoming for pod in self._cluster.pods_on(node)]
        if rejections != self._rejections:
            pods += self._rules.interacting(list(draft.leaving))
        yield from self._evict_one_of(self._undecided(dict.fromkeys(pods)), self._place)

    def _accepts(self, placed: Sequence[tuple[PendingPod, int]]) -> bool:
        steps = steps_of(placed)
        ordered = in_order(self._cluster.free, steps, lambda: self._spent(len(steps)))
        if isinstance(ordered, Unsolved):
            return False
        arrivals = sorted((s.who, node) for s, node in placed if isinstance(s.who, int))
        emptied = tuple(sorted(self._draft.emptied))
        self._spent(_VALIDATION_WORK)
        plan = self._rules.validate(Solution(ordered, tuple(node for _, node in arrivals), emptied))
        if plan is None:
            self._rejections += 1
            return False
        self.best, self._most = Found(plan, (self._draft.moves, self._draft.gpus)), self._draft.moves
        return True
