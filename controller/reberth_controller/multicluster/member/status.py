"""Keeps a MemberCluster's status current, with a write only when it has changed."""

import asyncio
import logging
import math
import time
from typing import NoReturn

from reberth.api.base import epoch, timestamp
from reberth.api.member_cluster import REACHABLE, MemberClusterStatus, Reachability
from reberth.kube.client.edit import replace_status
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import MEMBER_CLUSTER
from reberth.kube.retry import Backoff
from reberth.planner.transfer.jobs import waiting_since
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.trouble import Trouble
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_CONNECTED = Trouble(Reachability.CONNECTED, "Its nodes, pods and Jobs are being watched.")
_TICK = 0.2
_COUNT_SECONDS = 1.0
_CONNECTING_SECONDS = 3.0
"""A new leader, or a new token, is connected sooner than this, and the status does not flicker."""
_REWORD_SECONDS = 60.0
"""One outage shows as several errors in turn."""


class Reporter:
    def __init__(self, cluster: Context, member: Member) -> None:
        self._cluster, self._member = cluster, member
        self._counts = MemberClusterStatus()
        self._counted: object = None
        self._counted_at = self._written_at = -math.inf
        self._settled_at = time.monotonic()

    async def run(self) -> NoReturn:
        backoff = Backoff()
        while True:
            await asyncio.sleep(_TICK)
            try:
                await self._report()
                backoff.reset()
            except Exception as error:
                await backoff.wait(f"MemberCluster {self._member.name}", error)

    async def _report(self) -> None:
        resource, now = self._member.resource, time.monotonic()
        meta, old = resource.metadata, resource.status.condition(REACHABLE)
        reason, message = self._member.link.trouble or _CONNECTED
        if reason != Reachability.CONNECTING:
            self._settled_at = now
        elif now - self._settled_at < _CONNECTING_SECONDS:
            return
        connected, same = reason == Reachability.CONNECTED, old is not None and old.reason == reason
        if old and same and reason == Reachability.UNREACHABLE and now - self._written_at < _REWORD_SECONDS:
            message = old.message
        status = self._count(now, at_once=not same) if connected else MemberClusterStatus()
        status.conditions = list(resource.status.conditions)
        status.set_condition(
            REACHABLE, connected, reason, message, generation=meta.generation, now=time.time()
        )
        if status == resource.status or not meta.uid:
            return
        await replace_status(self._cluster.api, MEMBER_CLUSTER, meta.name, meta.uid, status.to_json())
        resource.status, self._written_at = status, now
        if not same:
            log.info("%s: %s", reason, message, extra={"resource": f"MemberCluster {meta.name}"})
            about = reference(MEMBER_CLUSTER, meta.name, meta.uid)
            self._cluster.events.post(about, reason, message, warning=not connected)

    def _count(self, now: float, *, at_once: bool) -> MemberClusterStatus:
        view = self._member.link.view
        if (view, view.changes) != self._counted and (at_once or now - self._counted_at >= _COUNT_SECONDS):
            waiting = [epoch(waiting_since(job)) for job in view.waiting_jobs()]
            self._counts = MemberClusterStatus(
                free_gpus=view.free_gpus(),
                waiting_jobs=len(waiting),
                waiting_since=timestamp(min(waiting)) if waiting else None,
            )
            self._counted, self._counted_at = (view, view.changes), now
        return self._counts.model_copy()
