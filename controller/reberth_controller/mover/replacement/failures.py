"""Quotes why a controller is failing to create a replacement, and fails the move if that will not pass."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from reberth.api.base import epoch, timestamp
from reberth.api.kinds import EVENT, RESOURCE_QUOTA
from reberth.api.moves import Action, Move, MoveState
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Forbidden
from reberth.kube.client.parallel import each
from reberth.planner.eligibility.admission.quota_usage import amount_of, hard_limits, standing
from reberth.workloads.creation import (
    FAILED_CREATE,
    ExceededQuota,
    exceeded_quota,
    latest_failure,
    replica_failure,
)
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

_DENIED_FOR, _UNANSWERED_FOR = 10.0, 60.0
"""Seconds for which a denial, and an error of the API server or a webhook, may last before the move fails."""
_EVENT_LEAD = 2.0  # an Event can precede the eviction's reply, and both times are rounded


class Owed(NamedTuple):
    """A move whose workload wants a replacement, and has not created it."""

    move: Move
    owner: Json | None
    """The pod's controller, if Reberth can read its kind."""
    newest: str
    """When the workload last created a pod."""


class CreationFailures:
    """Watches one operation's owed replacements for a ReplicaFailure condition or a FailedCreate Event."""

    def __init__(self, context: Context, operation: Operation) -> None:
        self._context, self._operation = context, operation
        self._since: dict[str, float] = {}  # by the move's UID

    async def check(self, owed: Sequence[Owed]) -> None:
        namespaces = list({move.namespace for move, _, _ in owed})
        events = dict(zip(namespaces, await each(namespaces, self._events), strict=True))
        now, since, passing = self._context.clock.monotonic(), {}, dict[tuple[str, str], bool]()
        for move, owner, newest in owed:
            after = max(newest, timestamp(epoch(move.started_at) - _EVENT_LEAD) if move.started_at else "")
            own = move.owner_ref
            # The Event first: a ReplicaSet keeps its first message for as long as it fails.
            cause = latest_failure(events[move.namespace], own.kind, own.name, after=after)
            if not (cause := cause or replica_failure(owner)):
                continue
            failing = f'{own.kind} {own.name} is failing to create it: "{cause}"'
            move.message = f"waits for its replacement, but {failing}"
            if (move.namespace, cause) not in passing:
                passing[move.namespace, cause] = await self._may_pass(move.namespace, cause)
            # A gang's followers are denied until their leader is bound, and its room is dear to give up.
            if not (passing[move.namespace, cause] or move.gang):
                since[move.uid] = self._since.get(move.uid, now)
                if now - since[move.uid] >= (_UNANSWERED_FOR if _is_error(cause) else _DENIED_FOR):
                    message = f"has no replacement, as {failing}. Fix that, and try again."
                    self._operation.fail(move, Reason.NO_REPLACEMENT, message)
        self._since = since

    async def _events(self, namespace: str) -> list[Json]:
        with suppress(Forbidden):
            return await self._context.api.list(EVENT, namespace, fields={"reason": FAILED_CREATE})
        return []

    async def _may_pass(self, namespace: str, cause: str) -> bool:
        """True if what the operation is doing can explain the failure, which then ends by itself."""
        moves = self._operation.status.moves
        if _is_error(cause):  # the webhook's own pod may be on its way
            return any(move.state in (MoveState.HANDING_OVER, MoveState.STARTING) for move in moves)
        if (quota := exceeded_quota(cause)) is None:
            return cause.endswith("already exists")
        # A pod counts against a quota until it has gone.
        leaving = (m for m in moves if m.pending and m.action == Action.EVICT and m.namespace == namespace)
        pods = self._context.ledger.pods_in(namespace).values()
        return any(leaving) or any(pod.terminating for pod in pods) or await self._has_room(namespace, quota)

    async def _has_room(self, namespace: str, exceeded: ExceededQuota) -> bool:
        """True if the quota would now admit the pod, so that only its controller's next try is awaited."""
        try:
            quotas = await self._context.api.list(RESOURCE_QUOTA, namespace)
        except Forbidden:
            return True
        for quota in (quota for quota in quotas if quota["metadata"]["name"] == exceeded.name):
            for key in exceeded.requested.keys() & hard_limits(quota).keys():
                _, hard, used = standing(quota, key)
                if used + amount_of(key, exceeded.requested[key]) > hard:
                    return False
        return True


def _is_error(cause: str) -> bool:
    return "Internal error occurred" in cause or "failed calling webhook" in cause
