"""Runs the planner many times on one reading of a cluster, as it is or with something changed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.pipeline import find_plan
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import share_gangs
from reberth.planner.request import PlanRequest
from reberth.planner.restarts import move_entries
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan
from reberth.workloads.gangs.index import GangIndex

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how many of its steps are done out of how many. It may raise, to end the report."""

MAY_NOT_MOVE = frozenset(
    {
        *(Reason.TOO_MANY_PODS, Reason.REFUSED_BY_RULE, Reason.DO_NOT_DISRUPT, Reason.POD_GROUP),
        *(Reason.KUEUE_TOPOLOGY, Reason.OWNER_NOT_READABLE, Reason.UNKNOWN_OWNER, Reason.NO_CONTROLLER),
        *(Reason.RECREATE_NOT_ALLOWED, Reason.EMPTY_DIR_DATA, Reason.WOULD_NOT_BE_REPLACED),
        *(Reason.REPLACEMENT_DENIED, Reason.REPLACEMENT_QUOTA, Reason.JOB_WOULD_FAIL),
        *(Reason.PINNED_BY_NODE_NAME, Reason.ROLLOUT_IN_PROGRESS, Reason.LOWER_POD_NOT_READY),
        *(Reason.DISRUPTION_BUDGET, Reason.SURGE_RECREATE_STRATEGY, Reason.SURGE_SINGLE_NODE_VOLUME),
        *(Reason.SURGE_SELECTOR_ON_HASH, Reason.SURGE_QUOTA, Reason.SURGE_UNFINISHED),
    }
)
"""The reasons that a drain finds before it looks for room."""
_UNFINISHED = Blocker(
    reason=Reason.OUT_OF_TIME,
    message="No plan was found or ruled out in the report's time. Raise --time-limit, or use `reberth plan`.",
)


class Outcome(NamedTuple):
    answer: Answer
    final: bool
    """False if the search was cut short, so that one with `reberth plan`'s time may answer otherwise."""

    @property
    def succeeds(self) -> bool:
        return isinstance(self.answer, Plan) and not self.answer.left


@dataclass(frozen=True)
class Trial:
    """A cluster and a request. Trials share what is worked out about pods, so none may change one."""

    ledger: Ledger
    objects: Objects
    gangs: GangIndex
    request: PlanRequest
    longest: float
    """The seconds after which `reberth plan` would give up."""

    def asking(self, request: PlanRequest) -> "Trial":
        return replace(self, request=request)

    def snapshot(self) -> Snapshot:
        return share_gangs(Snapshot(self.ledger, self.objects), self.gangs)

    def plan(self, seconds: float) -> Outcome:
        """Plans for up to `seconds` of this thread's CPU time, which a busy machine does not use up."""
        if seconds >= self.longest:
            return Outcome(find_plan(self.snapshot(), self.request, self.longest, time.monotonic), True)
        end, was_cut = time.thread_time() + seconds, False

        def is_over() -> bool:
            nonlocal was_cut
            return (was_cut := time.thread_time() > end)

        answer = find_plan(self.snapshot(), self.request, self.longest, time.monotonic, is_over)
        # A partial plan that was cut short proves nothing about the pods that it leaves.
        if was_cut and not isinstance(answer, Infeasible) and answer.blockers:
            answer = OutOfTime([_UNFINISHED])
        return Outcome(answer, not was_cut)

    def plan_quickly(self, seconds: float) -> Outcome:
        """Plans a drain, but leaves it undecided where it would take the slow search for extra moves."""
        if not (policy := self.request.policy).max_extra_moves:
            return self.plan(seconds)
        outcome = self.asking(replace(self.request, policy=replace(policy, max_extra_moves=0))).plan(seconds)
        if outcome.succeeds:
            return outcome
        own = self.pods_by_key()
        if any(b.reason in MAY_NOT_MOVE and (b.namespace, b.pod) in own for b in outcome.answer.blockers):
            return Outcome(outcome.answer, outcome.final and not policy.allow_partial)
        return Outcome(OutOfTime([_UNFINISHED]), False)

    def restarts(self, answer: Answer) -> int:
        moves = answer.moves if isinstance(answer, Plan) else ()
        return sum(entry.restarts for entry in move_entries(moves, self.ledger))

    def pods_by_key(self) -> dict[tuple[str | None, str | None], PodInfo]:
        """Returns the pods of the request's nodes, by namespace and name as a blocker has them."""
        pods = (pod for node in self.request.nodes for pod in self.ledger.pods_on(node).values())
        return {(pod.namespace, pod.name): pod for pod in pods}
