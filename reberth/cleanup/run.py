"""Runs a cleanup: takes the controller's Lease, then removes leftovers until a fresh look finds none."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from reberth.api import names
from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import (
    DEPLOYMENT,
    LEASE,
    NAMESPACE,
    VALIDATING_WEBHOOK_CONFIGURATION,
    WEBHOOK_CONFIGURATION,
)
from reberth.cleanup import leftovers
from reberth.cleanup.gangs import stopped_gangs
from reberth.cleanup.leftovers import CleanupStep, Leftover, NotYet, find_leftovers
from reberth.cleanup.transfers import ByHand
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError, KubeError, NotFound
from reberth.kube.client.parallel import each
from reberth.kube.lease import Leader
from reberth.model.objects import dig

_BETWEEN_LOOKS = 3.0
"""Seconds. Longer than the webhook's timeout, so that the next look sees a pod that was being gated."""
_WIND_DOWN = 30.0
"""Seconds for a controller to end cancelled drains. It gives evicted pods 15 s to take their room."""
_STOPPING = 45.0
"""Seconds for its pods to end: their grace period, and some more."""
_PAUSE = 600.0
"""Seconds for which policies create nothing: far longer than it takes to stop the controller."""
_TICK = 0.5


@dataclass
class CleanupReport:
    done: list[CleanupStep] = field(default_factory=list)
    left: dict[CleanupStep, str] = field(default_factory=dict)
    """The steps that could not be done, each with the reason."""


async def preview(api: Api, namespace: str, described: Sequence[DescribedKind]) -> CleanupReport:
    await _check_namespace(api, namespace)
    stages = await find_leftovers(api, namespace, described)
    return CleanupReport([found.step for stage in stages for found in stage])


async def clean_up(
    api: Api, namespace: str, described: Sequence[DescribedKind], *, stop: bool, timeout: float
) -> CleanupReport:
    await _check_namespace(api, namespace)
    cancelled = await _stop_controller(api, namespace) if stop else []
    report = CleanupReport([(kind, name, "cancel") for kind, name in cancelled])
    by_hand: dict[CleanupStep, str] = {}
    sweep = partial(_sweep, namespace, described, timeout, report, by_hand)
    await _as_leader(api, namespace, sweep, stopping=stop)
    report.left |= by_hand
    return report


async def _sweep(
    namespace: str,
    described: Sequence[DescribedKind],
    timeout: float,
    report: CleanupReport,
    by_hand: dict[CleanupStep, str],
    api: Api,
) -> None:
    async def remove(found: Leftover) -> None:
        try:
            await found.remove()
        except ByHand as rest:
            by_hand[found.step] = str(rest)
        except (ApiError, NotYet, ValueError) as error:  # one object must not hold up the others
            report.left[found.step] = str(error)
        else:
            if found.step not in report.done:
                report.done.append(found.step)

    deadline = time.monotonic() + timeout
    stages = await find_leftovers(api, namespace, described)
    while any(stages):
        for stage in stages:
            await each(stage, remove)
        await asyncio.sleep(_BETWEEN_LOOKS)
        stages = await find_leftovers(api, namespace, described)
        steps = [found.step for stage in stages for found in stage]
        report.left = {step: report.left.get(step, "it is still there") for step in steps}
        if time.monotonic() > deadline:
            return


class ControllerRunning(KubeError):
    """Raised when cleanup cannot go ahead because a controller is running, or may be."""


async def _check_namespace(api: Api, namespace: str) -> None:
    """Raises if Reberth is installed in another namespace, since cleanup would then take the wrong Lease."""
    configuration = await api.find(WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
    for entry in dig(configuration, "webhooks", default=[]):
        home = dig(entry, "namespaceSelector", "matchLabels", "kubernetes.io/metadata.name")
        if home not in (None, namespace):
            raise ControllerRunning(
                f"Reberth is installed in {home}, not in {namespace}. Pass --namespace {home}."
            )


async def _stop_controller(api: Api, namespace: str) -> list[tuple[str, str]]:
    """Pauses policies, cancels all that is under way, and then scales the controller to zero.

    It first waits a while for them to end. Returns the kind and name of each that it cancelled.
    """
    cancelled: dict[str, tuple[str, str]] = {}  # by UID
    deadline, paused_until = time.monotonic() + _WIND_DOWN, time.time() + _PAUSE
    # Or a tool that is retrying its evictions would have a new drain created for each that is cancelled.
    await api.delete(VALIDATING_WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
    while True:  # a policy may have been creating a Defrag or JobTransfer just as it was paused
        await leftovers.pause_policies(api, paused_until)
        under_way = await leftovers.under_way(api)
        running = [(kind, body["metadata"]) for kind, body in under_way]
        # A gang that is stopped has its full grace period, and is then brought back.
        graces = (stopped.gang.grace_seconds for _, body in under_way for stopped in stopped_gangs(body))
        overtime = max((grace + _WIND_DOWN for grace in graces), default=0)
        for kind, meta in running:
            if meta["uid"] not in cancelled:
                await api.delete(kind, meta["name"], meta.get("namespace"), uid=meta["uid"])
                cancelled[meta["uid"]] = kind.kind, leftovers.title(meta)
        if not running or time.monotonic() > deadline + overtime or not await _holder(api, namespace):
            break
        await asyncio.sleep(_TICK)
    with suppress(NotFound):
        none = {"spec": {"replicas": 0}}
        await api.patch(DEPLOYMENT, names.CONTROLLER_DEPLOYMENT, none, namespace, subresource="scale")
    return list(cancelled.values())


async def _as_leader(
    api: Api, namespace: str, work: Callable[[Api], Awaitable[None]], *, stopping: bool
) -> None:
    """Takes the controller's Lease, and runs `work` with an Api that writes only while that is held."""
    home = await api.find(NAMESPACE, namespace)
    lease = await api.find(LEASE, names.CONTROLLER_LEASE, namespace)
    if lease is None and dig(home, "status", "phase") != "Active":
        return await work(api)  # no Lease can be made there, by a controller either

    leader = Leader(api, namespace, names.CONTROLLER_LEASE, f"cleanup-{secrets.token_hex(4)}")
    guarded = Api(api.transport)
    guarded.may_write = lambda: leader.leading
    finished: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    led = asyncio.Event()

    async def term() -> None:
        led.set()
        await work(guarded)
        finished.set_result(None)
        await asyncio.Future()

    timeout = dig(lease, "spec", "leaseDurationSeconds", default=0) + 5 + _STOPPING * stopping
    campaign = asyncio.create_task(leader.run(term))
    ends: list[asyncio.Future[Any]] = [campaign, finished]
    try:
        while not finished.done():
            led.clear()
            await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if campaign.done():
                campaign.result()
            if not (finished.done() or led.is_set() or leader.leading):
                raise ControllerRunning(_why_not(await _holder(api, namespace), namespace, stopping))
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
