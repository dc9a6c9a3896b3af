"""Streams the logs of a clone's pods. A stream that breaks goes on from its last line."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from reberth.api.job_transfer import CloneStatus
from reberth.api.kinds import JOB, POD
from reberth.cli.render.progress import ProgressLines
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError, Forbidden, KubeError, NotFound, Unreachable
from reberth.model.objects import dig
from reberth.views import Failure

POLL_SECONDS = 2.0
_SILENCE_SECONDS = 300.0
_MOST_STREAMS = 32
_OWNER_LABEL = "batch.kubernetes.io/controller-uid"


@dataclass
class _Log:
    """One run of one container, and how far its log has been printed."""

    pod: str
    container: str
    title: str
    has_exited: bool = False
    is_complete: bool = False
    last_time: datetime | None = None
    printed_at_last_time: int = 0


class JobLogs:
    def __init__(self, clone: CloneStatus, lines: ProgressLines, job_ended: asyncio.Event) -> None:
        self._clone, self._lines, self._job_ended = clone, lines, job_ended
        self._logs: dict[tuple[str, str, int], _Log] = {}  # by the pod's UID, the container and its restarts

    async def stream(self, api: Api, rights: str) -> None:
        """Prints the logs until the Job has ended. Raises if this client cannot; another may go on."""
        clone = self._clone
        if not await self._pods(api):
            job = await api.find(JOB, clone.name, clone.namespace)
            if dig(job, "metadata", "uid") != clone.uid:
                raise Failure(f"the Job {clone.namespace}/{clone.name} is not there")
        self._lines.say(f"Reading the logs with {rights}.")
        turns, tasks = asyncio.Semaphore(_MOST_STREAMS), dict[int, asyncio.Task[None]]()
        try:
            while True:
                is_last = self._job_ended.is_set()
                for key in [key for key, task in tasks.items() if task.done() or is_last]:
                    await tasks.pop(key)
                for log in await self._unread(api):
                    if id(log) not in tasks:
                        tasks[id(log)] = asyncio.create_task(self._read(api, log, turns))
                if len(tasks) > _MOST_STREAMS:
                    self._warn(
                        "streams", f"Only {_MOST_STREAMS} containers are read at once. The others wait"
                    )
                if is_last:
                    await asyncio.gather(*tasks.values())
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._job_ended.wait(), POLL_SECONDS)
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    async def _pods(self, api: Api) -> list[Json]:
        return await api.list(POD, self._clone.namespace, labels={_OWNER_LABEL: self._clone.uid or ""})

    async def _unread(self, api: Api) -> list[_Log]:
        """Returns the logs of the containers that have started, but for those that were read to their end."""
        try:
            pods = await self._pods(api)
        except KubeError as error:
            if _is_denial(error):
                raise
            self._warn("pods", f"Cannot list the Job's pods: {error}")
            return []
        pods.sort(key=lambda pod: pod["metadata"].get("creationTimestamp", ""))
        return [log for pod in pods for log in self._logs_of(pod) if not log.is_complete]

    def _logs_of(self, pod: Json) -> Iterator[_Log]:
        name, parts = pod["metadata"]["name"], ("initContainerStatuses", "containerStatuses")
        statuses = [status for part in parts for status in dig(pod, "status", part, default=())]
        for status in statuses:
            state, container = status.get("state") or {}, status["name"]
            # One that waits for its next restart still has the log of its last run.
            if "running" in state or "terminated" in state or dig(status, "lastState", "terminated"):
                key = pod["metadata"]["uid"], container, status.get("restartCount", 0)
                title = f"{name}/{container}" if statuses[1:] else name
                log = self._logs.setdefault(key, _Log(name, container, title))
                log.has_exited = "running" not in state
                yield log

    async def _read(self, api: Api, log: _Log, turns: asyncio.Semaphore) -> None:
        """Prints what is new in one log, until its stream ends. Raises only for a 401 or a 403."""
        path = POD.path(self._clone.namespace, log.pod, "log")
        params = {"container": log.container, "follow": "true", "timestamps": "true"}
        if log.last_time:
            params["sinceTime"] = log.last_time.isoformat(timespec="seconds")
        had_exited, repeated = log.has_exited, log.printed_at_last_time
        try:
            async with turns:
                async for batch in api.transport.lines(path, params, _SILENCE_SECONDS, unended_too=True):
                    for line in batch:
                        repeated = self._print(log, line.decode(errors="replace"), repeated)
            log.is_complete = had_exited
        except KubeError as error:
            if _is_denial(error):
                raise
            log.is_complete = isinstance(error, NotFound) or (had_exited and not error.temporary)
            was_quiet = isinstance(error, Unreachable) and isinstance(error.__cause__, TimeoutError)
            if not was_quiet:
                self._warn(log.title, f"Cannot read the log of {log.title}: {error}")

    def _print(self, log: _Log, line: str, repeated: int) -> int:
        """Prints a line unless an earlier stream had it.

        `repeated` counts the lines of `last_time` that this stream has yet to repeat. Returns what is left.
        """
        stamp, _, text = line.partition(" ")
        if (time := _time_of(stamp)) is None:  # the kubelet's own remark
            text = line
        elif log.last_time and time < log.last_time and repeated:
            return repeated
        elif time == log.last_time and repeated:
            return repeated - 1
        elif log.last_time is None or time > log.last_time:
            log.last_time, log.printed_at_last_time, repeated = time, 1, 0
        elif time == log.last_time:
            log.printed_at_last_time += 1
        for part in text.rstrip("\r").split("\r"):  # a progress bar's states
            self._lines.say(f"[{log.title}] {part.expandtabs()}")
        return repeated

    def _warn(self, subject: str, text: str) -> None:
        self._lines.once(f"log {subject}", f"warning: {text.rstrip('.')}.", "yellow")


def _time_of(stamp: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(stamp)
    except ValueError:
        return None
    return time if time.tzinfo else None


def _is_denial(error: KubeError) -> bool:
    return isinstance(error, Forbidden) or (isinstance(error, ApiError) and error.status == 401)
