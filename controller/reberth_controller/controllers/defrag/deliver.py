"""Gives the freed room to the pod that it was made for. Until then the node's fence has kept it."""

from functools import partial

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.kube.gather import gather
from reberth.model.pod import PodInfo
from reberth.planner.result import blocker
from reberth_controller.mover.gates import let_through, nominate
from reberth_controller.mover.handover.handover import BIND_TIMEOUT, objection
from reberth_controller.mover.preflight import denial
from reberth_controller.mover.record import Record, Setback
from reberth_controller.runtime.context import Context


async def denied(context: Context, pod: PodInfo) -> Blocker | None:
    """Whether the pod may be let through a fence. Without that, the moves would be for nothing."""
    if (why := await denial(partial(let_through, context.api, pod, "dry-run", dry_run=True))) is None:
        return None
    message = f"cannot be given room: the toleration that it needs was denied: {why}. Allow that for Reberth."
    return blocker(pod, Reason.DENIED, message)


async def deliver(context: Context, record: Record, pod: PodInfo) -> Setback | None:
    status, ledger = record.status, context.ledger
    node = status.nodes[0].name
    status.message = f"Handing {node} to {pod.key}"
    await record.flush()
    objects = await gather(context.api, [pod])
    async with context.fences.around([node]) as token:
        await context.cache.confirm([node])
        if pod.uid not in ledger.waiting:
            return None if pod.uid in ledger.pods else Setback(f"{pod.key} is gone")
        snapshot = context.snapshot(objects)
        snapshot.remove(pod.uid)
        if why := objection(snapshot, pod, node):
            return Setback(f"{pod.key} cannot go to {node} after all: it {why}")
        await context.settle()
        await nominate(context.api, pod, node)
        await let_through(context.api, pod, token)  # a change to its spec makes its scheduler try again
        await context.cache.until(lambda: pod.uid not in ledger.waiting or record.cancelled, 2 * BIND_TIMEOUT)
        now = await context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)
    if now is None:
        return Setback(f"{pod.key} is gone")
    if now.node is None and not record.cancelled:
        cause = (
            f"has the scheduling gate {now.gates[0]}" if now.gates else f"was not bound by {pod.scheduler}"
        )
        message = f"{cause}, though {node} was kept for it for {2 * BIND_TIMEOUT:g} s. See its Events."
        record.stop(
            Blocker(namespace=pod.namespace, pod=pod.name, reason=Reason.NOT_SCHEDULED, message=message)
        )
    return None
