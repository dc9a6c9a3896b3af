"""Keeps a caller's copy of one kind of object current, whatever happens to the connection.

Three sources feed the copy: the stream of events, a full list (at the start, after a 410, and now and
then in case an event was lost), and small live reads. They overlap in time, so resource versions decide:
an object never goes back to an older state, and a deleted one never returns.
"""

import asyncio
import logging
import math
import random
from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar

import msgspec

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Selector, selector_params
from reberth.kube.client.errors import ApiError, Gone, KubeError, Unreachable, error_from_reply
from reberth.kube.retry import Backoff
from reberth.model.wire import WireResource, version_number

log = logging.getLogger(__name__)
T = TypeVar("T")
_Uids = Callable[[], Iterable[str]]

_AT_A_STRETCH = 100
"""How many items of a list are taken in before the requests that are being served get a turn."""


@dataclass(frozen=True, slots=True)
class Timing:
    period: int = 5
    """The server is asked to end each watch after this many seconds: a quiet cluster's sign of life."""
    slack: float = 3.0
    """A watch that says nothing for this much longer than its period is dead."""
    relist: float = 600.0
    """Seconds between full lists."""

    @property
    def stale_after(self) -> float:
        """The seconds of silence after which the cache is stale: time to notice and replace a dead watch."""
        return 2 * (self.period + self.slack)


class _Identity(msgspec.Struct, gc=False):
    version: int = msgspec.field(name="resourceVersion")
    uid: str = ""
    name: str = ""


class _Head(msgspec.Struct, gc=False):
    metadata: _Identity


class _Event(msgspec.Struct, Generic[T], gc=False):
    type: str
    object: T


_decode_head = msgspec.json.Decoder(_Head, strict=False).decode
_decode_event = msgspec.json.Decoder(_Event[msgspec.Raw]).decode


class Watch(Generic[T]):
    """Watches one kind: calls `put(item)` for each new or changed object, and `remove(uid)` when one goes.

    A list removes what vanished only after its last page, so the copy is never half empty. A name that was
    reused may therefore be put under its new UID before the old UID is removed.
    """

    def __init__(
        self,
        api: Api,
        kind: Kind,
        item_type: type[T],
        put: Callable[[T], object],
        remove: Callable[[str], object],
        *,
        namespace: str | None = None,
        labels: Selector = None,
        fields: Selector = None,
        timing: Timing | None = None,
    ) -> None:
        self._api, self._kind, self._clock = api, kind, api.clock
        self._namespace, self._labels, self._fields = namespace, labels, fields
        self._decode = msgspec.json.Decoder(item_type).decode
        # A type that has the UID and the version is decoded in one pass; any other, only if it has changed.
        has_identity = isinstance(item_type, type) and issubclass(item_type, WireResource)
        self._read_as: Any = item_type if has_identity else msgspec.Raw
        event_type: Any = _Event
        self._events: msgspec.json.Decoder[_Event[Any]] = msgspec.json.Decoder(event_type[self._read_as])
        self._put, self._remove = put, remove
        self.timing = timing or Timing()
        self.listed = asyncio.Event()
        self.error: KubeError | None = None
        """Why the watch is down, while it is."""
        self.skipped = 0
        """How many times an object could not be read."""
        self._alive = -math.inf
        self._position = 0  # the stream has told us all up to this version
        self._versions: dict[str, int] = {}
        self._removed: dict[str, int] = {}  # kept while an older state of the object can still arrive
        self._reads = 0
        self._must_list = True
        self._stream: asyncio.Task[None] | None = None

    @property
    def synced(self) -> bool:
        return self.listed.is_set()

    @property
    def age(self) -> float:
        """Seconds since the watch last heard from the API server. Infinite before the first list."""
        return self._clock.monotonic() - self._alive

    @property
    def fresh(self) -> bool:
        return self.age < self.timing.stale_after

    async def run(self) -> NoReturn:
        """Lists and watches the objects until it is cancelled. Every API failure is tried again."""
        relisting = asyncio.create_task(self._relist_now_and_then())
        try:
            await self._follow()
        finally:
            relisting.cancel()

    async def load(self) -> None:
        """Lists the objects once, calling `put` and `remove` for what changed. It starts no watch."""
        self._position, _ = await self._list(self._namespace, self._fields, lambda: self._versions)
        self._alive, self._must_list, self.error = self._clock.monotonic(), False, None
        self.listed.set()

    async def read(self, fields: Selector, expected: _Uids, namespace: str = "") -> None:
        """Brings the objects that match `fields` up to date, without waiting for the stream.

        `expected` gives the UIDs that the copy believes to match; those that the server lacks are removed.
        """
        before = self._position
        _, changed = await self._list(namespace or self._namespace, fields, expected)
        if changed:
            asyncio.get_running_loop().call_later(1.0, self._renew_if_still_at, before)

    async def probe(self) -> None:
        """Watches for a second, for no object. Raises KubeError if the kind cannot be watched."""
        params = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": "1"}
        params |= selector_params(None, {"metadata.name": "reberth-probe"})
        path = self._kind.path(self._namespace)
        async with aclosing(self._api.transport.lines(path, params, 1 + self.timing.slack)) as batches:
            async for batch in batches:
                for line in (line for line in batch if b'"ERROR"' in line):
                    self._handle(line)

    def clear(self) -> None:
        """Calls `remove` for every object, as when the watch is given up."""
        for uid, version in list(self._versions.items()):
            self._drop(uid, version)

    def _renew_if_still_at(self, position: int) -> None:
        if self._position == position and self._stream is not None:
            self._stream.cancel()

    async def _follow(self) -> NoReturn:
        failures, backoff = 0, Backoff(first=0.05)
        while True:
            try:
                if self._must_list:
                    await self.load()
                # After a failure, a short watch proves sooner that all is well again.
                await self._stream_until_renewed(1 if failures else self.timing.period)
                failures = 0
                backoff.reset()
            except KubeError as error:
                self._must_list |= _needs_list(error)
                if self.error is None or failures % 10 == 0:
                    log.warning("Watching %s again: %s", self._kind.plural, error)
                self.error = error
                await asyncio.sleep(backoff.next() * random.uniform(0.5, 1))
                failures += 1

    async def _stream_until_renewed(self, period: int) -> None:
        stream = self._stream = asyncio.create_task(self._read_stream(period))
        try:
            await asyncio.wait([stream])
        finally:
            stream.cancel()
        if stream.cancelled():
            raise Unreachable("a live read showed changes that the watch had not")
        stream.result()

    async def _read_stream(self, period: int) -> None:
        params = selector_params(self._labels, self._fields) | {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": str(self._position),
            "timeoutSeconds": str(period),
        }
        path, started = self._kind.path(self._namespace), self._clock.monotonic()
        async with aclosing(self._api.transport.lines(path, params, period + self.timing.slack)) as batches:
            async for batch in batches:
                for line in batch:
                    self._handle(line)
                self._alive, self.error = self._clock.monotonic(), None
                await asyncio.sleep(0)  # a backlog must not starve the requests that are being served
        if self._clock.monotonic() - started < period / 2:
            raise Unreachable("the API server ended the watch early")
        self._alive, self.error = self._clock.monotonic(), None
        if not self._reads:
            self._removed = {uid: at for uid, at in self._removed.items() if at > self._position}

    def _handle(self, line: bytes) -> None:
        try:
            event = self._read_event(line)
            if event.type == "ERROR":
                status = bytes(_decode_event(line).object)
                raise error_from_reply(0, status, f"the watch of {self._kind.plural}")
            uid, version, name = _identify(event.object)
        except msgspec.DecodeError as error:
            # Nobody knows what that event said, and asking for it again would give the same bytes.
            raise Gone(410, "Unreadable", f"an event could not be read: {error}") from error
        if event.type == "DELETED":
            self._drop(uid, version)
        elif event.type != "BOOKMARK":
            self._offer(uid, version, name, event.object)
        self._position = version

    def _read_event(self, line: bytes) -> _Event[Any]:
        try:
            return self._events.decode(line)
        except (msgspec.DecodeError, UnicodeError):
            return _decode_event(line)

    async def _relist_now_and_then(self) -> NoReturn:
        while True:
            await asyncio.sleep(self.timing.relist * random.uniform(0.9, 1.1))
            try:
                await self._list(self._namespace, self._fields, lambda: self._versions)
            except KubeError as error:
                log.warning("Cannot list %s: %s", self._kind.plural, error)

    async def _list(self, namespace: str | None, fields: Selector, expected: _Uids) -> tuple[int, bool]:
        """Lists objects, and calls `put` and `remove`. Returns the resourceVersion, and if any changed."""
        seen = dict.fromkeys(expected(), False)  # with the strings that we have, so that no copies are kept
        version, changed, position = 0, False, self._position
        self._reads += 1
        # In a later list few objects have changed, and the others need not be decoded.
        item_type = msgspec.Raw if self.synced else self._read_as
        pages = self._api.decoded_pages(self._kind, item_type, namespace, labels=self._labels, fields=fields)
        try:
            async for page in pages:
                version = int(page.metadata.version or 0)
                if version < position:
                    self._start_over(version)
                    position = 0
                for count, item in enumerate(page.items or (), 1):
                    if count % _AT_A_STRETCH == 0:
                        await asyncio.sleep(0)
                    try:
                        uid, its_version, name = _identify(item)
                    except msgspec.DecodeError as error:
                        self._skip("an object", error)
                        continue
                    seen[uid] = True
                    changed |= self._offer(uid, its_version, name, item)
                await asyncio.sleep(0)
            for uid in [uid for uid in expected() if not seen.get(uid)]:
                changed |= self._drop(uid, version)
        finally:
            self._reads -= 1
            await pages.aclose()
        return version, changed

    def _start_over(self, version: int) -> None:
        """Forgets all resourceVersions and forces a new list, as they went backwards in an etcd restore."""
        log.warning("The version of %s fell from %d to %d", self._kind.plural, self._position, version)
        self._versions = dict.fromkeys(self._versions, 0)
        self._removed.clear()
        self._position, self._must_list = version, True
        if self._stream is not None:
            self._stream.cancel()

    def _offer(self, uid: str, version: int, name: str, item: T | msgspec.Raw) -> bool:
        if version <= (self._versions.get(uid) or self._removed.get(uid, 0)):
            return False
        self._versions[uid] = version
        try:
            self._put(self._decode(item) if isinstance(item, msgspec.Raw) else item)
        except Exception as error:  # one odd object must not blind us to all the others
            self._skip(name, error)
        return True

    def _drop(self, uid: str, version: int) -> bool:
        known = self._versions.get(uid)
        if known is not None and known > version:
            return False
        self._removed[uid] = max(version, self._removed.get(uid, 0))
        if known is None:
            return False
        del self._versions[uid]
        try:
            self._remove(uid)
        except Exception as error:
            self._skip(uid, error)
        return True

    def _skip(self, name: str, error: Exception) -> None:
        self.skipped += 1
        log.error("Skipped %s among the %s: %r", name, self._kind.plural, error)


def _identify(item: WireResource | msgspec.Raw) -> tuple[str, int, str]:
    """Returns an object's UID, resourceVersion and name. Raises DecodeError if it has no version."""
    if isinstance(item, msgspec.Raw):
        head = _decode_head(item).metadata
        return head.uid, head.version, head.name
    meta = item.metadata
    if not (version := version_number(meta.resource_version)) and meta.resource_version != "0":
        raise msgspec.DecodeError(f"{meta.name!r} has the resourceVersion {meta.resource_version!r}")
    return meta.uid, version, meta.name


def _needs_list(error: KubeError) -> bool:
    causes = error.causes if isinstance(error, ApiError) else ()
    return isinstance(error, Gone) or any(cause.reason == "ResourceVersionTooLarge" for cause in causes)
