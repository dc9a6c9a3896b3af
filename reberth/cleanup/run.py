"""A whole cleanup: keep the controller out, then remove leftovers until a fresh look finds none."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial

from reberth.cleanup.by_hand import ByHand
from reberth.cleanup.leftovers import Leftover, NotYet, find_leftovers
from reberth.cleanup.takeover import as_leader, check_namespace, stop_controller
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each

_PAUSE = 3.0
"""Longer than the webhook's timeout, so that the next look sees a pod that was being gated at the last."""

CleanupStep = tuple[str, str, str]
"""A kind, a name and what is done to that object."""


@dataclass
class CleanupReport:
    done: list[CleanupStep] = field(default_factory=list)
    left: dict[CleanupStep, str] = field(default_factory=dict)
    """The steps that could not be done, each with the reason."""


async def preview(api: Api, namespace: str) -> CleanupReport:
    await check_namespace(api, namespace)
    steps = [_step(found) for stage in await find_leftovers(api, namespace) for found in stage]
    return CleanupReport(steps)


async def clean_up(api: Api, namespace: str, *, stop: bool, timeout: float) -> CleanupReport:
    await check_namespace(api, namespace)
    cancelled = await stop_controller(api, namespace) if stop else []
    report = CleanupReport([(kind, name, "cancel") for kind, name in cancelled])
    by_hand: dict[CleanupStep, str] = {}
    await as_leader(api, namespace, partial(_sweep, namespace, timeout, report, by_hand), stopping=stop)
    report.left |= by_hand
    return report


async def _sweep(
    namespace: str, timeout: float, report: CleanupReport, by_hand: dict[CleanupStep, str], api: Api
) -> None:
    async def remove(found: Leftover) -> None:
        try:
            await found.remove()
        except ByHand as rest:
            by_hand[_step(found)] = str(rest)
        except (ApiError, NotYet, ValueError) as error:  # one object must not hold up the others
            report.left[_step(found)] = str(error)
        else:
            if _step(found) not in report.done:
                report.done.append(_step(found))

    deadline = time.monotonic() + timeout
    stages = await find_leftovers(api, namespace)
    while any(stages):
        for stage in stages:
            await each(stage, remove)
        await asyncio.sleep(_PAUSE)
        stages = await find_leftovers(api, namespace)
        steps = [_step(found) for stage in stages for found in stage]
        report.left = {step: report.left.get(step, "it is still there") for step in steps}
        if time.monotonic() > deadline:
            return


def _step(found: Leftover) -> CleanupStep:
    return found.kind, found.name, found.action
