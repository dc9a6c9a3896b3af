"""Previews a rollout, or starts it: selects its nodes, once, and keeps two rollouts from having the same."""

import asyncio
from collections.abc import Collection

from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.moves import Blocker
from reberth.api.node_rollout import (
    IN_MAINTENANCE,
    MOST_NODES,
    NodeProgress,
    RolloutNode,
    RolloutPhase,
    RolloutReason,
    RolloutStatus,
)
from reberth.api.reasons import Reason
from reberth.model.objects import dig
from reberth.model.wording import counted
from reberth.planner.eligibility.sources import NO_NODE_MATCHES, nodes_matching
from reberth.planner.rollout.status import record_preview
from reberth_controller.controllers.node_rollout.planning import plan
from reberth_controller.controllers.node_rollout.rollout import WITHOUT_NEWS, Rollout

_UNDER_WAY = (RolloutPhase.RUNNING, RolloutPhase.WAITING, RolloutPhase.PAUSED)
_THROUGH = (NodeProgress.DONE, NodeProgress.SKIPPED)


async def preview(rollout: Rollout) -> None:
    """Puts a plan in the status, once for each generation of the spec."""
    status = rollout.status
    if status.phase == RolloutPhase.PREVIEWED and not rollout.is_edited:
        return
    _forget_preview(status)
    nodes, refusal = await _select(rollout)
    if refusal:
        status.blockers, status.message = [refusal], str(refusal)
    else:
        record_preview(status, await plan(rollout, nodes))
    rollout.set_phase(RolloutPhase.PREVIEWED, "DryRun", status.message or "")


async def begin(rollout: Rollout, claiming: asyncio.Lock) -> float | None:
    """Stores the rollout's nodes, unless it is refused or has to wait. Returns when to look again."""
    status, ledger = rollout.status, rollout.context.ledger
    _forget_preview(status)
    async with claiming:
        nodes, refusal = await _select(rollout)
        if found := refusal or await other_rollout(rollout, nodes):
            status.blockers = [found]
            rollout.set_phase(
                RolloutPhase.REFUSED if refusal else RolloutPhase.WAITING, found.reason, str(found)
            )
            return None if refusal else WITHOUT_NEWS
        await rollout.writer.set_finalizer(True)
        if not rollout.cancelled:
            selected = (slot.node for name in nodes if (slot := ledger.slots.get(name)))
            status.nodes = [
                RolloutNode(name=n.name, uid=n.uid, gpus=ledger.gpus(n.allocatable)) for n in selected
            ]
            status.started_at, status.retries = rollout.now(), rollout.spec.retries
            rollout.set_phase(RolloutPhase.RUNNING, "InProgress", f"Planning {counted(len(nodes), 'node')}")
            await rollout.store()
    return 0


def _forget_preview(status: RolloutStatus) -> None:
    status.steps, status.workloads, status.blockers, status.warnings = [], [], [], []
    status.pods = status.restarts = status.drain_loop_restarts = status.optimal = None


async def _select(rollout: Rollout) -> tuple[list[str], Blocker | None]:
    """Returns the nodes that the selector matches now, and a blocker if no rollout can have those."""
    await rollout.context.cache.confirm_nodes()
    nodes = nodes_matching(rollout.context.ledger, rollout.spec.node_selector)
    if len(nodes) > MOST_NODES:
        message = (
            f"It selects {len(nodes):,} nodes; one rollout takes up to {MOST_NODES:,}. Narrow nodeSelector."
        )
        return nodes, Blocker(reason=Reason.TOO_MANY_NODES, message=message)
    return nodes, None if nodes else Blocker(reason=Reason.NODE_NOT_FOUND, message=NO_NODE_MATCHES)


async def other_rollout(rollout: Rollout, nodes: Collection[str]) -> Blocker | None:
    """Returns a blocker if another rollout is still at work on one of these nodes, or is yet to be."""
    wanted = set(nodes)
    for other in await rollout.context.api.list(NODE_ROLLOUT):
        is_under_way = dig(other, "status", "phase") in _UNDER_WAY
        for entry in (
            dig(other, "status", "nodes", default=()) if other["metadata"]["uid"] != rollout.uid else ()
        ):
            state = entry.get("state")
            if entry["name"] in wanted and (
                state in IN_MAINTENANCE or (is_under_way and state not in _THROUGH)
            ):
                name = other["metadata"]["name"]
                message = f"NodeRollout {name} has yet to service {entry['name']}. Let it end, or delete it."
                return Blocker(reason=RolloutReason.OTHER_ROLLOUT, message=message)
    return None
