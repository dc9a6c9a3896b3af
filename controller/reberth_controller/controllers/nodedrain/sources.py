"""The nodes that a drain empties: chosen once, then cordoned, and at the end reopened or not."""

from functools import partial

from reberth.api import names
from reberth.api.moves import Blocker, NodeReference
from reberth.api.nodedrain import NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.cleanup.writes import unmark
from reberth.kube.client.parallel import each
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.planner.eligibility.sources import select_nodes
from reberth_controller.mover import marks
from reberth_controller.mover.preflight import denial
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context

_TAINT_TIMEOUT = 15.0


class Sources:
    def __init__(self, context: Context, record: Record) -> None:
        self._context, self._record, self._api = context, record, context.api

    def present(self) -> list[NodeReference]:
        """A node that has been deleted has nothing left to drain."""
        slots = self._context.ledger.slots
        return [n for n in self._record.status.nodes if n.name in slots and slots[n.name].node.uid == n.uid]

    def replaced(self) -> list[Blocker]:
        """Another node of the same name is not drained, so the drain must not be reported as a success."""
        slots = self._context.ledger.slots
        return [
            Blocker(
                reason=Reason.NODE_REPLACED,
                message=f"{node.name} is not the node that was selected. Create another NodeDrain.",
            )
            for node in self._record.status.nodes
            if node.name in slots and slots[node.name].node.uid != node.uid
        ]

    async def select(self, spec: NodeDrainSpec) -> list[Blocker]:
        cache, status = self._context.cache, self._record.status
        if status.nodes:
            return self.replaced()
        await (cache.confirm(spec.node_names) if spec.node_names else cache.confirm_nodes())
        selected, blockers = select_nodes(cache.ledger, spec)
        if not blockers:
            status.nodes = [NodeReference(name=n, uid=cache.ledger.slots[n].node.uid) for n in selected]
        return blockers

    async def denied(self) -> list[Blocker]:
        for node in self.present()[:1]:
            trial = partial(marks.mark, self._api, node.name, node.uid, self._record.uid, dry_run=True)
            if why := await denial(trial):
                way_out = f"Allow that for {names.CONTROLLER_ACCOUNT}."
                return [
                    Blocker(
                        reason=Reason.DENIED,
                        message=f"The cordon on {node.name} was denied: {why}. {way_out}",
                    )
                ]
        return []

    async def cordon(self) -> None:
        """The label is left to a drain that may be at work on the node."""
        uid = self._record.uid
        await each(self.present(), lambda n: marks.mark(self._api, n.name, n.uid, uid, with_label=False))

    async def label(self) -> None:
        await each(self.present(), lambda n: marks.label(self._api, n.name, n.uid, self._record.uid))

    async def close(self, *, await_taint: bool) -> None:
        await each(self.present(), lambda n: marks.mark(self._api, n.name, n.uid, self._record.uid))
        if await_taint:  # if it never comes, the check before each eviction stops the drain
            await self._context.cache.until(self._are_tainted, _TAINT_TIMEOUT)

    async def release(self, *, uncordon: bool) -> None:
        uid = self._record.uid
        await each(self._record.status.nodes, lambda n: unmark(self._api, n.name, uid, uncordon=uncordon))

    def _are_tainted(self) -> bool:
        """The taint follows a cordon by a moment. Until then a source is a spread domain even under Honor."""
        nodes = (self._context.ledger.slots[source.name].node for source in self.present())
        return self._record.cancelled or all(Taint(UNSCHEDULABLE_TAINT) in node.taints for node in nodes)
