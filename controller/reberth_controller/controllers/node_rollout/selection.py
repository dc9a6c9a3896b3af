"""Selects a rollout's nodes, once, and keeps two rollouts from having the same."""

from collections.abc import Collection

from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.moves import Blocker
from reberth.api.node_rollout import MOST_NODES, NodeProgress, RolloutPhase, RolloutReason
from reberth.api.reasons import Reason
from reberth.model.objects import dig
from reberth.planner.eligibility.sources import NO_NODE_MATCHES, nodes_matching
from reberth_controller.controllers.node_rollout.rollout import Rollout

_UNDER_WAY = (RolloutPhase.RUNNING, RolloutPhase.WAITING, RolloutPhase.PAUSED)
_THROUGH = (NodeProgress.DONE, NodeProgress.SKIPPED)
_CLOSED = (NodeProgress.MAINTENANCE, NodeProgress.VERIFYING)


async def select(rollout: Rollout) -> tuple[list[str], Blocker | None]:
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
            if entry["name"] in wanted and (state in _CLOSED or (is_under_way and state not in _THROUGH)):
                name = other["metadata"]["name"]
                message = f"NodeRollout {name} has yet to service {entry['name']}. Let it end, or delete it."
                return Blocker(reason=RolloutReason.OTHER_ROLLOUT, message=message)
    return None
