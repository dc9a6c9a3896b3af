"""Keeps a MemberCluster's status current, with a write only when it has changed."""

import math
from contextlib import suppress

from reberth.api.base import epoch, timestamp
from reberth.api.kinds import MEMBER_CLUSTER
from reberth.api.member_cluster import REACHABLE, MemberCluster, Reachability
from reberth.kube.client.api import Json
from reberth.kube.client.events import reference
from reberth.planner.transfer.jobs import waiting_since
from reberth_controller.multicluster.member.member import Member
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.status import StatusSuperseded, StatusWriter

_CONNECTED = Reachability.CONNECTED, "Its nodes, pods and Jobs are being watched."
_COUNT_SECONDS = 1.0
_CONNECTING_SECONDS = 3.0  # a new leader or token connects sooner than this, so the status does not flicker
_REWORD_SECONDS = 60.0  # one outage shows as several errors in turn

_Counts = tuple[dict[str, int] | None, int | None, str | None]
_NO_COUNTS = None, None, None


class MemberStatusReporter:
    def __init__(self, context: Context, member: Member) -> None:
        self._context, self._member = context, member
        self._counts: _Counts = _NO_COUNTS
        self._counted: object = None
        self._counted_at = self._written_at = -math.inf
        self._settled_at = context.clock.monotonic()

    def update(self, resource: MemberCluster, body: Json) -> None:
        """Remembers the MemberCluster as it is stored, for the next status write to start from."""
        self._resource, self._writer = resource, StatusWriter(self._context.api, MEMBER_CLUSTER, body)

    async def report(self) -> None:
        """Writes the status if it has changed, and posts an Event if the reason of Reachable has."""
        resource, clock, now = self._resource, self._context.clock, self._context.clock.monotonic()
        meta, old = resource.metadata, resource.status.condition(REACHABLE)
        reason, message = self._member.problem or _CONNECTED
        if reason != Reachability.CONNECTING:
            self._settled_at = now
        elif now - self._settled_at < _CONNECTING_SECONDS:
            return
        connected, same = reason == Reachability.CONNECTED, old is not None and old.reason == reason
        if old and same and reason == Reachability.UNREACHABLE and now - self._written_at < _REWORD_SECONDS:
            message = old.message
        status, generation = resource.status.model_copy(deep=True), meta.generation
        counts = self._count(now, at_once=not same) if connected else _NO_COUNTS
        status.free_gpus, status.waiting_jobs, status.waiting_since = counts
        status.set_condition(REACHABLE, connected, reason, message, generation=generation, now=clock.now())
        if status == resource.status:
            return
        with suppress(StatusSuperseded):  # the other write's event is on its way to `update`
            await self._writer.write(status.to_json())
            resource.status, self._written_at = status, now
            if not same:
                about = reference(MEMBER_CLUSTER, meta.name, meta.uid)
                self._context.events.report(about, reason, message, warning=not connected)

    def _count(self, now: float, *, at_once: bool) -> _Counts:
        """Returns the free GPUs, the number of waiting Jobs, and since when the first has waited."""
        cache = self._member.cache
        if (cache, cache.changes) != self._counted and (at_once or now - self._counted_at >= _COUNT_SECONDS):
            waiting = [epoch(waiting_since(job)) for job in cache.waiting_jobs()]
            self._counts = cache.free_gpus(), len(waiting), timestamp(min(waiting)) if waiting else None
            self._counted, self._counted_at = (cache, cache.changes), now
        return self._counts
