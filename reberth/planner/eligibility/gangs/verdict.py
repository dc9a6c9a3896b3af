"""Decides whether a gang's member restarts with its gang, is waited for, or blocks the drain."""

from functools import cached_property

from reberth.api.gangs import Gangs
from reberth.api.moves import Action, Blocker
from reberth.api.pod_rules import RuleAction
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import asks_to_be_waited_for, prohibition_of
from reberth.planner.eligibility.gangs.cache import PerGang
from reberth.planner.eligibility.gangs.restart import Restart, is_drained, restart_of, through_member
from reberth.planner.eligibility.pod_rules import rule_for
from reberth.planner.eligibility.review import MOST_PODS, review_moves
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.owners import chain_of, ends_by_itself

_Verdicts = dict[str, PlannedMove | Blocker]
_VERDICTS = PerGang[_Verdicts]()


def decide_member(
    pod: PodInfo, gang: Gang, snapshot: Snapshot, request: PlanRequest
) -> PlannedMove | Blocker:
    """Returns the verdict on a running member that has no pod rule, or one that says Move."""
    verdicts = _VERDICTS.get(
        snapshot, request, gang.key, lambda: _GangVerdict(gang, snapshot, request).by_member()
    )
    if verdict := verdicts.get(pod.uid):
        return verdict
    message = f"is about to start as a member of {gang.title}. Try again once it runs."
    return blocker(pod, Reason.POD_GROUP, message)


class _GangVerdict:
    def __init__(self, gang: Gang, snapshot: Snapshot, request: PlanRequest) -> None:
        self._gang, self._snapshot, self._request = gang, snapshot, request
        self._members = gang.running
        self._chains = {pod.uid: chain_of(pod, snapshot.objects) for pod in self._members}

    def by_member(self) -> _Verdicts:
        if self._request.gangs == Gangs.RESTART or any(map(self._is_told_to_move, self._members)):
            return self._restarting()
        if self._request.gangs == Gangs.WAIT:
            return {pod.uid: PlannedMove(pod, Action.WAIT) for pod in self._members}
        return {pod.uid: self._refusal(pod) for pod in self._members}

    def _is_told_to_move(self, pod: PodInfo) -> bool:
        rule, _ = rule_for(pod, self._chains[pod.uid], self._request)
        if rule is None:
            return self._request.wait_is_over and asks_to_be_waited_for(pod)
        return rule.action == RuleAction.MOVE

    def _restarting(self) -> _Verdicts:
        gang = self._gang
        if objection := self._objection():
            return {pod.uid: blocker(pod, *objection) for pod in self._members}
        restart = restart_of(gang, self._snapshot, self._request)
        if not (blockers := self._stranded(restart) if isinstance(restart, Restart) else restart):
            assert isinstance(restart, Restart)
            return dict(restart.moves)
        own = {found.pod: found for found in blockers}
        return {pod.uid: through_member(pod, gang, own.get(pod.name, blockers[0])) for pod in self._members}

    def _objection(self) -> tuple[str, str] | None:
        """Returns the reason and the message for what rules a restart out, whichever member asks."""
        gang, request = self._gang, self._request
        if gang.key in request.restarted_gangs:
            return Reason.POD_GROUP, f"is in {gang.title}, which has been restarted once. Try again."
        uids = {pod.uid for pod in self._members}
        others = (m for m in request.unfinished_moves if m.uid not in request.handled)
        if any(m.gang_key == gang.key or (m.uid in uids and m.action != Action.WAIT) for m in others) or (
            not uids.isdisjoint(request.pinned) and not is_drained(gang, request)
        ):
            message = f"is in {gang.title}, which another plan moves. Try again once that has ended."
            return Reason.POD_GROUP, message
        if len(uids) > MOST_PODS:
            size = f"is one of the {len(uids)} pods of {gang.title}; one plan takes up to {MOST_PODS}"
            return Reason.TOO_MANY_PODS, f"{size}. Stop the gang, or add a pod rule that says Evict."
        return (gang.objection.reason, gang.objection.message) if gang.objection else None

    def _stranded(self, restart: Restart) -> list[Blocker]:
        """Returns, if the gang would only make room, a blocker for each member that could not come back."""
        if not restart.displaced or is_drained(self._gang, self._request):
            return []
        return [
            blocker(
                restart.moves[uid].pod,
                Reason.NOT_MOVABLE,
                f"could not come back to its node: {why}. Drain that node first.",
            )
            for uid, why in restart.displaced.items()
        ]

    def _refusal(self, pod: PodInfo) -> Blocker:
        if forbidden := prohibition_of(pod, self._request.now):
            cause = f"{forbidden}, and {self._cause}"
            return blocker(pod, Reason.DO_NOT_DISRUPT, f"{cause}. {self._ways_out}")
        return blocker(pod, Reason.POD_GROUP, f"{self._cause}. {self._ways_out}")

    @cached_property
    def _cause(self) -> str:
        gang = self._gang
        gpus = sum(self._snapshot.ledger.gpus(pod.requests) for pod in gang.members)
        size = f"{counted(gang.size, 'pod')}, {counted(gpus, 'GPU')}"
        cause = f"is in {gang.title} ({size}), which may fail without it"
        return f"{cause}, and whose restart would be refused ({self._obstacle})" if self._obstacle else cause

    @cached_property
    def _obstacle(self) -> str | None:
        """The reason that would block a restart, room aside, if any."""
        verdicts = list(self._restarting().values())
        if blockers := [one for one in verdicts if isinstance(one, Blocker)]:
            return blockers[0].reason
        first = [one for one in verdicts if isinstance(one, PlannedMove)][:1]
        reasons = (found.reason for found in review_moves(first, self._snapshot, self._request).blockers)
        return next((reason for reason in reasons if reason != Reason.NOT_MODELLED), None)

    @cached_property
    def _ways_out(self) -> str:
        """One sentence, with only those that work."""
        ways = ["set gangs: Restart (--gangs Restart) or add a pod rule that says Move, to restart it whole"]
        if self._obstacle == Reason.DO_NOT_DISRUPT:
            ways = ["add a pod rule that says Move, to restart it whole all the same"]
        elif self._obstacle == Reason.JOB_WOULD_FAIL:
            ways = ["add a pod rule that says Evict, which fails its job"]
        elif self._obstacle == Reason.DISRUPTION_BUDGET:
            ways = ["relax its PodDisruptionBudget and set gangs: Restart (--gangs Restart)"]
        elif self._obstacle:
            ways = ["add a pod rule that says Evict, which keeps no room"]
        if any(ends_by_itself(pod, self._chains[pod.uid]) for pod in self._members):
            ways.append("set gangs: Wait, to let it end")
        sentence = "; or ".join(ways)
        return f"{sentence[0].upper()}{sentence[1:]}."
