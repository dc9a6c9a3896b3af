"""Creates a NodeRollout or goes on with one, and follows it. Ctrl-C pauses it after the present step."""

import asyncio
import hashlib
import json
import re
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
from reberth.cli.follow.follower import Follower
from reberth.cli.follow.maintenance import service
from reberth.cli.options.common import Connection
from reberth.cli.render.rollout import RolloutProgress
from reberth.kube.client.api import Api, Json, connect
from reberth.kube.client.errors import KubeError, NotFound
from reberth.model.objects import dig
from reberth.views import Failure

_BETWEEN_LOOKS = 0.5
_OVER = (RolloutPhase.SUCCEEDED, RolloutPhase.REFUSED)


def roll_and_follow(
    connection: Connection, spec: NodeRolloutSpec, name: str | None, command: Sequence[str], console: Console
) -> RolloutStatus:
    """Runs the rollout until it ends or pauses, with `command` for each node, and returns its last status."""

    async def run() -> RolloutStatus:
        async with connect(connection.kubeconfig, connection.context) as api:
            earlier = await _earlier(api, spec, name)
            body = {
                "metadata": {"name": dig(earlier, "metadata", "name") or name or _name_for(spec)},
                "spec": spec.to_json(),
            }
            return await _RolloutFollower(api, body, RolloutProgress(console), command).run(earlier, spec)

    return asyncio.run(run())


def _name_for(spec: NodeRolloutSpec) -> str:
    """Returns the same name for the same selector, such as roll-a100-3f2c1a."""
    selector = spec.node_selector
    values = [
        *(selector.match_labels or {}).values(),
        *(v for e in selector.match_expressions or () for v in e.values or [e.key]),
    ]
    stem = "-".join(re.findall("[a-z0-9]+", " ".join(values).lower()[:24]))
    digest = hashlib.sha256(json.dumps(selector.to_json(), sort_keys=True).encode()).hexdigest()[:6]
    return "-".join(filter(None, ("roll", stem, digest)))


async def _earlier(api: Api, spec: NodeRolloutSpec, name: str | None) -> Json | None:
    """Returns the rollout to go on with: that of the name, or else the pool's latest, if unfinished."""
    try:
        rollouts = sorted(
            await api.list(NODE_ROLLOUT), key=lambda body: body["metadata"]["creationTimestamp"]
        )
    except NotFound:  # creating one says that Reberth is not installed
        return None
    pool = spec.node_selector.to_json()
    same = (
        body
        for body in reversed(rollouts)
        if body["spec"]["nodeSelector"] == pool and not body["spec"].get("dryRun")
    )
    if name is None and (latest := next(same, None)) and dig(latest, "status", "phase") not in _OVER:
        name = latest["metadata"]["name"]
    if (
        body := next((one for one in rollouts if one["metadata"]["name"] == (name or _name_for(spec))), None)
    ) is None:
        return None
    meta, phase = body["metadata"], dig(body, "status", "phase")
    title = f"noderollout/{meta['name']}"
    if phase == RolloutPhase.REFUSED:  # it has done nothing, and is no record
        await api.delete(NODE_ROLLOUT, meta["name"], uid=meta["uid"])
        return None
    if meta.get("deletionTimestamp"):
        raise Failure(f"{title} is being cancelled. Run this again once it has gone.")
    if body["spec"]["nodeSelector"] != pool or body["spec"].get("dryRun"):
        raise Failure(f"{title} exists already, as a dry run or for other nodes. Choose another --name.")
    if phase == RolloutPhase.SUCCEEDED:
        when = dig(body, "status", "finishedAt")
        raise Failure(f"{title} has serviced this pool, at {when}. To roll it once more, give a new --name.")
    return body


class _RolloutFollower(Follower):
    _on_interrupt = "Ctrl-C pauses it after the present step."

    def __init__(self, api: Api, body: Json, progress: RolloutProgress, command: Sequence[str]) -> None:
        super().__init__(api, NODE_ROLLOUT, body, progress)
        self._progress, self._command, self._status = progress, command, RolloutStatus()
        self._changes: list[Json] | None = None
        self._generation = 0
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by the node's UID

    async def run(self, earlier: Json | None, spec: NodeRolloutSpec) -> RolloutStatus:
        if earlier:
            self._uid, self._changes = earlier["metadata"]["uid"], _changes_to(earlier, spec)
        async with self._created("Install or upgrade Reberth; `--dry-run` works without it."):
            if not self._command:
                answer = f"kubectl label node NAME {names.MAINTENANCE_LABEL}=done --overwrite"
                self._progress.say(
                    f"There is no command, so service each node in Maintenance, and then: {answer}"
                )
            try:
                await self._warn_unless_answered(lambda: self._is_current or self._signals > 0)
                await self._follow()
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
            if self._signals and not is_pausing and not self._gone:
                is_pausing = True
                await self._edit([{"op": "add", "path": "/spec/paused", "value": True}])
                self._progress.say(
                    "Pausing after this step. Ctrl-C again ends the commands, and leaves at once.", "yellow"
                )
            self._service_nodes()
            if not self._tasks and (self._gone or self._has_stopped(is_pausing)):
                return
            await self._until(lambda: self._signals > is_pausing, _BETWEEN_LOOKS)  # noqa: B023 - it is awaited here
        if self._status.current_step:
            late = f"or {self._title} fails after its maintenanceTimeout"
            self._progress.say(f"The step is not over. Run this again soon, {late}.", "red")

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
        self._status = RolloutStatus.model_validate(body.get("status") or {})
        self._show_progress()

    def _show_progress(self) -> None:
        if self._is_current and (self._changes is None or self._generation):
            self._progress.update(self._status)


def _has_timed_out(entry: RolloutNode) -> bool:
    return entry.state == NodeProgress.FAILED and entry.reason == RolloutReason.MAINTENANCE_TIMED_OUT


def _changes_to(earlier: Json, spec: NodeRolloutSpec) -> list[Json]:
    """Returns the patch that makes a rollout go on, with the options that were given now. Others are kept."""
    given = spec.model_dump(
        mode="json", by_alias=True, exclude_unset=True, exclude={"drain", "node_selector"}
    )
    drain = spec.drain.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude_none=True)
    values = given | {f"drain/{field}": value for field, value in drain.items()} | {"paused": False}
    if dig(earlier, "status", "failure"):
        values["retries"] = (
            max(earlier["spec"].get("retries", 0), dig(earlier, "status", "retries", default=0)) + 1
        )
    return [{"op": "add", "path": f"/spec/{path}", "value": value} for path, value in values.items()]
