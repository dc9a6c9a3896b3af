"""One depth-first search for a plan of at most so many moves.

It works back from the goal: give a pod a node; while that node is over capacity, choose a pod to leave it;
give those a node in turn. When all have one but no order works, or a rule objects, one more pod leaves.
That reaches every plan that has no needless move.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, islice
from typing import Generic

from reberth.solver.min_moves.draft import Cost, Draft, Seeker
from reberth.solver.min_moves.order import in_order
from reberth.solver.min_moves.problem import Resident, Shift, T, Transfer
from reberth.solver.min_moves.rows import fewest_covering, fits
from reberth.solver.min_moves.survey import Survey
from reberth.solver.packing import Impossible, Packed, Problem, pack

Branches = Iterator["Branches"]
"""Each is searched to its end before the next is asked for, and the draft is changed meanwhile."""

_STEP, _VERDICT = 10, 100
"""Work, of which one unit is a look at one node."""
_WORK_BETWEEN_LOOKS = 500
_PACKING_LOOKS = 10


@dataclass
class Best(Generic[T]):
    plan: T
    cost: Cost


@dataclass(frozen=True)
class Reach:
    least: int
    """Plans of fewer moves have been looked for already."""
    most: int
    work: int
    width: int | None = None
    """Makes it a quick search: a pod tries so many nodes, likely ones, and displaces only smaller pods."""


class Descent(Generic[T]):
    def __init__(
        self, survey: Survey[T], reach: Reach, best: Best[T] | None, expired: Callable[[], bool]
    ) -> None:
        self._survey, self._rules, self._reach, self._expired = survey, survey.rules, reach, expired
        self._draft = Draft(survey)
        self.best = best
        self._limit = min(reach.most, best.cost[0]) if best else reach.most
        self._work = self._looked_at = 0
        self._stopped = False
        self._refusals = 0
        """While this stands still, numbers alone decide, and what is equal in numbers need not be tried."""
        self._staying: set[Resident] = set()
        self._tried: dict[Hashable, set[int]] = defaultdict(set)

    def run(self) -> bool:
        """Whether it came to its end. A drain can have more pods than Python's stack has frames."""
        stack = [self._empty(0)]
        while stack and not self._spent(_STEP):
            if (branch := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(branch)
        return not self._stopped

    def _spent(self, work: int) -> bool:
        self._work += work
        if self._work - self._looked_at >= _WORK_BETWEEN_LOOKS:
            self._looked_at = self._work
            self._stopped = self._stopped or self._work > self._reach.work or self._expired()
        return self._stopped

    def _affords(self, moves: int = 0, gpus: int = 0) -> bool:
        moves, gpus = self._draft.least(self._limit, moves, gpus)
        return self._improves((max(moves, self._reach.least), gpus))

    def _improves(self, cost: Cost) -> bool:
        return cost[0] <= self._limit and (self.best is None or cost < self.best.cost)

    def _empty(self, start: int) -> Branches:
        """Chooses the nodes that are to be empty, the cheapest first."""
        draft, nodes = self._draft, self._survey.emptiable
        wanted = self._survey.goal.empty - len(draft.emptied)
        if not wanted:
            yield self._place()
            return
        for position in range(start, len(nodes) - wanted + 1):
            cheapest = nodes[position : position + wanted]
            cost = len(draft.leaving) + sum(n[0] for n in cheapest), draft.gpus + sum(n[1] for n in cheapest)
            if not self._improves(cost) or self._spent(1):
                return
            _, _, node, pods = nodes[position]
            draft.emptied.add(node)
            with ExitStack() as stack:
                for pod in pods:
                    if (mover := self._survey.mover(pod)) is None:
                        break
                    stack.enter_context(draft.evicting(pod, mover))
                else:
                    yield self._empty(position + 1)
            draft.emptied.remove(node)

    def _place(self) -> Branches:
        """No node is over capacity. Gives the next pod a node."""
        draft = self._draft
        if not self._affords():
            return
        if draft.leaving and not self._rules.spare(list(draft.leaving)):
            self._refusals += 1
            return
        if not draft.seeking:
            yield from self._finish()
            return
        may_evict = self._affords(moves=1)
        if not may_evict and self._settled_by_packing():
            return
        position = self._hardest()
        seeker = draft.seeking[position]
        tried, ruled_out = self._tried[seeker.kind], []
        for node in self._options(position, may_evict=may_evict):
            if node in tried:
                continue
            refusals = self._refusals
            with draft.placing(position, node):
                yield self._relieve(node)
            if refusals == self._refusals:
                tried.add(node)
                ruled_out.append(node)
            if not self._affords():
                break
        tried.difference_update(ruled_out)

    def _hardest(self) -> int:
        """The position of the largest pod that has room nowhere, or else of the largest."""
        seeking = self._draft.seeking
        kinds = {seeker.mover: position for position, seeker in enumerate(seeking)}
        self._spent(len(kinds) + len(seeking) // 10)
        ranked = sorted(kinds.values(), key=lambda position: seeking[position].mover.need, reverse=True)
        return next((p for p in ranked if not self._with_room(seeking[p], 1)), ranked[0])

    def _open_to(self, seeker: Seeker) -> Callable[[int], bool]:
        mover, home, emptied = seeker.mover, seeker.home, self._draft.emptied
        nodes = mover.likely if self._reach.width and mover.likely is not None else mover.allowed
        return lambda node: node != home and node not in emptied and (nodes is None or node in nodes)

    def _with_room(self, seeker: Seeker, most: int | None) -> list[int]:
        """Best fit first."""
        draft, need, is_open = self._draft, seeker.mover.need, self._open_to(seeker)
        untouched = (node for node in self._survey.roomy(need) if node not in draft.changed and is_open(node))
        nodes = [node for node, room in draft.changed.items() if fits(need, room) and is_open(node)]
        nodes += islice(untouched, most)
        self._spent((len(nodes) + len(draft.changed)) // 4)
        return sorted(nodes, key=lambda node: (draft.room(node), node))[:most]

    def _options(self, position: int, *, may_evict: bool) -> Iterator[int]:
        draft, width = self._draft, self._reach.width
        yield from self._with_room(draft.seeking[position], width)
        if may_evict:
            is_first = len(draft.seeking) == 1 and not draft.changed
            yield from islice(self._crowded(position), None if is_first else width)

    def _crowded(self, position: int) -> Iterator[int]:
        """The nodes that could have room if pods left them."""
        draft, survey, quick = self._draft, self._survey, bool(self._reach.width)
        need, is_open = draft.seeking[position].mover.need, self._open_to(draft.seeking[position])
        yield from [node for node, room in draft.changed.items() if not fits(need, room) and is_open(node)]
        checked = None
        for node in survey.widest:
            if self._spent(1):
                return
            if node in draft.changed or not is_open(node):
                continue
            free = survey.free[node]
            if checked != (checked := (free[0], self.best)):
                with draft.placing(position, node):
                    hopeful = self._affords(1, max(need[0] - free[0], 0) if need[0] else 0)
                if not hopeful:
                    return  # and those that follow have no more GPUs free
            if 0 < survey.evictions(need, node, only_smaller=quick) <= self._limit - len(draft.leaving):
                yield node

    def _relieve(self, node: int) -> Branches:
        """A pod has landed here. Others leave until it is within its capacity."""
        short = self._draft.shortage(node)
        if not any(short):
            yield self._place()
            return
        largest = max(self._draft.landing[node]) if self._reach.width else None
        pods = [
            pod
            for pod in self._undecided(self._survey.residents(node))
            if (largest is None or pod.size < largest) and any(map(min, pod.size, short))
        ]
        if self._affords(fewest_covering([pod.size for pod in pods], short), short[0]):
            yield from self._evict_one_of(pods, lambda: self._relieve(node))

    def _undecided(self, pods: Iterable[Resident]) -> list[Resident]:
        return [pod for pod in pods if pod not in self._draft.leaving and pod not in self._staying]

    def _evict_one_of(self, pods: Sequence[Resident], then: Callable[[], Branches]) -> Branches:
        """Once every plan in which a pod leaves has been seen, it stays in the branches that follow."""
        seen = set()
        for pod in pods:
            mover = self._survey.mover(pod) if self._affords(1, pod.gpus) else None
            if mover and (kind := Seeker(mover, pod).kind) not in seen:
                refusals = self._refusals
                with self._draft.evicting(pod, mover):
                    yield then()
                if refusals == self._refusals:
                    seen.add(kind)
            self._staying.add(pod)
        self._staying.difference_update(pods)

    def _settled_by_packing(self) -> bool:
        """No more pods may leave, so what remains is plain packing. False if that leaves it open."""
        draft, seeking = self._draft, self._draft.seeking
        # Of as many nodes as there are pods, the others leave one untouched.
        options = {s.kind: s for s in seeking}
        found = {kind: self._with_room(seeker, len(seeking)) for kind, seeker in options.items()}
        if not all(found.values()):
            return True
        nodes = sorted({node for some in found.values() for node in some})
        places = {node: place for place, node in enumerate(nodes)}
        allowed = {kind: frozenset(places[node] for node in some) for kind, some in found.items()}
        rooms, needs = [draft.room(node) for node in nodes], [seeker.mover.need for seeker in seeking]
        work, looks = 2 * _STEP + len(nodes) + len(seeking), count()
        self._spent(work)
        outcome = pack(
            Problem(rooms, needs, [allowed[seeker.kind] for seeker in seeking]),
            lambda: self._spent(work) or next(looks) >= _PACKING_LOOKS,
        )
        if isinstance(outcome, Packed):
            return self._accepts(
                [*draft.placed, *zip(seeking, map(nodes.__getitem__, outcome.nodes), strict=True)]
            )
        return isinstance(outcome, Impossible)

    def _finish(self) -> Branches:
        draft, refusals = self._draft, self._refusals
        if self._accepts(draft.placed) or self._reach.width or not self._affords(moves=1):
            return
        pods = [pod for node in draft.landing for pod in self._survey.residents(node)]
        if refusals != self._refusals:
            pods += self._rules.suspects(list(draft.leaving))
        yield from self._evict_one_of(self._undecided(dict.fromkeys(pods)), self._place)

    def _accepts(self, placed: Sequence[tuple[Seeker, int]]) -> bool:
        moves = [Transfer(s.who, s.mover.need, node) for s, node in placed if isinstance(s.who, Resident)]
        moves.sort(key=lambda move: move.pod.key)
        ordered = in_order(self._survey.free, moves, lambda: self._spent(len(moves)))
        if ordered is None:
            return False
        arrivals = sorted((s.who, node) for s, node in placed if isinstance(s.who, int))
        emptied = tuple(sorted(self._draft.emptied))
        self._spent(_VERDICT)
        plan = self._rules.judge(Shift(ordered, tuple(node for _, node in arrivals), emptied))
        if plan is None:
            self._refusals += 1
            return False
        self.best, self._limit = Best(plan, (len(moves), self._draft.gpus)), len(moves)
        return True
