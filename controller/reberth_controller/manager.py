"""Starts every reconciler on the replica that leads, and feeds them the custom resources' events."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from reberth.api import names
from reberth.api.defrag import Defrag
from reberth.api.nodedrain import NodeDrain
from reberth.kube.client.parallel import each
from reberth.kube.retry import until_done
from reberth_controller.controllers.defrag.goal import DefragGoal
from reberth_controller.controllers.defrag_policy.reconciler import DefragPolicyReconciler
from reberth_controller.controllers.node_rollout.reconciler import NodeRolloutReconciler
from reberth_controller.controllers.nodedrain.goal import NodeDrainGoal
from reberth_controller.controllers.nodedrain.queue import DrainQueue
from reberth_controller.controllers.repair_policy.reconciler import RepairPolicyReconciler
from reberth_controller.controllers.ttl_after_finished import TtlAfterFinished
from reberth_controller.mover.bare_pods.recreate import StoredPodSweeper
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.gangs.sweeper import SuspensionSweeper
from reberth_controller.mover.hold_index import all_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.reconciler import OperationReconciler
from reberth_controller.mover.sweepers import GateSweeper, LeftoverSweeper
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.finished import list_unfinished
from reberth_controller.runtime.informer import Informer
from reberth_controller.runtime.kopf_watch import Follow, follow
from reberth_controller.runtime.reconciler import Reconciler


def _reconcilers(coordinator: Coordinator) -> Iterator[Reconciler]:
    """Yields all that a leader runs. A new resource adds its reconciler here."""
    yield (queue := DrainQueue(coordinator))
    yield OperationReconciler(coordinator, NodeDrain, partial(NodeDrainGoal, queue))
    yield OperationReconciler(coordinator, Defrag, DefragGoal)
    yield DefragPolicyReconciler(coordinator)
    yield RepairPolicyReconciler(coordinator.context)
    yield NodeRolloutReconciler(coordinator)
    yield TtlAfterFinished(coordinator.context)
    yield GateSweeper(coordinator)
    yield LeftoverSweeper(coordinator)
    yield SuspensionSweeper(coordinator)
    if coordinator.context.settings.may_recreate:
        yield StoredPodSweeper(coordinator)
    if coordinator.context.settings.multi_cluster:
        from reberth_controller.multicluster.setup import reconcilers  # slow to import

        yield from reconcilers(coordinator.context, coordinator.snapshot)


class Manager:
    def __init__(self, context: Context, watch: Follow | None = None) -> None:
        self._context = context
        self.coordinator = Coordinator(context)
        self._reconcilers = list(_reconcilers(self.coordinator))
        self._informer = Informer(context.api, self._reconcilers)
        self._watch = watch or partial(follow, list_the_rest=self._informer.sync_soon)

    async def run(self) -> None:
        """Resumes unfinished operations, then runs all reconcilers and their watches until cancelled."""
        coordinator, informer = self.coordinator, self._informer
        # Every operation is known before anything is swept, or a resumed one would lose its holds and gates.
        for reconciler in self._reconcilers:
            if isinstance(reconciler, OperationReconciler):
                first_list = partial(
                    list_unfinished, self._context.api, reconciler.kind, idle=self._is_idle()
                )
                reconciler.resume(await informer.sync(reconciler.kind, first_list))
        # This replica's watch may not have shown the last leader's last writes yet.
        await each(coordinator.active(), self._catch_up)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._context.events.run())
            tasks.create_task(informer.run(self._watch))
            for reconciler in self._reconcilers:
                tasks.create_task(self._start(reconciler))

    def _is_idle(self) -> bool:
        """True if there is no hold, fence or node that is being drained."""
        ledger = self._context.ledger
        draining = any(names.DRAINING_LABEL in slot.node.labels for slot in ledger.slots.values())
        fenced = any(taint.key == names.FENCE for taint in ledger.taints)
        return not (draining or fenced or all_holds(self._context))

    async def _catch_up(self, operation: Operation) -> None:
        async def read() -> None:
            with suppress(ValueError):  # a name that nothing can have; its own lifecycle reports that
                await self.coordinator.read_afresh(operation.status.moves)

        await until_done(operation.title, read)

    async def _start(self, reconciler: Reconciler) -> None:
        for kind in reconciler.kinds:
            await self._informer.listed[kind].wait()
        await reconciler.run()
