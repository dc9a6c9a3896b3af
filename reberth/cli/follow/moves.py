"""Creates a resource that moves pods, and follows it. Ctrl-C or a time-out deletes it, which cancels it."""

import asyncio
import time

from rich.console import Console

from reberth.api.kinds import DEFRAG, Kind
from reberth.api.moves import FINAL_PHASES, MoveStatus, Phase
from reberth.cli.follow.follower import Follower
from reberth.cli.options.common import Connection
from reberth.cli.render.progress import Progress
from reberth.kube.client.api import Api, Json, connect
from reberth.pipeline import name_gangs


def create_and_follow(
    connection: Connection, kind: Kind, body: Json, console: Console, timeout: float
) -> MoveStatus:
    """Creates the NodeDrain or Defrag, prints its progress to the end, and returns its last status."""

    async def run() -> MoveStatus:
        async with connect(connection.kubeconfig, connection.context) as api:
            return await _MoveFollower(api, kind, body, Progress(console)).run(timeout)

    return asyncio.run(run())


class _MoveFollower(Follower):
    def __init__(self, api: Api, kind: Kind, body: Json, progress: Progress) -> None:
        super().__init__(api, kind, body, progress)
        self._progress, self._status = progress, MoveStatus()

    async def run(self, timeout: float) -> MoveStatus:
        preview = "--dry-run" if self._kind == DEFRAG else "reberth plan"
        async with self._created(f"Install Reberth; `{preview}` works without it."):
            if reason := self._body["spec"].get("reason"):
                self._progress.say(f"Reason: {reason}")
            await self._follow(timeout)
        self._progress.conclude(self._status)
        return self._status

    async def _follow(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout

        def stopped() -> bool:
            return self._over or self._signals > 0 or time.monotonic() > deadline

        await self._warn_unless_answered(lambda: self._answered, timeout)
        await self._until(stopped)
        if self._status.phase == Phase.PREVIEWED:
            await self._delete()
        elif not self._over:
            await self._cancel("Interrupted" if self._signals else f"Timed out after {timeout:g} s")
        elif self._status.phase not in FINAL_PHASES:
            self._progress.say(f"{self._title} was deleted by someone else, which cancelled it.", "red")

    async def _cancel(self, why: str) -> None:
        self._progress.say(
            f"{why}. Deleting {self._title}: no more pods are evicted, and moved ones stay moved."
        )
        if stopped := self._stopped_gangs():
            self._progress.say(f"What is stopped is started again before the deletion ends: {stopped}.")
        await self._delete_and_wait()
        rest = "is deleted" if self._gone else "stays until the controller has released what it holds"
        if not self._gone and (stopped := self._stopped_gangs()):
            rest += f", and has started {stopped} again"
        self._progress.say(f"Cancelled: {self._title} {rest}.", "red")

    def _stopped_gangs(self) -> str:
        return name_gangs([gang.title for gang in self._status.gangs if gang.is_stopped])

    @property
    def _answered(self) -> bool:
        return bool(self._status.phase or self._status.message)

    @property
    def _over(self) -> bool:
        return self._gone or self._status.phase in (*FINAL_PHASES, Phase.PREVIEWED)

    def _on_update(self, body: Json) -> None:
        self._status = MoveStatus.model_validate(body.get("status") or {})
        self._progress.update(self._status)
