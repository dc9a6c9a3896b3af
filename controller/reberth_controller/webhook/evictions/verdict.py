"""Decides whether an eviction passes, is postponed, or is told that its pod has gone. It does no I/O."""

from dataclasses import dataclass, replace
from enum import StrEnum

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.moves import FINAL_PHASES, Action, Blocker, Move, MoveState, Phase
from reberth.api.nodedrain import NodeDrain
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.node_marks import closing_taints, is_closed_for_drain
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth.workloads.owners import belongs_to_node
from reberth_controller.webhook.evictions import messages
from reberth_controller.webhook.evictions.review import Eviction
from reberth_controller.webhook.evictions.settings import OUTCOME_STANDS, Fallback, Interception

_DESCHEDULER = "sigs.k8s.io/descheduler"
_LAST_RETRY = 60.0
"""Seconds after a drain's end in which a tool may still retry. Cluster API, the slowest, does every 20 s."""
_UNBOUND = (MoveState.EVICTING, MoveState.DETACHED, MoveState.HANDING_OVER)


class Decision(StrEnum):
    PASSED = "passed"
    POSTPONED = "postponed"
    """Answered with 429, which every tool retries."""
    GONE = "gone"
    """Answered with 404, which every tool takes for success."""
    FELL_BACK = "fell_back"
    """Passed although Reberth has not moved the pod, with an Event."""


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    message: str = ""
    """For whoever may evict the pod. It names no pod of another namespace."""
    detail: str = ""
    """What the admin is told besides."""
    to_request: bool = False
    """If true, the pod and the user are yet to be added to a NodeDrain."""


_PASS = Verdict(Decision.PASSED)


@dataclass(frozen=True)
class RequestedPod:
    """A pod whose eviction has been asked for before, and what has come of that."""

    uid: str
    node: str
    users: frozenset[str]
    since: float
    """When it was first asked for."""
    drain: NodeDrain | None = None
    """Unset until the pod is in one."""
    move: Move | None = None
    blocker: Blocker | None = None
    error: str = ""
    """Why it could not be put in a NodeDrain."""
    reopened: bool = False
    """If true, the node has been open since the drain began."""


class Judge:
    def __init__(self, ledger: Ledger, settings: Interception, operator_namespace: str) -> None:
        self._ledger, self._settings, self._namespace = ledger, settings, operator_namespace

    def depends_on_cordon(self, eviction: Eviction, pod: PodInfo, requested: RequestedPod | None) -> bool:
        """True if the verdict might be another, were the pod's node closed for a drain."""
        if pod.node is None or self._is_exempt(eviction, pod) or self._is_closed(pod):
            return False
        return requested is not None or is_hold(pod, self._namespace) or self._can_be_moved(pod)

    def decide(
        self, eviction: Eviction, pod: PodInfo | None, requested: RequestedPod | None, now: float
    ) -> Verdict:
        """Returns the verdict, given the pod of that name, and the last one of that name to be asked for."""
        if self._is_exempt(eviction, pod):
            return _PASS
        if pod and is_hold(pod, self._namespace):  # on a closed node its room is of no use any more
            return _PASS if self._is_closed(pod) else Verdict(Decision.POSTPONED, messages.HOLD)
        if requested and (pod is None or pod.uid != requested.uid):
            if self._is_retry(eviction, pod, requested, now):
                return self._after_departure(requested, now)
            requested = None
        if pod is None or not (self._is_closed(pod) and self._can_be_moved(pod) and _is_meant(eviction, pod)):
            return _PASS
        if pod.terminating:
            return self._while_terminating(eviction, requested, now) if requested else _PASS
        if requested is None:
            return Verdict(Decision.POSTPONED, self._with_limit(messages.PLANNING, now, now), to_request=True)
        return self._while_running(eviction, requested, now)

    def _while_running(self, eviction: Eviction, requested: RequestedPod, now: float) -> Verdict:
        if requested.move and requested.move.action == Action.SKIP:
            return _PASS
        if requested.drain and self._needs_another_drain(requested, requested.drain, now):
            requested = replace(requested, drain=None, move=None, blocker=None, users=frozenset())
        passes = self._settings.fallback == Fallback.ALLOW
        if verdict := self._fallback(requested, now) if passes else self._refusal(requested):
            return verdict
        message = messages.progress(requested.drain, requested.move, requested.blocker)
        message = self._with_limit(message, requested.since, now)
        return Verdict(Decision.POSTPONED, message, to_request=eviction.user not in requested.users)

    def _fallback(self, requested: RequestedPod, now: float) -> Verdict | None:
        """Returns the verdict that lets the eviction pass, if the pod cannot be moved, or not in time."""
        drain, surging = requested.drain, requested.move is not None and requested.move.in_flight
        if requested.error:
            return Verdict(Decision.FELL_BACK, messages.NO_DRAIN, requested.error)
        if drain and not surging and (obstacle := _obstacle(requested, drain)):
            cause = messages.blocked(drain, obstacle, requested.blocker)
            return Verdict(Decision.FELL_BACK, cause, str(obstacle))
        if self._is_overdue(requested, now):
            cause = messages.overdue(drain, self._settings.max_delay)
            return Verdict(Decision.FELL_BACK, cause, (drain and drain.status.message) or "")
        return None

    def _refusal(self, requested: RequestedPod) -> Verdict | None:
        """Returns the verdict that says why the pod cannot be moved, if it cannot."""
        if requested.error:
            return Verdict(Decision.POSTPONED, messages.NO_DRAIN, requested.error)
        if (drain := requested.drain) and (obstacle := _obstacle(requested, drain)):
            return Verdict(Decision.POSTPONED, messages.refused(drain, obstacle, requested.blocker))
        return None

    def _needs_another_drain(self, requested: RequestedPod, drain: NodeDrain, now: float) -> bool:
        """True if the drain will not move the pod, and has no say in its eviction either."""
        status = drain.status
        if drain.metadata.deletion_timestamp:
            return True
        if status.failure and (requested.reopened or status.failure.reason == Reason.NODE_NOT_CORDONED):
            return True
        if status.finished_at is None:
            return False
        stands = OUTCOME_STANDS if self._settings.fallback == Fallback.ALLOW else _LAST_RETRY
        too_late_for_it = _obstacle(requested, drain) is None and requested.move is None
        return requested.reopened or too_late_for_it or now > epoch(status.finished_at) + stands

    def _while_terminating(self, eviction: Eviction, requested: RequestedPod, now: float) -> Verdict:
        """Keeps the tool retrying while the eviction might reach a replacement of the same name."""
        move = requested.move
        settled = bool(move.landed_on or not move.target_node) if move else requested.blocker is not None
        if settled or self._is_overdue(requested, now):
            return _PASS
        message = messages.progress(requested.drain, move, None)
        return Verdict(Decision.POSTPONED, message, to_request=eviction.user not in requested.users)

    def _after_departure(self, requested: RequestedPod, now: float) -> Verdict:
        """Keeps the tool retrying until the replacement has its room, lest it cordon that node next."""
        move = requested.move
        unbound = move is not None and move.target_node and (move.pending or move.state in _UNBOUND)
        if unbound and not self._is_overdue(requested, now):
            return Verdict(Decision.POSTPONED, messages.progress(requested.drain, move, None))
        return Verdict(Decision.GONE, messages.gone(requested.node))

    def _is_retry(self, eviction: Eviction, pod: PodInfo | None, requested: RequestedPod, now: float) -> bool:
        """True if the eviction is meant for the pod that has gone, though it names a later one too."""
        ended = requested.drain.status.finished_at if requested.drain else None
        if eviction.user not in requested.users or (ended and now > epoch(ended) + _LAST_RETRY):
            return False
        if pod is None:
            return True
        return eviction.uid != pod.uid and (not self._is_closed(pod) or self._came_back(pod, requested))

    def _came_back(self, pod: PodInfo, requested: RequestedPod) -> bool:
        """True if the replacement got onto the old pod's node while that was closed. Moving it is endless."""
        taints = closing_taints(self._ledger.slots[pod.node or ""].node)
        return pod.node == requested.node and not requested.reopened and all(map(pod.tolerates, taints))

    def _is_exempt(self, eviction: Eviction, pod: PodInfo | None) -> bool:
        if eviction.dry_run or eviction.sender == names.GROUP:
            return True
        return eviction.sender == _DESCHEDULER and not (pod and is_hold(pod, self._namespace))

    def _can_be_moved(self, pod: PodInfo) -> bool:
        """True for a running workload's pod on a GPU node, in a namespace whose new pods can be gated."""
        ledger, slot = self._ledger, self._ledger.slots.get(pod.node or "")
        if slot is None or pod.finished or belongs_to_node(pod):
            return False
        # A node whose driver is down advertises no GPUs, while its pods still have theirs.
        has_gpus = ledger.gpus(slot.node.allocatable) or ledger.gpus(slot.free)
        return bool(has_gpus) and pod.namespace not in (*names.SYSTEM_NAMESPACES, self._namespace)

    def _is_closed(self, pod: PodInfo) -> bool:
        slot = self._ledger.slots.get(pod.node or "")
        return slot is not None and is_closed_for_drain(slot.node)

    def _is_overdue(self, requested: RequestedPod, now: float) -> bool:
        return now >= requested.since + self._settings.max_delay

    def _with_limit(self, message: str, since: float, now: float) -> str:
        if self._settings.fallback == Fallback.REFUSE:
            return message
        return f"{message} {messages.passes_in(since + self._settings.max_delay - now)}"


def _is_meant(eviction: Eviction, pod: PodInfo) -> bool:
    """False if a precondition fails, so that the API server would not evict the pod."""
    return eviction.uid in (None, pod.uid) and eviction.version in (None, str(pod.version))


def _obstacle(requested: RequestedPod, drain: NodeDrain) -> Blocker | None:
    """Returns why the drain will not move the pod. One that stays is told so once the others have room."""
    status = drain.status
    decided = status.phase in FINAL_PHASES or status.phase == Phase.MOVING or status.failure
    return (requested.blocker or status.failure) if decided else None
