"""Carries out every BalancePolicy, in rounds. All that a restart needs is in the JobTransfers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

from pydantic import ValidationError

from reberth.api import names
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Json
from reberth.kube.client.edit import replace_status
from reberth.kube.client.errors import KubeError
from reberth.kube.client.kinds import BALANCE_POLICY, JOB_TRANSFER
from reberth.model.objects import dig
from reberth_controller.multicluster.balance_policy.history import is_spent
from reberth_controller.multicluster.balance_policy.policy import Policy, Standing
from reberth_controller.multicluster.balance_policy.queue import Queue
from reberth_controller.multicluster.balance_policy.round import Round
from reberth_controller.multicluster.balance_policy.sender import Sender
from reberth_controller.multicluster.balance_policy.targets import Target
from reberth_controller.multicluster.member.members import Members
from reberth_controller.multicluster.transfer.transfers import Transfers
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_BETWEEN_ROUNDS, _BETWEEN_PRUNINGS = 1.0, 5.0


class Balancer:
    def __init__(self, cluster: Context, members: Members, transfers: Transfers) -> None:
        self._cluster, self._members, self._transfers = cluster, members, transfers
        self._sender = Sender(cluster, transfers)
        self._policies: dict[str, Policy] = {}  # by UID
        self._targets: dict[str, Target] = {}
        self._tasks = asyncio.TaskGroup()
        self._edited = asyncio.Event()

    async def run(self) -> NoReturn:
        watch = Watch(self._cluster.api, BALANCE_POLICY, Json, self._put, self._remove)
        async with self._tasks as tasks:
            tasks.create_task(watch.run())
            for listed in (watch.listed, self._members.listed, self._transfers.listed):
                await listed.wait()
            tasks.create_task(_repeat(self._prune, _BETWEEN_PRUNINGS, asyncio.Event()))
            await _repeat(self._round, _BETWEEN_ROUNDS, self._edited)

    def _put(self, body: Json) -> None:
        meta = body["metadata"]
        if (old := self._policies.get(meta["uid"])) is None or old.generation != meta["generation"]:
            self._edited.set()
        try:
            self._policies[meta["uid"]] = Policy(body)
        except ValidationError as error:
            self._remove(meta["uid"])
            title = f"{BALANCE_POLICY.kind} {meta['name']}"
            log.error("Cannot read %s. Is its CRD newer? %s", title, error, extra={"resource": title})

    def _remove(self, uid: str) -> None:
        self._policies.pop(uid, None)

    async def _round(self) -> None:
        if not (policies := list(self._policies.values())):
            self._targets.clear()
            return
        members = {member.name: member for member in self._members.all()}
        kept = {name: old for name, old in self._targets.items() if old.member is members.get(name)}
        self._targets = {
            name: kept.get(name) or Target(self._cluster, member, self._tasks)
            for name, member in sorted(members.items())
        }
        queue = Queue(policies, members, time.time())
        waiting = {turn.uid for turn in queue.turns}
        for target in self._targets.values():
            target.keep_only(waiting)
        self._sender.forget_old_errors()
        await Round(queue, self._targets, self._sender, self._transfers).run()
        in_flight = queue.in_flight(self._transfers.all())
        for policy in policies:
            standing = policy.standing(in_flight[policy.name], queue.passed_over[policy.name], time.time())
            await self._write_status(policy, standing)

    async def _write_status(self, policy: Policy, standing: Standing) -> None:
        if (status := policy.status(standing, time.time())) == policy.body.get("status"):
            return
        try:
            await replace_status(self._cluster.api, BALANCE_POLICY, policy.name, policy.uid, status)
            policy.body["status"] = status
        except KubeError as error:
            if policy.uid in self._policies:
                title = f"{BALANCE_POLICY.kind} {policy.name}"
                log.warning("Cannot write the status: %s", error, extra={"resource": title})

    async def _prune(self) -> None:
        api = self._cluster.api
        for transfer in self._transfers.all():
            meta, source = transfer.metadata, self._members.get(transfer.spec.from_cluster)
            if (
                source
                and not source.problem
                and is_spent(transfer, source.identity, source.jobs, time.time())
            ):
                body = await api.find(JOB_TRANSFER, meta.name, meta.namespace)
                if dig(body, "metadata", "annotations", names.POLICY_ANNOTATION):
                    await api.delete(JOB_TRANSFER, meta.name, meta.namespace, uid=meta.uid)


async def _repeat(work: Callable[[], Awaitable[None]], pause: float, due: asyncio.Event) -> NoReturn:
    while True:
        due.clear()
        began = time.thread_time()
        try:
            await work()
        except KubeError as error:
            log.warning("Trying again in %.0f s: %s", pause, error, extra={"resource": "BalancePolicies"})
        except Exception:  # drains and transfers must go on whatever becomes of a policy
            log.exception("A round of the BalancePolicies broke off")
        # A long queue competes with the webhook for the interpreter, so it gets half the time at most.
        await asyncio.sleep(time.thread_time() - began)
        with suppress(TimeoutError):
            await asyncio.wait_for(due.wait(), pause)
