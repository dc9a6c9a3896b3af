"""Every JobTransfer, with a task for each that is not over."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NoReturn

from reberth.api.base import epoch
from reberth.api.job_transfer import JOB_STAYS, JobTransfer
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.kinds import JOB, JOB_TRANSFER
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.members import Members
from reberth_controller.multicluster.transfer.clone import is_unreleased, transfer_of
from reberth_controller.multicluster.transfer.run import TransferRun
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5.0
_ORPHAN_SECONDS = 3600.0
"""A clone of no known transfer may be another installation's, about to be released."""


class Transfers:
    def __init__(self, cluster: Context, members: Members) -> None:
        self._cluster, self._members = cluster, members
        self._watch = Watch(cluster.api, JOB_TRANSFER, Json, self._put, self._remove)
        self.listed = self._watch.listed
        self._known: dict[str, JobTransfer] = {}  # by UID
        self._runs: dict[str, TransferRun] = {}
        self._tasks = asyncio.TaskGroup()

    def all(self) -> list[JobTransfer]:
        """Each has the status in memory, which is never older than the stored one."""
        return list(self._known.values())

    async def create(self, body: Json) -> JobTransfer:
        return self._put(await self._cluster.api.create(JOB_TRANSFER, body))

    async def run(self) -> NoReturn:
        async with self._tasks as tasks:
            tasks.create_task(self._watch.run())
            await self.listed.wait()
            sweeps: dict[str, asyncio.Task[None]] = {}
            while True:
                await asyncio.sleep(_SWEEP_SECONDS)
                sweeps = {name: sweep for name, sweep in sweeps.items() if not sweep.done()}
                for member in self._members.all():
                    if member.name not in sweeps and not member.problem:
                        sweeps[member.name] = tasks.create_task(self._sweep(member))
        raise AssertionError("the loop never ends")

    def _put(self, body: Json) -> JobTransfer:
        new = JobTransfer.model_validate(body)
        known = self._known.setdefault(new.metadata.uid, new)
        if known is new and new.metadata.uid not in self._runs:
            run = TransferRun(self._cluster, self._members, new, self._known.values)
            if not run.record.is_over:
                self._runs[new.metadata.uid] = run
                self._tasks.create_task(self._see_through(run))
        elif new.metadata.deletion_timestamp:
            known.metadata = new.metadata
        return known

    def _remove(self, uid: str) -> None:
        """Its run may go on withdrawing the clone, but stands in the way of no other transfer."""
        self._known.pop(uid, None)
        if run := self._runs.get(uid):
            run.record.gone = True

    async def _see_through(self, run: TransferRun) -> None:
        await self.listed.wait()  # so that it knows its rivals
        await self._members.listed.wait()
        await run.run()
        del self._runs[run.record.uid]
        if run.record.gone:
            self._known.pop(run.record.uid, None)

    async def _sweep(self, member: Member) -> None:
        try:
            await self._delete_strays(member)
        except Exception as error:  # drains must go on whatever a member calls a Job
            log.warning("Cannot sweep the member %s: %s", member.name, type(error).__name__)

    async def _delete_strays(self, member: Member) -> None:
        """Deletes the clones that were created after their transfer had given up. None has run."""
        for job in [job for job in member.jobs.values() if transfer_of(job) and is_unreleased(job)]:
            meta, transfer = job["metadata"], self._known.get(transfer_of(job) or "")
            old = time.time() - epoch(meta["creationTimestamp"]) > _ORPHAN_SECONDS
            if transfer.status.phase in JOB_STAYS if transfer else old:
                with suppress(KubeError):
                    await member.api.delete(JOB, meta["name"], meta["namespace"], uid=meta["uid"])
