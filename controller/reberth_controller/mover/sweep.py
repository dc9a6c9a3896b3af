"""No gate, fence or hold outlives its run: this lifts and deletes what nothing needs, crashes included."""

import asyncio
import time
from contextlib import suppress
from typing import NoReturn

from reberth.api import names
from reberth.cleanup.writes import ungate, unmark
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.errors import KubeError
from reberth.kube.client.parallel import each
from reberth.kube.retry import Backoff
from reberth.model.pod import PodInfo
from reberth_controller.mover.holds.pods import release
from reberth_controller.mover.replacement.matching import belongs_to, unwanted
from reberth_controller.mover.surge.orphans import give_back, sweep_strays
from reberth_controller.runtime.context import Context

_GATED_TICK, _SWEEP_INTERVAL = 0.1, 2.0


async def keep_gates(context: Context) -> NoReturn:
    """The webhook gates every new pod of a workload. Those that replace nothing are let go at once."""
    gated = {pod.uid for pod in context.ledger.waiting.values() if names.GATE in pod.gates}
    arrived = asyncio.Event()

    def notice(_: Entry, new: Entry) -> None:
        if isinstance(new, PodInfo) and names.GATE in new.gates and new.uid not in gated:
            gated.add(new.uid)
            arrived.set()

    async def let_go(pod: PodInfo) -> None:
        # A fresh list can show a replacement before it shows the eviction.
        await context.cache.confirm(
            m.source_node for m in context.moves() if m.pending and belongs_to(m, pod)
        )
        # If a surge was given up, its replacement is to be deleted, not let go.
        await give_back(context, list(context.ledger.pods_in(pod.namespace).values()))
        if unwanted(context, [pod]):
            await ungate(context.api, pod)
            await context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)

    unsubscribe, backoff = context.cache.subscribe(notice), Backoff()
    try:
        while True:
            arrived.clear()
            pods = [p for uid in gated if (p := context.ledger.waiting.get(uid)) and names.GATE in p.gates]
            gated.intersection_update(pod.uid for pod in pods)
            try:
                await each(unwanted(context, pods), let_go)
                backoff.reset()
            except KubeError as error:
                await backoff.wait("gates", error)
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATED_TICK if gated else None):
                    await arrived.wait()
    finally:
        unsubscribe()


async def sweep(context: Context) -> NoReturn:
    backoff = Backoff()
    while True:
        began = time.monotonic()
        try:
            await _sweep_once(context)
            backoff.reset()
        except KubeError as error:
            await backoff.wait("leftovers", error)
        await asyncio.sleep(max(_SWEEP_INTERVAL, time.monotonic() - began))


async def _sweep_once(context: Context) -> None:
    running = context.records
    await release(context, [h for h in context.all_holds() if h.labels[names.HOLD_LABEL] not in running])
    nodes = [slot.node for slot in context.ledger.slots.values()]
    fenced = [node.name for node in nodes if any(taint.key == names.FENCE for taint in node.taints)]
    await each(fenced, context.fences.lift_if_idle)
    marked = [(node.name, uid) for node in nodes if (uid := node.labels.get(names.DRAINING_LABEL))]
    # Nothing says any more why the node was being drained, and it may be broken: its cordon stays.
    await each(
        [(name, uid) for name, uid in marked if uid not in running],
        lambda mark: unmark(context.api, *mark, uncordon=False),
    )
    await sweep_strays(context)
