"""The one reconcile loop: a task for each key that is enqueued, with a back-off after any error."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from reberth.api.base import Resource
from reberth.api.kinds import Kind
from reberth.kube.client.api import Json
from reberth.kube.client.events import Events, reference_to
from reberth.kube.retry import until_done

R = TypeVar("R", bound=Resource)


class Reconciler(ABC):
    """The base of all controllers: calls `reconcile` for each enqueued key, never twice at once for one."""

    kinds: tuple[Kind, ...] = ()
    """The custom resources that `observe` is told of. `run` starts once each has been listed."""

    def __init__(self) -> None:
        self._due: dict[str, asyncio.Event] = {}
        self._new_keys: asyncio.Queue[str] = asyncio.Queue()

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        """Handles a resource that was listed, changed or deleted. By default, enqueues the empty key."""
        self.enqueue()

    @abstractmethod
    async def reconcile(self, key: str) -> float | None:
        """Reconciles one key. Returns the seconds until a requeue, or None to wait for `enqueue`."""

    def title(self, key: str) -> str:
        """Returns what the log calls this key."""
        return f"{type(self).__name__} {key}".strip()

    def enqueue(self, key: str = "") -> None:
        """Has the key reconciled now, or once more if that is under way."""
        if key not in self._due:
            self._due[key] = asyncio.Event()
            self._new_keys.put_nowait(key)
        self._due[key].set()

    async def run(self) -> None:
        """Reconciles the enqueued keys, each in its own task, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._work_on(await self._new_keys.get()))

    async def _work_on(self, key: str) -> None:
        due, title = self._due[key], self.title(key)
        while True:
            due.clear()
            delay = await until_done(title, partial(self.reconcile, key))
            await asyncio.sleep(0)  # a reconcile that never waits must not starve the others
            if delay is None and not due.is_set():
                break
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await due.wait()
        del self._due[key]


def read_or_report(events: Events, model: type[R], body: Json) -> R | None:
    """Parses a resource. If it is invalid, as from a newer release, posts one Event and returns None."""
    try:
        return model.model_validate(body)
    except ValidationError as error:
        message = f"Cannot read {model.kind.kind} {body['metadata']['name']}. Is its CRD newer? {error}"
        events.report_once(reference_to(model.kind, body), "Unreadable", message)
        return None
