"""Words what would let more pods move to make room: a label, or a higher priority for the pod that waits."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reberth.api import names
from reberth.api.gangs import Gangs
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.consent import ALWAYS
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.review import review_moves
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.request import PlanRequest
from reberth.workloads.owners import belongs_to_node

_SAY_MOVE = "If it may make room, add {rule}."
_RESTART = "If it may restart whole to make room, set gangs: Restart (--gangs Restart), or add {rule}."
_LET_IT_END = "Try again once it has ended."
_FOR_EXTRA_MOVES: dict[str, str] = {
    Reason.UNKNOWN_OWNER: _SAY_MOVE,
    Reason.POD_GROUP: _SAY_MOVE,
    Reason.JOB_WOULD_FAIL: _LET_IT_END,
    Reason.WOULD_NOT_BE_REPLACED: _LET_IT_END,
    Reason.SURGE_UNFINISHED: _LET_IT_END,
}


class Advice(NamedTuple):
    cause: str
    """A sentence on the pods that consent, but whose priority is too high. Empty if there are none."""
    ways_out: list[str]
    caveat: str = ""
    """A sentence to follow those, if the label that they name is not enough for some pods."""


def to_let_more_move(movable: MovablePods) -> Advice:
    """Returns the ways to let more pods move. It names only those that would add a pod."""
    request, top, consent = movable.request, movable.top_priority, movable.consent
    slots = (movable.snapshot.ledger.slots[name] for name in movable.targets.names)
    open_slots = (s for s in slots if not (s.node.unschedulable or s.node.name in request.avoid))
    pods = [
        pod
        for slot in open_slots
        for pod in slot.pods.values()
        if not (pod.terminating or pod.uid in request.pinned)
        if not (belongs_to_node(pod) or is_hold(pod, request.operator_namespace))
    ]
    higher = [pod for pod in pods if top is not None and pod.priority > top and not consent.given(pod, top)]
    outranking = [pod.priority for pod in higher if consent.given(pod)]
    unlabelled = [pod for pod in pods if not consent.given(pod)]
    label = f"label pods, or their namespace, {names.MOVABLE_LABEL}=true"
    ways_out = [label] if any(top is None or pod.priority <= top for pod in unlabelled) else []
    if not higher:
        return Advice("", ways_out)
    lowest = min(movable.wanting, key=lambda pod: pod.priority)
    always = f"{names.MOVABLE_LABEL}={ALWAYS}"
    if ways_out and not outranking:
        return Advice("", ways_out, f" Pods of a priority above {top} need {always}.")
    if not outranking:
        both = f"{label} and give {lowest.key} a priority of {max(pod.priority for pod in higher)} or more"
        return Advice("", [both, f"label them {always}"])
    verb, them = ("consent", "those pods") if outranking[1:] else ("consents", "that pod")
    cause = (
        f"{counted(len(outranking), 'pod')} {verb}, but not to being moved for one of lower priority: "
        f"{lowest.key} has {top}, against {min(outranking)} or more. "
    )
    higher_priority = f"give {lowest.key} a priority of {max(outranking)} or more"
    return Advice(cause, [higher_priority, f"label {them} {always}", *ways_out])


def why_pods_stay(movable: MovablePods) -> Iterator[Blocker]:
    """Yields why the pods that the search wanted to move have to stay. One member speaks for its gang."""
    gangs, seen = gangs_in(movable.snapshot), set[Hashable]()
    for found in movable.objections:
        member = _member_named(found, movable.snapshot)
        gang = gangs.of(member) if member else None
        if (key := (gang.key, found.reason) if gang else (found.namespace, found.pod)) not in seen:
            seen.add(key)
            yield _for_extra_move(found, movable, member)


def _for_extra_move(found: Blocker, movable: MovablePods, member: PodInfo | None = None) -> Blocker:
    """Returns the blocker with a way out that suits a pod which is to make room. Wait and Evict do not."""
    way_out = _FOR_EXTRA_MOVES.get(found.reason)
    if found.reason == Reason.POD_GROUP and member:
        obstacle = _obstacle_to_restart(member, movable.snapshot, movable.request)
        if obstacle:
            return obstacle if obstacle.reason == found.reason else _for_extra_move(obstacle, movable)
        way_out = _RESTART
    if way_out is None:
        return found
    rule = "a pod rule that says Move"
    if movable.request.is_defrag:  # which has no rules of its own
        rule = "a rule that says Move to the chart's drain.podRules"
    cause = found.message.rpartition(". ")[0]
    return found.model_copy(update={"message": f"{cause}. {way_out.format(rule=rule)}"})


def _member_named(found: Blocker, snapshot: Snapshot) -> PodInfo | None:
    pods = snapshot.ledger.pods_in(found.namespace or "").values()
    return next((pod for pod in pods if pod.name == found.pod and gangs_in(snapshot).of(pod)), None)


def _obstacle_to_restart(member: PodInfo, snapshot: Snapshot, request: PlanRequest) -> Blocker | None:
    """Returns what would keep the member's gang where it is, even with `gangs: Restart`."""
    request = replace(request, policy=replace(request.policy, gangs=Gangs.RESTART))
    if isinstance(verdict := decide_move(member, snapshot, request), Blocker):
        return verdict
    return next(iter(review_moves([verdict], snapshot, request).blockers), None)
