"""Leader election on a Lease, in which a leader stops before anyone else can start.

No clock is compared with another machine's. A follower waits a whole `duration` from when it saw the
Lease change. The leader gives up two thirds of that after it *sent* its last successful renewal.
"""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, NoReturn

from reberth.api.kinds import LEASE
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import Conflict, KubeError

log = logging.getLogger(__name__)


class Leader:
    """Competes for one Lease. `identity` must be unique, and `api` free to write while not leading."""

    def __init__(self, api: Api, namespace: str, name: str, identity: str, *, duration: float = 15.0) -> None:
        if not identity:
            raise ValueError(f"Lease {namespace}/{name} needs an identity, such as the pod's name")
        if not 0 < duration < math.inf:
            raise ValueError(f"Lease {namespace}/{name} needs a duration above 0 s, not {duration}")
        self._api, self._namespace, self._name, self._identity = api, namespace, name, identity
        self._duration = duration
        self._deadline = duration * 2 / 3
        self._call_timeout = duration / 3  # leaves time for a second try after a call that hangs
        self._renew_period = duration * 2 / 15
        self._poll_period = duration / 15
        self._leading_until = -math.inf
        self._seen: Json | None = None
        self._holder = ""
        self._holder_duration = duration
        self._changed_at = -math.inf

    @property
    def leading(self) -> bool:
        """True while this replica leads. It reads only the clock, so it is right at once after a freeze."""
        return time.monotonic() < self._leading_until

    async def run(self, work: Callable[[], Awaitable[object]]) -> NoReturn:
        """Runs `work` during each term as leader, until it fails or this is cancelled.

        Work that returns is started again. What it raises once the term is over is only logged: its
        writes are being refused by then.
        """
        try:
            while True:
                if await self._acquire(renewing=False):
                    log.info("Leading as %s", self._identity)
                    await self._lead(work)
                    log.warning("No longer leading as %s", self._identity)
                await asyncio.sleep(self._poll_period * random.uniform(0.8, 1))
        finally:
            await self._release()

    async def _lead(self, work: Callable[[], Awaitable[object]]) -> None:
        async def term() -> None:
            try:
                await work()
            except Exception:
                if self.leading:
                    raise
                log.warning("The leader's work failed after its term was over", exc_info=True)

        working, renewing = asyncio.create_task(term()), asyncio.create_task(self._renew_until_lost())
        try:
            await asyncio.wait([working, renewing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            try:
                await _stop(working)  # renewals go on meanwhile, so that it can finish in peace
            finally:
                self._leading_until = -math.inf
                await _stop(renewing)
        for task in (working, renewing):
            if not task.cancelled():
                task.result()

    async def _renew_until_lost(self) -> None:
        try:
            while self.leading:
                async with asyncio.timeout(self._leading_until - time.monotonic()):
                    await asyncio.sleep(self._renew_period)
                    await self._acquire(renewing=True)
        except TimeoutError:
            log.warning("Could not renew the Lease %s within %.3g s", self._name, self._deadline)
        finally:
            self._leading_until = -math.inf

    async def _acquire(self, *, renewing: bool) -> bool:
        """Tries once to take or renew the Lease, and returns whether this replica leads."""
        try:
            async with asyncio.timeout(self._call_timeout):
                lease = await self._api.find(LEASE, self._name, self._namespace)
                self._observe(lease)
                if self._holder != self._identity:
                    self._leading_until = -math.inf
                    expired = time.monotonic() > self._changed_at + self._holder_duration
                    if renewing or (self._holder and not expired):
                        return False
                sent = time.monotonic()
                self._observe(await self._write(lease))
        except Conflict:
            return False
        except (KubeError, TimeoutError) as error:
            cause = str(error) or f"no answer within {self._call_timeout:.3g} s"
            log.warning("Cannot claim the Lease %s/%s: %s", self._namespace, self._name, cause)
            return False
        if self.leading or not renewing:  # a term that has lapsed stays over, so that work starts afresh
            self._leading_until = sent + self._deadline
        return self.leading

    def _observe(self, lease: Json | None) -> None:
        spec = None if lease is None else lease.get("spec", {})
        if spec != self._seen:
            self._seen, self._changed_at = spec, time.monotonic()
        if spec is not None:  # deleting a Lease does not stop its holder, so the last one still counts
            self._holder = spec.get("holderIdentity", "")
            self._holder_duration = spec.get("leaseDurationSeconds", self._duration)

    async def _write(self, lease: Json | None) -> Json:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        old = lease.get("spec", {}) if lease else {}
        spec = old | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._duration),
            "renewTime": now,
        }
        if old.get("holderIdentity") != self._identity:
            spec |= {"acquireTime": now, "leaseTransitions": old.get("leaseTransitions", -1) + 1}
        if lease is None:
            body = {"metadata": {"name": self._name}, "spec": spec}
            return await self._api.create(LEASE, body, self._namespace)
        return await self._api.replace(LEASE, lease | {"spec": spec})

    async def _release(self) -> None:
        def vacate(lease: Json) -> Json | None:
            ours = lease.get("spec", {}).get("holderIdentity") == self._identity
            return {"spec": {"holderIdentity": None}} if ours else None

        try:
            async with asyncio.timeout(self._call_timeout):
                await edit(self._api, LEASE, self._name, self._namespace, vacate)
        except (KubeError, TimeoutError) as error:
            log.warning("Left the Lease %s to expire: %s", self._name, str(error) or "no answer")


async def _stop(task: asyncio.Task[Any]) -> None:
    """Cancels a task and waits for its end, even if the caller is cancelled meanwhile."""
    task.cancel()
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
