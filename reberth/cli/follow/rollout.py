"""Creates a NodeRollout or goes on with one, and follows it. Ctrl-C pauses it after the present step."""

import asyncio
import signal
from collections.abc import Sequence

from rich.console import Console

from reberth.api import names
from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.node_rollout import (
    IN_MAINTENANCE,
    NodeProgress,
    NodeRolloutSpec,
    RolloutNode,
    RolloutPhase,
    RolloutReason,
    RolloutStatus,
)
from reberth.cli.follow.earlier_rollout import ROLL_AGAIN, changes_to, default_name, find_earlier, status_of
from reberth.cli.follow.follower import Follower
from reberth.cli.follow.maintenance import service
from reberth.cli.options.common import Connection
from reberth.cli.render.rollout import RolloutProgress
from reberth.kube.client.api import Api, Json, connect
from reberth.kube.client.errors import KubeError

_BETWEEN_LOOKS = 0.5
_OVER = (RolloutPhase.SUCCEEDED, RolloutPhase.REFUSED)


def roll_and_follow(
    connection: Connection, spec: NodeRolloutSpec, name: str | None, command: Sequence[str], console: Console
) -> RolloutStatus:
    """Runs the rollout until it ends or pauses, with `command` for each node, and returns its last status."""

    async def run() -> RolloutStatus:
        async with connect(connection.kubeconfig, connection.context) as api:
            progress, meta = RolloutProgress(console), {"name": name or default_name(spec)}
            if earlier := await find_earlier(api, spec, name):
                meta, status = earlier["metadata"], status_of(earlier)
                if status.phase == RolloutPhase.SUCCEEDED:
                    progress.say(f"Nothing was done: noderollout/{meta['name']} has succeeded. {ROLL_AGAIN}")
                    return status
                if status.phase == RolloutPhase.REFUSED:  # it has done nothing, and is no record
                    await api.delete(NODE_ROLLOUT, meta["name"], uid=meta["uid"])
                    earlier = None
            body = {"metadata": {"name": meta["name"]}, "spec": spec.to_json()}
            return await _RolloutFollower(api, body, progress, command).run(earlier, spec)

    return asyncio.run(run())


class _RolloutFollower(Follower):
    _on_interrupt = "Ctrl-C pauses it after the present step."

    def __init__(self, api: Api, body: Json, progress: RolloutProgress, command: Sequence[str]) -> None:
        super().__init__(api, NODE_ROLLOUT, body, progress)
        self._progress, self._command, self._status = progress, command, RolloutStatus()
        self._changes: list[Json] | None = None
        self._generation = 0
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by the node's UID
        self._has_hung_up = False

    async def run(self, earlier: Json | None, spec: NodeRolloutSpec) -> RolloutStatus:
        if earlier:
            self._uid, self._changes = earlier["metadata"]["uid"], changes_to(earlier, spec)
        async with self._created("Install or upgrade Reberth; `--dry-run` works without it."):
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
                signal.signal(signal.SIGHUP, self._on_hangup)
            if not self._command:
                answer = f"kubectl label node NAME {names.MAINTENANCE_LABEL}=done --overwrite"
                self._progress.say(
                    f"There is no command, so service each node in Maintenance, and then: {answer}"
                )
            try:
                await self._warn_unless_answered(lambda: self._is_current)
                await self._follow()
            except KubeError:  # no reason to break off the upgrades under way
                await self._until(lambda: self._signals > 1 or all(t.done() for t in self._tasks.values()))
                raise
            finally:
                for task in self._tasks.values():
                    task.cancel()
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._gone:
            self._progress.say(f"{self._title} was deleted, which cancelled it.", "red")
        else:
            self._progress.conclude(self._status)
        return self._status

    async def _create(self) -> None:
        if self._changes is None:
            return await super()._create()
        await self._edit(self._changes)
        self._progress.say(f"Going on with {self._title}. {self._on_interrupt}")
        await self._watch.load()
        return self._show_progress()

    async def _follow(self) -> None:
        is_pausing = False
        while self._signals < 2:
            is_abandoned = self._has_hung_up or self._progress.is_unread
            if (self._signals or is_abandoned) and not (is_pausing or self._gone):
                is_pausing = await self._pause()
            self._service_nodes()
            if not self._tasks and (self._gone or self._has_stopped(is_pausing)):
                return
            await self._until(lambda: self._signals > 1, _BETWEEN_LOOKS)
        if self._status.current_step:
            late = f"or {self._title} fails after its maintenanceTimeout"
            self._progress.say(f"The step is not over. Run this again soon, {late}.", "red")

    async def _pause(self) -> bool:
        """Sets spec.paused. Returns False if the API server is out of reach for now."""
        self._progress.once(
            "pause", "Pausing after this step. Ctrl-C again ends the commands, and leaves at once.", "yellow"
        )
        try:
            await self._edit([{"op": "add", "path": "/spec/paused", "value": True}])
        except KubeError as error:
            if not error.temporary:
                raise
            return False
        return True

    def _on_hangup(self, *_: object) -> None:
        self._has_hung_up = True

    def _service_nodes(self) -> None:
        """Starts the command for each node that is asked for, and ends it if the node's time runs out."""
        for uid in [uid for uid, task in self._tasks.items() if task.done()]:
            error = None if (task := self._tasks.pop(uid)).cancelled() else task.exception()
            if error and not (isinstance(error, KubeError) and error.temporary):
                raise error
        for entry in self._status.nodes if self._command and self._is_current and not self._gone else ():
            if entry.state == NodeProgress.MAINTENANCE and entry.uid not in self._tasks:
                work = service(self._api, entry, self._uid, self._command, self._progress)
                self._tasks[entry.uid] = asyncio.create_task(work)
            elif (
                (running := self._tasks.get(entry.uid)) and _has_timed_out(entry) and not running.cancelling()
            ):
                running.cancel()

    def _has_stopped(self, is_pausing: bool) -> bool:
        status = self._status
        if not self._is_current:
            return is_pausing and status.phase is None
        if status.phase == RolloutPhase.FAILED:
            return not (self._command and status.nodes_in(*IN_MAINTENANCE))
        return status.phase in _OVER or (
            is_pausing and not status.current_step and not status.nodes_in(*IN_MAINTENANCE)
        )

    @property
    def _is_current(self) -> bool:
        """True once the controller has seen this command's latest change."""
        return self._status.phase is not None and (self._status.observed_generation or 0) >= self._generation

    async def _edit(self, changes: list[Json]) -> None:
        guard = {"op": "test", "path": "/metadata/uid", "value": self._uid}
        edited = await self._api.patch(NODE_ROLLOUT, self._name, [guard, *changes], style="json")
        self._generation = edited["metadata"]["generation"]

    def _on_update(self, body: Json) -> None:
        self._status = status_of(body)
        self._show_progress()

    def _show_progress(self) -> None:
        if self._is_current and (self._changes is None or self._generation):
            self._progress.update(self._status)


def _has_timed_out(entry: RolloutNode) -> bool:
    return entry.state == NodeProgress.FAILED and entry.reason == RolloutReason.MAINTENANCE_TIMED_OUT
