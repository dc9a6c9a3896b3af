"""The base of the commands that create a resource and follow it: its watch, Ctrl-C and its deletion."""

import asyncio
import logging
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from reberth.api import names
from reberth.api.kinds import Kind
from reberth.cli.render.progress import ProgressLines
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError, Conflict, KubeError, NotFound
from reberth.kube.client.whoami import username
from reberth.views import Failure
from reberth.views.errors import explained

PICK_UP_SECONDS = 10.0
_RELEASE_SECONDS = 60.0
_TICK = 0.1


class Follower(ABC):
    _on_interrupt = "Ctrl-C cancels it."

    def __init__(self, api: Api, kind: Kind, body: Json, lines: ProgressLines) -> None:
        self._api, self._kind, self._body, self._lines = api, kind, body, lines
        self._name, self._namespace = body["metadata"]["name"], body["metadata"].get("namespace")
        self._title = f"{kind.kind.lower()}/{self._name}"
        self._address = f"{self._title} -n {self._namespace}" if self._namespace else self._title
        only = {"metadata.name": self._name}
        self._watch = Watch(api, kind, Json, self._put, self._remove, namespace=self._namespace, fields=only)
        self._uid = ""
        self._gone = self._lost = False
        self._signals = 0

    @abstractmethod
    def _on_update(self, body: Json) -> None: ...

    @asynccontextmanager
    async def _created(self, if_not_installed: str) -> AsyncIterator[None]:
        try:
            await self._watch.load()  # first, so that nothing is created that cannot be watched
        except NotFound as error:
            problem = f"The cluster at {self._api.transport.server} has no {self._kind.kind} resource."
            raise Failure(f"{problem} {if_not_installed}") from error
        for ending in signal.SIGINT, signal.SIGTERM:
            signal.signal(ending, self._count_signal)
        await self._create()
        kube_log = logging.getLogger("reberth.kube")
        level = kube_log.level
        kube_log.setLevel(logging.ERROR)  # `_until` reports a lost watch
        watching = asyncio.create_task(self._watch.run())
        try:
            with self._lines:
                yield
        finally:
            watching.cancel()
            kube_log.setLevel(level)

    async def _create(self) -> None:
        if not self._kind.namespaced and (user := await username(self._api)):
            self._body["metadata"]["annotations"] = {names.REQUESTED_BY_ANNOTATION: user}
        try:
            created = await self._api.create(self._kind, self._body)
        except Conflict as error:
            raise Failure(f"{self._title} exists already. Delete it, or choose another --name.") from error
        except KubeError as error:
            if error.temporary and not (isinstance(error, ApiError) and error.status == 401):
                advice = f"It may run all the same: see `kubectl get {self._address}`."
                raise Failure(f"{error}. {advice}") from error
            raise
        self._uid = created["metadata"]["uid"]
        self._lines.say(f"Created {self._title}. {self._on_interrupt}")
        with suppress(KubeError):  # so that the watch knows of it, and misses no deletion
            await self._watch.load()

    async def _warn_unless_answered(
        self, is_answered: Callable[[], bool], timeout: float = float("inf")
    ) -> None:
        seconds = min(timeout, PICK_UP_SECONDS)
        await self._until(lambda: is_answered() or self._gone or self._signals > 0, seconds)
        if not (is_answered() or self._gone or self._signals):
            self._lines.say(
                f"warning: No controller has answered {self._title} yet. See whether one runs: "
                "kubectl get pods -A -l app.kubernetes.io/name=reberth",
                "yellow",
            )

    async def _delete_and_wait(self) -> None:
        """Deletes the resource, and waits until it is gone, a minute has passed or another signal comes."""
        signals = self._signals
        await self._delete()
        await self._until(lambda: self._gone or self._signals > signals, _RELEASE_SECONDS)

    async def _delete(self) -> None:
        try:
            await self._api.delete(self._kind, self._name, self._namespace, uid=self._uid)
        except KubeError as error:
            problem = f"{self._title} is still in force: {explained(error).rstrip('.')}."
            raise Failure(f"{problem} Run `kubectl delete {self._address}`.") from error

    async def _until(self, condition: Callable[[], bool], seconds: float = float("inf")) -> None:
        """Waits up to `seconds` for the condition, and warns when the watch is lost. It calls no API."""
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            error = self._watch.error
            if error and not self._lost:
                self._lines.say(f"warning: Lost sight of {self._title}; trying again. {explained(error)}")
            self._lost = error is not None
            await asyncio.sleep(_TICK)

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _put(self, body: Json) -> None:
        if body["metadata"]["uid"] == self._uid:
            self._on_update(body)

    def _remove(self, uid: str) -> None:
        self._gone |= uid == self._uid
