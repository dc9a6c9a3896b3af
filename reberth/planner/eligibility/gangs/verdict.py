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
_RESTART = "set gangs: Restart (--gangs Restart)"
_VOUCH = "If it survives losing all of them at once, add a pod rule that says Move."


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
        if self._request.gangs == Gangs.RESTART or self._is_told_to_move:
            return self._restarting()
        if self._request.gangs == Gangs.WAIT:
            return {pod.uid: PlannedMove(pod, Action.WAIT) for pod in self._members}
        return {pod.uid: self._refusal(pod) for pod in self._members}

    @cached_property
    def _is_told_to_move(self) -> bool:
        return any(map(self._has_move_rule, self._members))

    def _has_move_rule(self, pod: PodInfo) -> bool:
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
        if gang.objection is None:
            return None
        reason, message = gang.objection.reason, gang.objection.message
        if reason != Reason.UNKNOWN_OWNER:
            return reason, message
        return None if self._is_told_to_move else (reason, f"{message} {_VOUCH}")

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
        if (found := self._obstacle) is None:
            return cause
        why = found.message.partition(". ")[0].rpartition("cannot be restarted: ")
        return f"{cause}. gangs: Restart alone would not do: {why[2] if why[1] else f'{found.pod} {why[2]}'}"

    @cached_property
    def _obstacle(self) -> Blocker | None:
        """What would block a restart, room aside, if anything. It is the blocker of the member at fault."""
        pod = self._members[0]
        if objection := self._objection():
            return blocker(pod, *objection)
        restart = restart_of(self._gang, self._snapshot, self._request)
        if not isinstance(restart, Restart):
            return restart[0]
        blockers = review_moves(list(restart.moves.values()), self._snapshot, self._request).blockers
        # A shared disk is in the way only of members that change node.
        return next((found for found in blockers if found.reason != Reason.NOT_MODELLED), None)

    @cached_property
    def _ways_out(self) -> str:
        """One sentence, with only those that work."""
        match self._obstacle.reason if self._obstacle else None:
            case None:
                way = f"{_RESTART} or add a pod rule that says Move, to restart it whole"
            case Reason.DO_NOT_DISRUPT | Reason.UNKNOWN_OWNER | Reason.REFUSED_BY_RULE:
                way = "put first a pod rule that says Move, to restart it whole all the same"
            case Reason.EMPTY_DIR_DATA:
                way = f"{_RESTART} and deleteEmptyDirData, to restart it whole"
            case Reason.DISRUPTION_BUDGET:
                way = f"relax that budget and {_RESTART}, to restart it whole"
            case Reason.JOB_WOULD_FAIL:
                way = "add a pod rule that says Evict, which fails its job"
            case reason:
                way = f"add a pod rule that says Evict, since a move would be refused ({reason})"
        if any(ends_by_itself(pod, self._chains[pod.uid]) for pod in self._members):
            way += "; or, to let it end, set gangs: Wait or add a pod rule that says Wait"
        return f"{way[0].upper()}{way[1:]}."
