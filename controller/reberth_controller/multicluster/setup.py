"""What the leader does besides, with --multi-cluster."""

import asyncio
from typing import NoReturn

from reberth_controller.multicluster.balance_policy.balancer import Balancer
from reberth_controller.multicluster.member.members import Members
from reberth_controller.multicluster.transfer.transfers import Transfers
from reberth_controller.runtime.context import Context


async def run(cluster: Context) -> NoReturn:
    members = Members(cluster)
    transfers = Transfers(cluster, members)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(members.run())
        tasks.create_task(transfers.run())
        await Balancer(cluster, members, transfers).run()
    raise AssertionError("none of them returns")
