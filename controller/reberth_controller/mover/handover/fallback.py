"""Gives a node that was to be emptied back to a gang's member that has lost its room, and finds no other.

The operation would fail after its timeout and open that node anyway, but to any pod, and the rest of the gang
would idle until then.
"""

from reberth.actions.cordon import is_cordoned_only_by, release_node
from reberth.api.kinds import NODE
from reberth.api.moves import Move
from reberth.api.nodedrain import Cordon, NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.placement.rules.node_unschedulable import past_cordon
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation

_TAINT_GOES_WITHIN = 15.0


class Fallback:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation

    async def send_back(self, move: Move, pod: PodInfo, objects: Objects, cause: str) -> bool:
        """Stops the operation, and opens one of its nodes to the pod alone. Returns False if none will do."""
        context, operation, fences = self._context, self._operation, self._coordinator.fences
        if (node := await self._node_for(move, pod, objects)) is None:
            return False
        move.target_node = node
        move.message = operation.remarks[move.uid] = f"goes back to {node}, since {cause}"
        operation.lose_room(f"{move.key} {move.message}.")
        message = f"{move.message}, and no other node has room. Add a node, and try again."
        operation.stop(Reason.REPLACEMENT_NOT_SCHEDULED, message, move)
        await operation.flush()
        async with fences.around([node], [pod]) as fence:
            await fences.wait_for_effect(fence, operation)
            await release_node(context.api, node, operation.uid, uncordon=True)
            await context.cache.confirm([node])
        await context.cache.until(lambda: not self._has_cordon_taint(node), _TAINT_GOES_WITHIN)
        return True

    async def _node_for(self, move: Move, pod: PodInfo, objects: Objects) -> str | None:
        """Returns a node of the operation's, the pod's old one first, that only its own cordon closes."""
        operation, spec = self._operation, self._operation.spec
        if isinstance(spec, NodeDrainSpec) and spec.cordon != Cordon.WHEN_PLANNED:
            return None
        snapshot = self._coordinator.snapshot(objects)
        snapshot.honour_nominations()
        snapshot.remove(pod.uid)
        tolerant = past_cordon(pod)
        for name in sorted((node.name for node in operation.status.nodes), key=move.source_node.__ne__):
            slot = snapshot.ledger.slots.get(name)
            if slot and slot.node.ready and snapshot.misfit(tolerant, name) is None:
                live = await self._context.api.find(NODE, name)
                if live and (
                    not dig(live, "spec", "unschedulable") or is_cordoned_only_by(live, operation.uid)
                ):
                    return name
        return None

    def _has_cordon_taint(self, node: str) -> bool:
        slot = self._context.ledger.slots.get(node)
        return slot is not None and Taint(UNSCHEDULABLE_TAINT) in slot.node.taints
