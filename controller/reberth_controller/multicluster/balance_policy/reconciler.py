"""Reconciles all BalancePolicies together, in cycles. All that a restart needs is in the JobTransfers."""

import asyncio
import logging
import time
from contextlib import suppress

from reberth.api.balance_policy import BalancePolicy
from reberth.api.kinds import BALANCE_POLICY, JOB_TRANSFER, Kind
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth_controller.multicluster.balance_policy.creator import TransferCreator
from reberth_controller.multicluster.balance_policy.cycle import BalanceCycle
from reberth_controller.multicluster.balance_policy.history import Histories
from reberth_controller.multicluster.balance_policy.policy import Policy
from reberth_controller.multicluster.balance_policy.queue import JobQueue
from reberth_controller.multicluster.balance_policy.targets import TargetCluster
from reberth_controller.multicluster.member.reconciler import MemberReconciler
from reberth_controller.multicluster.transfer.reconciler import TransferReconciler
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.status import StatusSuperseded, StatusWriter

log = logging.getLogger(__name__)

_BETWEEN_CYCLES = 1.0


class BalancePolicyReconciler(Reconciler):
    """Reconciles all BalancePolicies under one key, since they share one queue of Jobs."""

    kinds = (BALANCE_POLICY, JOB_TRANSFER)  # no cycle may begin before the transfers are listed

    def __init__(self, context: Context, members: MemberReconciler, transfers: TransferReconciler) -> None:
        super().__init__()
        self._context, self._members, self._transfers = context, members, transfers.by_uid.values()
        self._creator = TransferCreator(context, transfers)
        self._policies: dict[str, tuple[Policy, StatusWriter]] = {}  # by UID
        self._targets: dict[str, TargetCluster] = {}
        self._tasks = asyncio.TaskGroup()

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        if kind == BALANCE_POLICY:
            old = self._policies.pop(body["metadata"]["uid"], None)
            if not deleted and read_or_report(self._context.events, BalancePolicy, body):
                policy = Policy(body)
                self._policies[policy.uid] = policy, StatusWriter(self._context.api, kind, body)
                if old is None or old[0].generation != policy.generation:
                    self.enqueue()

    async def run(self) -> None:
        await self._members.listed.wait()
        async with self._tasks:
            await super().run()

    async def reconcile(self, key: str) -> float | None:
        if not (entries := list(self._policies.values())):
            self._targets.clear()
            return None
        context, members, began = self._context, dict(self._members.by_name), time.thread_time()
        kept = {name: old for name, old in self._targets.items() if old.member is members.get(name)}
        self._targets = {
            name: kept.get(name) or TargetCluster(context, member, self._tasks)
            for name, member in sorted(members.items())
        }
        policies, histories = [policy for policy, _ in entries], Histories(self._transfers)
        queue = JobQueue(policies, members, histories, context.clock.now())
        await BalanceCycle(queue, self._targets, self._creator).run()
        in_flight = queue.in_flight(self._transfers)
        for policy, writer in entries:
            status = policy.status(in_flight[policy.name], queue.skipped[policy.name], context.clock.now())
            try:
                with suppress(StatusSuperseded):  # the other write's event brings a new writer
                    await writer.write(status)
            except KubeError as error:
                title = f"{BALANCE_POLICY.kind} {policy.name}"
                log.warning("Cannot write the status: %s", error, extra={"resource": title})
        # A long queue competes with the webhook for the interpreter, so it gets half the time at most.
        await asyncio.sleep(time.thread_time() - began)
        return _BETWEEN_CYCLES
