"""Hands the room that a Defrag has freed, and kept fenced, to the pending pod that it was made for."""

from collections.abc import Callable
from functools import partial

from reberth.actions.fence import let_through
from reberth.actions.gate import nominate
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.kube.client.api import Api
from reberth.kube.gather import gather
from reberth.model.pod import PodInfo
from reberth.planner.result import blocker
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.handover.handover import BIND_TIMEOUT, why_not_there
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.preflight import denial

KEPT_FOR = 2 * BIND_TIMEOUT


async def toleration_denied(api: Api, pod: PodInfo) -> Blocker | None:
    """Returns a blocker if a dry run of giving the pod a fence's toleration is denied: no move would help."""
    if (why := await denial(partial(let_through, api, pod, ["dry-run"], dry_run=True))) is None:
        return None
    message = f"cannot be given room: the toleration that it needs was denied: {why}. Allow that for Reberth."
    return blocker(pod, Reason.DENIED, message)


async def deliver(
    coordinator: Coordinator, operation: Operation, pod: PodInfo, stop_if_due: Callable[[], None]
) -> Setback | None:
    context, status, ledger = coordinator.context, operation.status, coordinator.context.ledger
    node = status.nodes[0].name
    status.message = f"Handing {node} to {pod.key}"
    await operation.flush()
    objects = await gather(context.api, [pod], gang_kinds=context.settings.gang_kinds)
    async with coordinator.fences.around([node], [pod]) as fence:
        await context.cache.confirm([node])
        if pod.uid not in ledger.waiting:
            return None if pod.uid in ledger.pods else Setback(f"{pod.key} is gone")
        snapshot = coordinator.snapshot(objects)
        snapshot.remove(pod.uid)
        if why := why_not_there(snapshot, pod, node):
            return Setback(f"{pod.key} cannot go to {node} after all: it {why}")
        await coordinator.fences.wait_for_effect(fence, operation)
        await nominate(context.api, pod, node)
        await let_through(context.api, pod, fence.tokens)  # the change makes its scheduler try again
        await context.cache.until(lambda: pod.uid not in ledger.waiting or operation.cancelled, KEPT_FOR)
        now = await context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)
    stop_if_due()
    if now is None:
        return Setback(f"{pod.key} is gone")
    if now.node is None and not operation.cancelled:
        cause = (
            f"has the scheduling gate {now.gates[0]}" if now.gates else f"was not bound by {pod.scheduler}"
        )
        message = f"{cause}, though {node} was kept for it for {KEPT_FOR:g} s. See its Events."
        operation.stop_for(blocker(pod, Reason.NOT_SCHEDULED, message))
    return None
