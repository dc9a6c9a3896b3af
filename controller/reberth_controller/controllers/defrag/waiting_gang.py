"""Hands the nodes that a Defrag has freed, and kept fenced, to all members of a waiting gang together.

Nothing is stored of who gets which node. That is worked out from the nodes in the status, so a new leader
simply starts again. The fences stand until the Defrag ends, so no node is locked while pods are waited for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec.structs import replace as with_fields

from reberth.actions.fence import let_through
from reberth.actions.gate import nominate
from reberth.api import names
from reberth.api.reasons import Reason
from reberth.kube.client.parallel import each
from reberth.model.node import Taint
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.planner.request import PlanRequest
from reberth.planner.result import Plan, blocker
from reberth.planner.waiting_gang.members import WaitingGang, find_waiting_gang, pods_to_read
from reberth.workloads.gangs.index import GangIndex
from reberth_controller.controllers.defrag.waiting_pod import KEPT_FOR
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.planning import Planning

_TICK = 1.0
_ANY_FENCE = Taint(names.FENCE, "any")
_MOST_LISTED = 64
"""A guard's list is part of the Node, which every scheduler is sent at each change."""


class GangHandOver:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._ledger = coordinator.context.ledger
        self._operation, self._goal = operation, goal
        self._objects, self._read_for = Objects(), set[str]()
        self._given: dict[str, str] = {}
        """By UID, the node of each member that has been let through a fence."""

    async def find(self) -> WaitingGang | None:
        """Returns the gang that the room is for, as it is now. None for a lone pod, or if it is gone."""
        request, context = self._goal.request(), self._context
        pods = pods_to_read(request, self._ledger, self._objects)
        if not self._read_for.issuperset(pod.uid for pod in pods):
            self._objects, self._read_for = await context.reader.objects_for(pods), {pod.uid for pod in pods}
        return find_waiting_gang(request, self._ledger, self._objects, GangIndex(self._ledger, self._objects))

    async def run(self) -> Setback | None:
        """Lets in each member as it appears, until all have started. Returns a setback if room is short."""
        if setback := await self._until_bound():
            await self.withdraw_nominations()
        return setback

    async def withdraw_nominations(self) -> None:
        """Clears the members' nominations for the kept nodes, since plans and schedulers heed them."""
        kept = {node.name for node in self._operation.status.nodes}
        any_nominated = any(pod.nominated in kept for pod in self._ledger.waiting.values())
        if any_nominated and (gang := await self.find()):
            nominated = [pod for pod in gang.waiting if pod.nominated in kept]
            await each(nominated, lambda pod: nominate(self._context.api, pod, None))

    async def _until_bound(self) -> Setback | None:
        operation, clock = self._operation, self._context.clock
        progress, since = None, clock.monotonic()
        while not operation.stopping:
            gang = await self.find()
            if self._stop_if_failed(self._given):
                return None
            if gang is None:
                return Setback("the gang is gone")
            if not gang.unplaced:
                await self._until_started(gang)
                return None
            if any(pod.uid not in self._given for pod in gang.waiting) or not operation.status.nodes:
                if setback := await self._hand_over(gang):
                    return setback
                since = clock.monotonic()
            # Followers can take as long as their leader needs to start.
            if gang.is_starting or progress != (progress := len(gang.bound)):
                since = clock.monotonic()
            elif clock.monotonic() - since > KEPT_FOR:
                await each(
                    gang.waiting, lambda p: self._context.cache.confirm_pod(p.namespace, p.name, p.uid)
                )
                if all(pod.uid in self._ledger.waiting for pod in gang.waiting):
                    self._give_up(gang)
            self._goal.stop_if_due()
            await self._report(gang)
            await self._wait_for_change(gang)
        return None

    async def _until_started(self, gang: WaitingGang) -> None:
        """Waits a while for the bound members to leave Pending, since a kubelet can still reject one."""
        operation, uids = self._operation, [pod.uid for pod in gang.bound]

        def pending() -> int:
            return sum(pod.phase == "Pending" for uid in uids if (pod := self._ledger.pods.get(uid)))

        if operation.status.nodes:
            await self._report(gang)
            await self._context.cache.until(lambda: not pending() or operation.stopping, KEPT_FOR)
            if not (self._stop_if_failed(uids) or operation.stopping) and (count := pending()):
                late = f"{counted(count, 'pod')} of {gang.title} had not started {KEPT_FOR:g} s"
                operation.warn("NotStarted", f"{late} after all were bound. See their Events.")

    def _stop_if_failed(self, uids: Iterable[str]) -> bool:
        """Stops the Defrag, and returns True, if one of these members has failed."""
        pods = filter(None, map(self._ledger.pods.get, uids))
        if pod := next((pod for pod in pods if pod.phase == "Failed" and pod.node), None):
            cause = f" with {pod.reason}" if pod.reason else ""
            message = f"was bound to {pod.node}, and failed there{cause}. See its Events."
            self._operation.stop_for(blocker(pod, Reason.NOT_SCHEDULED, message))
        return pod is not None

    async def _hand_over(self, gang: WaitingGang) -> Setback | None:
        """Gives each new member a node. All are listed by a guard, and nominated, before any is let in."""
        context, fences = self._context, self._coordinator.fences
        await self._report(gang)
        await context.cache.confirm(node.name for node in self._operation.status.nodes)
        if isinstance(new := await self._assign(gang), Setback):
            return new
        given, members = {**self._given, **new}, defaultdict(list)
        for pod in gang.waiting:
            if given.get(pod.uid) in new.values():
                members[given[pod.uid]].append(pod)

        async def close(node: str) -> Sequence[str]:
            allowed = [*members[node], *_may_swap(members[node], gang.waiting)]
            async with fences.around([node], allowed) as fence:
                await fences.wait_for_effect(fence, self._operation)
                return fence.tokens

        tokens = dict(zip(members, await each(members, close), strict=True))
        pods = [pod for own in members.values() for pod in own]
        await each(pods, lambda pod: nominate(context.api, pod, given[pod.uid]))
        await each(pods, lambda pod: let_through(context.api, pod, tokens[given[pod.uid]]))
        self._given = given
        return None

    async def _assign(self, gang: WaitingGang) -> Mapping[str, str] | Setback:
        """Plans the members that have no node onto the kept nodes, with no move. Returns each one's node."""
        snapshot = self._coordinator.snapshot(self._objects)
        for pod in (pod for pod in gang.waiting if pod.uid in self._given):
            snapshot.put(with_fields(pod, node=self._given[pod.uid]))
        request = self._on_kept_nodes(self._goal.request())
        async with self._coordinator.planning:
            answer = await Planning(self._coordinator, self._operation).search(snapshot, request)
        if not isinstance(answer, Plan) or not self._operation.status.nodes:
            return Setback(f"{gang.title} does not fit the room that was kept for it")
        return {pod.uid: pod.node for pod in answer.arrivals if pod.node}

    def _on_kept_nodes(self, request: PlanRequest) -> PlanRequest:
        others = self._ledger.slots.keys() - {node.name for node in self._operation.status.nodes}
        return replace(
            request, avoid=request.avoid | others, policy=replace(request.policy, max_extra_moves=0)
        )

    async def _report(self, gang: WaitingGang) -> None:
        status = self._operation.status
        if not self._operation.stopping:
            bound = f"{len(gang.bound)} of {counted(len(gang.bound) + len(gang.unplaced), 'pod')} bound"
            status.message = f"Handing {counted(len(status.nodes), 'node')} to {gang.title}: {bound}"
            await self._operation.flush()

    async def _wait_for_change(self, gang: WaitingGang) -> None:
        ledger, namespace = self._ledger, (gang.waiting or gang.bound)[0].namespace
        count = len(ledger.pods_in(namespace))

        def changed() -> bool:
            bound = gang.waiting and not any(pod.uid in ledger.waiting for pod in gang.waiting)
            return bool(bound or len(ledger.pods_in(namespace)) > count or self._operation.stopping)

        await self._context.cache.until(changed, _TICK)

    def _give_up(self, gang: WaitingGang) -> None:
        kept = f"though room was kept for all of {gang.title} for {KEPT_FOR:g} s"
        if gang.waiting:
            pod = gang.waiting[0]
            message = f"was not bound by {pod.scheduler}, {kept}. See its Events."
            self._operation.stop_for(blocker(pod, Reason.NOT_SCHEDULED, message))
        else:
            message = f"{counted(len(gang.expected), 'more pod')} did not appear, {kept}. See its Events."
            self._operation.stop(Reason.NOT_SCHEDULED, message)


def _may_swap(own: Sequence[PodInfo], waiting: Sequence[PodInfo]) -> list[PodInfo]:
    """Returns the other members that may take the place of a node's own, so that its guard lets them in.

    A fence does not steer a pod that tolerates every taint, and not every scheduler heeds a nomination.
    """

    def is_alike(pod: PodInfo) -> bool:
        needs = pod.requests, pod.node_selector, pod.node_affinity, pod.affinity
        return needs == (own[0].requests, own[0].node_selector, own[0].node_affinity, own[0].affinity)

    if not all(pod.tolerates(_ANY_FENCE) and is_alike(pod) for pod in own):
        return []
    return [pod for pod in waiting if pod not in own and pod.tolerates(_ANY_FENCE) and is_alike(pod)][
        :_MOST_LISTED
    ]
