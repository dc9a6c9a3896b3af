"""What the leader does besides, with --multi-cluster."""

import asyncio

from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.multicluster.balance_policy.balancer import Balancer
from reberth_controller.multicluster.member.members import Members
from reberth_controller.multicluster.transfer.transfers import Transfers
from reberth_controller.runtime.reconciler import Reconciler


def reconcilers(coordinator: Coordinator) -> list[Reconciler]:
    return [_MultiCluster(coordinator)]


class _MultiCluster(Reconciler):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator, self._context = coordinator, coordinator.context
        self.enqueue()

    async def reconcile(self, key: str) -> None:
        members = Members(self._coordinator)
        transfers = Transfers(self._context, members)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(members.run())
            tasks.create_task(transfers.run())
            await Balancer(self._context, members, transfers).run()
