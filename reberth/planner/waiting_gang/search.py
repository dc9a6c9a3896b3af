"""Searches for the fewest moves that make room for a whole waiting gang.

A greedy pass comes first, and is the answer if it meets the lower bound. For a small gang, the exact search
then improves on it, or finds what it missed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace as with_fields
from functools import partial
from itertools import count

from msgspec.structs import replace

from reberth.api.defrag import MOST_MOVES
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.planner.assignment.doubts import Doubts, placements_of
from reberth.planner.assignment.targets import NodesFor, Targets
from reberth.planner.make_room.candidates import MaySlow, MovablePods
from reberth.planner.make_room.search import make_room, too_many_moves, why_no_room
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan
from reberth.planner.waiting_gang.blockers import why_never_placed
from reberth.planner.waiting_gang.greedy import Candidates, Cluster, GreedyPass
from reberth.planner.waiting_gang.layouts import Layout, layouts_of
from reberth.planner.waiting_gang.lower_bound import MOVE
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.planner.waiting_gang.topology import colocations, without_own_affinity
from reberth.planner.waiting_gang.validate import GangValidator
from reberth.solver.min_moves.draft import ClusterIndex
from reberth.solver.min_moves.pools import some_pool_is_full
from reberth.solver.min_moves.problem import PodNeeds, RoomGoal
from reberth.solver.min_moves.rows import NEVER
from reberth.solver.result import Expired

_MOVES_TO_IMPROVE = 400
"""Once there is a plan, more layouts get a greedy pass for as long as that tries out no more moves in all."""
_LAYOUTS_TO_EXPLAIN = 4
_MOST_REVIEWS = 4
_SMALL = 16
"""The most members, and the most moves, for which the exact search tries to beat a greedy plan."""
_STEPS_TO_IMPROVE = 400


def room_for_gang(gang: WaitingGang, targets: Targets, doubts: Doubts, expired: Expired) -> Answer:
    """Returns moves after which all unplaced members fit, or why none do. None may be in the snapshot."""
    answer = _Search(gang, targets, doubts, expired).run()
    if not isinstance(answer, Plan):
        return answer
    arrivals = (replace(pod, node=node) for pod, node in zip(gang.unplaced, answer.cleared, strict=True))
    return with_fields(
        answer,
        cleared=tuple(sorted({*answer.cleared})),
        arrivals=tuple(arrivals),
        bound_members=frozenset(pod.uid for pod in gang.bound),
        room_for=gang.title,
    )


class _Search:
    def __init__(self, gang: WaitingGang, targets: Targets, doubts: Doubts, expired: Expired) -> None:
        self._gang, self._targets, self._doubts, self._expired = gang, targets, doubts, expired
        request = targets.request
        self._most = max(request.policy.max_extra_moves - request.moves_made, 0)
        self._limit = (self._most + 1) * MOVE
        """The least cost that is beyond maxMoves."""
        movable = Candidates(targets, gang.unplaced, (), None)
        self._cluster, self._members = Cluster(movable), without_own_affinity(gang)
        self._needs = [movable.replacement_needs(pod) for pod in self._members]
        self._validator = GangValidator(movable, RoomGoal(self._cluster.free, self._needs))
        self._parts = colocations(gang, targets)

    def run(self) -> Answer:
        if blocker := why_never_placed(self._gang, self._validator, self._parts):
            return Infeasible([blocker])
        layouts = layouts_of(self._needs, self._parts, self._cluster.bounds)
        best = None
        for tier in [*reversed(self._doubts.tiers), None]:  # the most careful first
            best = self._greedy_or_rest(layouts.listed, tier or (lambda _: frozenset()))
            if best and self._cost(best) < self._limit:
                break
        cost = self._cost(best) if best else NEVER
        if best and cost < self._limit:
            best = self._validator.finished(best, optimal=cost <= layouts.bound)
            if best.optimal or max(len(self._members), len(best.moves)) > _SMALL:
                return best
            return self._improved(best, layouts.listed, complete=cost <= layouts.rest)

        if best is None and some_pool_is_full(
            ClusterIndex(self._validator.goal, self._validator), self._expired
        ):
            first, *others = why_no_room(self._validator, self._most, lambda: True)
            if first.reason == Reason.NO_PLACEMENT:
                cause = "Too little is free on its nodes and on all that their pods may move to."
                first = first.model_copy(update={"message": f"{cause} {first.message.partition('. ')[2]}"})
            return Infeasible(self._with_demand([first, *others]))
        promising = [layout for layout in layouts.listed if layout.bound < self._limit]
        # With a number to tell the user, a long search for a large gang's better plan is not worth the wait.
        expired = self._limited() if best and len(self._members) > _SMALL else self._expired
        refusals = []
        for layout in promising:
            answer = self._exact(layout, expired)
            if isinstance(answer, Plan):
                return self._improved(
                    answer, promising, complete=self._cost(answer) <= layouts.rest, done=layout
                )
            refusals.append(answer)
        proven = layouts.rest >= self._limit and all(isinstance(one, Infeasible) for one in refusals)
        if best and self._cost(best) // MOVE <= MOST_MOVES:
            least = layouts.bound // MOVE >= len(best.moves) or (proven and len(best.moves) == self._most + 1)
            found = too_many_moves(self._targets.request, len(best.moves), (), optimal=least)
            return Infeasible(self._with_demand([found]))
        if not proven or self._expired():
            return OutOfTime()
        return Infeasible(self._why_not(refusals, layouts.listed))

    def _greedy_or_rest(self, layouts: Sequence[Layout], closed_to: NodesFor) -> Plan | None:
        """Returns the rest of the current plan, unless a new pass is cheaper. That may well be longer."""
        later = self._targets.request.later_targets
        plans = (self._greedy(layouts, closed_to, first) for first in ([later, {}] if later else [{}]))
        return min(filter(None, plans), key=self._cost, default=None)

    def _greedy(
        self, layouts: Sequence[Layout], closed_to: NodesFor, first: Mapping[str, str]
    ) -> Plan | None:
        best, tried = None, 0
        for layout in layouts:
            tried += len(best.moves) if best else 0
            if best and (layout.bound >= self._cost(best) or tried > _MOVES_TO_IMPROVE):
                break
            plan = self._greedy_in(layout, closed_to, first)
            if plan and (best is None or self._cost(plan) < self._cost(best)):
                best = plan
        return best

    def _greedy_in(self, layout: Layout, closed_to: NodesFor, first: Mapping[str, str]) -> Plan | None:
        """Runs a greedy pass, and again without the pods that may not move together with the others."""
        cluster = self._cluster
        cluster.staying.clear()
        for _ in range(_MOST_REVIEWS):
            found = GreedyPass(cluster, closed_to, self._expired).run(self._members, layout.needs, first)
            if found is None:
                return None
            blockers = cluster.movable.review(move.pod.uid for move in found[0]).blockers
            if not blockers:
                return self._validator.checked(*found)
            named = {f"{one.namespace}/{one.pod}" for one in blockers}
            if not (staying := {move.pod.uid for move in found[0] if move.pod.key in named}):
                return None
            cluster.staying |= staying
        return None

    def _improved(
        self, best: Plan, layouts: Sequence[Layout], *, complete: bool, done: Layout | None = None
    ) -> Plan:
        """Returns the best of the plan and of a bounded exact search in each layout that could beat it."""
        expired, proven = self._limited(), complete and (done is None or bool(best.optimal))
        for layout in layouts:
            if layout is not done and layout.bound < self._cost(best):
                answer = OutOfTime() if expired() else self._exact(layout, expired)
                proven &= isinstance(answer, Infeasible) or (
                    isinstance(answer, Plan) and bool(answer.optimal)
                )
                if isinstance(answer, Plan):
                    cheapest = min(self._cost(best), self._cost(answer))
                    best = min(best, answer, key=lambda plan: (self._doubtful(plan), self._cost(plan)))
                    proven &= self._cost(best) == cheapest
        return with_fields(best, optimal=proven)

    def _exact(self, layout: Layout, expired: Expired) -> Answer:
        return make_room(partial(self._task, layout), self._targets, self._doubts, expired)

    def _task(self, layout: Layout, targets: Targets, may_slow: MaySlow) -> GangValidator:
        movable = MovablePods(targets, self._gang.unplaced, (), may_slow)
        arrivals = [
            self._narrowed(movable, pod, own) for pod, own in zip(self._members, layout.needs, strict=True)
        ]
        return GangValidator(movable, RoomGoal(movable.free(), arrivals))

    def _narrowed(self, movable: MovablePods, pod: PodInfo, needs: PodNeeds) -> PodNeeds:
        """Returns the member's needs in the layout. Other members can open a node that it rejects now."""
        allowed = (needs.allowed or frozenset()) & movable.targets.allowed(pod)
        interacts = movable.snapshot.interacts
        if len(self._members) > _SMALL or any(
            one is not pod and interacts(pod, one) for one in self._members
        ):
            return PodNeeds(needs.size, allowed)
        own = movable.replacement_needs(pod)
        likely = None if own.likely is None else allowed & own.likely
        return PodNeeds(needs.size, allowed & (own.allowed or frozenset()), likely)

    def _why_not(self, refusals: Sequence[Answer], layouts: Sequence[Layout]) -> list[Blocker]:
        """Returns the blockers of the most hopeful layout. One that more moves would solve comes first."""
        found = [refusal.blockers for refusal in refusals]
        for layout in layouts[len(refusals) :][:_LAYOUTS_TO_EXPLAIN]:
            found.append(why_no_room(self._task(layout, self._targets, None), self._most, self._expired))
        if not found:  # the bound rules every layout out, so there is no longer plan to look for
            found.append(why_no_room(self._validator, self._most, lambda: True))
        return self._with_demand(min(found, key=lambda blockers: blockers[0].reason != Reason.TOO_MANY_MOVES))

    def _with_demand(self, blockers: Sequence[Blocker]) -> list[Blocker]:
        first, *others = blockers
        keys = f", kept together by {self._parts[0].key}" if self._parts else ""
        needs = f"{self._gang.title} needs room for {self._gang.demand(self._targets.ledger)}{keys}."
        return [first.model_copy(update={"message": f"{needs} {first.message}"}), *others]

    def _limited(self) -> Expired:
        steps = count()
        return lambda: next(steps) >= _STEPS_TO_IMPROVE or self._expired()

    def _cost(self, plan: Plan) -> int:
        restarted = {
            p.uid: p for move in plan.moves for p in (move.gang.running if move.gang else [move.pod])
        }
        return sum(MOVE + self._targets.ledger.gpus(pod.requests) for pod in restarted.values())

    def _doubtful(self, plan: Plan) -> int:
        members = zip(self._members, plan.cleared, strict=True)
        return len(self._doubts.used([*placements_of(plan.moves), *members]))
