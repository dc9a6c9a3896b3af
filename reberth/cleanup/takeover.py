"""Makes sure that no controller works while its leftovers are removed, by holding the controller's Lease."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from reberth.api import names
from reberth.api.kinds import DEPLOYMENT, LEASE, NAMESPACE, WEBHOOK_CONFIGURATION
from reberth.cleanup.leftovers import pause_policies, title, under_way
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.lease import Leader
from reberth.model.objects import dig

T = TypeVar("T")

_WIND_DOWN = 30.0
"""Seconds for a controller to end cancelled drains. It gives evicted pods 15 s to take their room."""
_STOPPING = 45.0
"""Seconds for its pods to end: their grace period, and some more."""
_PAUSE = 600.0
"""Seconds for which policies create nothing: far longer than it takes to stop the controller."""
_TICK = 0.5


class ControllerRunning(KubeError):
    """A controller is at work, or may be."""


async def check_namespace(api: Api, namespace: str) -> None:
    """Raises if Reberth is installed in another namespace, where its Lease would not keep it out."""
    configuration = await api.find(WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
    for entry in dig(configuration, "webhooks", default=[]):
        home = dig(entry, "namespaceSelector", "matchLabels", "kubernetes.io/metadata.name")
        if home not in (None, namespace):
            raise ControllerRunning(
                f"Reberth is installed in {home}, not in {namespace}. Pass --namespace {home}."
            )


async def stop_controller(api: Api, namespace: str) -> list[tuple[str, str]]:
    """Cancels what is under way, lets the controller wind that down, then stops it."""
    cancelled: dict[str, tuple[str, str]] = {}  # by UID
    deadline, paused_until = time.monotonic() + _WIND_DOWN, time.time() + _PAUSE
    while True:  # a policy may have been creating a Defrag or JobTransfer just as it was paused
        await pause_policies(api, paused_until)
        running = [(kind, body["metadata"]) for kind, body in await under_way(api)]
        for kind, meta in running:
            if meta["uid"] not in cancelled:
                await api.delete(kind, meta["name"], meta.get("namespace"), uid=meta["uid"])
                cancelled[meta["uid"]] = kind.kind, title(meta)
        if not running or time.monotonic() > deadline or not await _holder(api, namespace):
            break
        await asyncio.sleep(_TICK)
    with suppress(NotFound):
        none = {"spec": {"replicas": 0}}
        await api.patch(DEPLOYMENT, names.CONTROLLER_DEPLOYMENT, none, namespace, subresource="scale")
    return list(cancelled.values())


async def as_leader(api: Api, namespace: str, work: Callable[[Api], Awaitable[T]], *, stopping: bool) -> T:
    """Runs `work` with an Api that writes only while the Lease is ours."""
    home = await api.find(NAMESPACE, namespace)
    lease = await api.find(LEASE, names.CONTROLLER_LEASE, namespace)
    if lease is None and dig(home, "status", "phase") != "Active":
        return await work(api)  # no Lease can be made there, by a controller either

    leader = Leader(api, namespace, names.CONTROLLER_LEASE, f"cleanup-{secrets.token_hex(4)}")
    guarded = Api(api.transport)
    guarded.may_write = lambda: leader.leading
    result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    led = asyncio.Event()

    async def term() -> None:
        led.set()
        result.set_result(await work(guarded))
        await asyncio.Future()

    patience = dig(lease, "spec", "leaseDurationSeconds", default=0) + 5 + _STOPPING * stopping
    campaign = asyncio.create_task(leader.run(term))
    ends: list[asyncio.Future[Any]] = [campaign, result]
    try:
        while not result.done():
            led.clear()
            await asyncio.wait(ends, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if campaign.done():
                campaign.result()
            if not (result.done() or led.is_set() or leader.leading):
                raise ControllerRunning(_why_not(await _holder(api, namespace), namespace, stopping))
        return result.result()
    finally:
        campaign.cancel()
        await asyncio.wait([campaign])


async def _holder(api: Api, namespace: str) -> str | None:
    lease = await api.find(LEASE, names.CONTROLLER_LEASE, namespace)
    holder: str | None = dig(lease, "spec", "holderIdentity")
    return holder


def _why_not(holder: str | None, namespace: str, stopping: bool) -> str:
    lease = f"the Lease {namespace}/{names.CONTROLLER_LEASE}"
    if not holder:
        return f"Could not take {lease}. Check that you may create and update it."
    way_out = "Stop it, and whatever starts it again" if stopping else "To uninstall, pass --stop-controller"
    return f"The controller {holder} still holds {lease}, and removes its own leftovers. {way_out}."
