"""Selects the nodes of a drain once, cordons them, and at the end uncordons them or not."""

from collections.abc import Collection
from functools import partial
from typing import cast

from reberth.actions.cordon import cordon, label_draining, release_node
from reberth.api import names
from reberth.api.moves import Blocker, NodeReference
from reberth.api.nodedrain import Cordon, NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.kube.client.parallel import each
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.object_names import is_name
from reberth.planner.eligibility.sources import select_nodes
from reberth.planner.result import Plan
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.preflight import denial
from reberth_controller.runtime.context import Context

_TAINT_TIMEOUT = 15.0


class DrainedNodes:
    def __init__(self, context: Context, operation: Operation) -> None:
        self._context, self._operation, self._api, self._uid = context, operation, context.api, operation.uid

    @property
    def _cordons(self) -> bool:
        return cast(NodeDrainSpec, self._operation.spec).cordon != Cordon.EXTERNAL

    def present(self) -> list[NodeReference]:
        """Returns the drain's nodes that still exist."""
        slots, nodes = self._context.ledger.slots, self._operation.status.nodes
        return [node for node in nodes if node.name in slots and slots[node.name].node.uid == node.uid]

    def replaced(self) -> list[Blocker]:
        """Returns a blocker for each selected node that a new Node of the same name has replaced."""
        slots = self._context.ledger.slots
        return [
            Blocker(
                reason=Reason.NODE_REPLACED,
                message=f"{node.name} is not the node that was selected. Create another NodeDrain.",
            )
            for node in self._operation.status.nodes
            if node.name in slots and slots[node.name].node.uid != node.uid
        ]

    def reopened(self) -> list[Blocker]:
        """Returns a blocker for each node that is open to new pods, if another tool is to keep it closed."""
        if self._cordons:
            return []
        nodes = (self._context.ledger.slots[node.name].node for node in self.present())
        or_option = "" if self._operation.is_intercepted else ", or set cordon: WhenPlanned"
        way_out = f"Cordon it and drain again{or_option}."
        return [
            Blocker(reason=Reason.NODE_NOT_CORDONED, message=f"{node.name} is open to new pods. {way_out}")
            for node in nodes
            if not is_closed_for_drain(node)
        ]

    async def select(self, spec: NodeDrainSpec) -> list[Blocker]:
        cache, status = self._context.cache, self._operation.status
        if status.nodes:
            return self.replaced()
        await (cache.confirm(filter(is_name, spec.node_names)) if spec.node_names else cache.confirm_nodes())
        selected, blockers = select_nodes(cache.ledger, spec)
        if not blockers:
            status.nodes = [NodeReference(name=n, uid=cache.ledger.slots[n].node.uid) for n in selected]
        return blockers

    async def cordon_denied(self) -> list[Blocker]:
        """Tries a cordon as a dry run, and returns a blocker if it is denied."""
        for node in self.present()[:1] if self._cordons else ():
            if why := await denial(partial(cordon, self._api, node.name, node.uid, self._uid, dry_run=True)):
                way_out = f"Allow that for {names.CONTROLLER_ACCOUNT}."
                message = f"The cordon on {node.name} was denied: {why}. {way_out}"
                return [Blocker(reason=Reason.DENIED, message=message)]
        return []

    async def cordon_now(self, but: Collection[str]) -> None:
        """Cordons the nodes before there is a plan, but does not label them: another drain may be at work."""
        await self._store_choice()
        nodes = (node for node in self.present() if node.name not in but)
        await each(nodes, lambda n: cordon(self._api, n.name, n.uid, self._uid, with_label=False))

    async def label(self) -> None:
        """Labels the nodes as being drained, before there is a plan."""
        await self._store_choice()
        await each(self.present(), lambda n: label_draining(self._api, n.name, n.uid, self._uid))

    async def cordon_for(self, plan: Plan) -> None:
        """Labels the nodes once the plan is stored, and cordons them unless another tool does that."""
        mark = cordon if self._cordons else label_draining
        await each(self.present(), lambda n: mark(self._api, n.name, n.uid, self._uid))
        if any(spread.honor_taints for m in plan.moves if m.replacement for spread in m.replacement.spread):
            # If the taint never comes, the check before each eviction stops the drain.
            await self._context.cache.until(self._are_tainted, _TAINT_TIMEOUT)

    async def release(self, *, uncordon: bool) -> None:
        nodes = self._operation.status.nodes
        await each(nodes, lambda node: release_node(self._api, node.name, self._uid, uncordon=uncordon))

    async def _store_choice(self) -> None:
        """Stores the finalizer and the chosen nodes, so a cordon can be undone after a crash or deletion."""
        await self._operation.writer.set_finalizer(True)
        await self._operation.write_status()

    def _are_tainted(self) -> bool:
        """True once all nodes have the cordon's taint, or on a cancel. Topology spread goes by the taint."""
        nodes = (self._context.ledger.slots[source.name].node for source in self.present())
        cordoned = (node for node in nodes if self._cordons or node.unschedulable)
        return self._operation.cancelled or all(Taint(UNSCHEDULABLE_TAINT) in n.taints for n in cordoned)
