"""Hands a node's held room to the replacements, behind a fence, so that no other pod can take it."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from reberth.actions.fence import let_through
from reberth.actions.gate import add_node_affinity, nominate, ungate
from reberth.api import names
from reberth.api.moves import Move, MoveState
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.client.parallel import each
from reberth.kube.gather import gather
from reberth.model.dra.objects import Claim
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.gpu_models import GpuModels
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.handover.device_queue import DeviceQueue, Pair
from reberth_controller.mover.handover.fallback import Fallback
from reberth_controller.mover.handover.gang_order import GangOrder
from reberth_controller.mover.handover.rivals import preemption_risk, room_taken
from reberth_controller.mover.holds.devices import being_freed
from reberth_controller.mover.holds.other_room import other_room
from reberth_controller.mover.holds.pods import release
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import undo_surge
from reberth_controller.mover.state import MoveEvent

BIND_TIMEOUT = 15.0
"""Longer than a scheduler's longest back-off, which a replacement that arrived with no gate may be in."""

_CORDON = Taint(UNSCHEDULABLE_TAINT)


class HandOvers:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._operation, self._goal = operation, goal
        self.gangs = GangOrder(self._context, operation)
        self.releasing: set[str] = set()
        """The UIDs of the holds that a hand-over is deleting at this moment."""
        self._fallback = Fallback(coordinator, operation)
        self._devices = DeviceQueue(coordinator, operation)
        self._behind_old_pod: set[str] = set()
        self._behind_peers: set[str] = set()
        targets = {move.target_node for move in operation.status.moves if move.target_node}
        self._residents = {uid for node in targets for uid in self._context.ledger.pods_on(node)}

    def is_due(self, move: Move) -> bool:
        """True if the move's replacement waits for nothing but its hand-over."""
        ledger = self._context.ledger
        pod = ledger.waiting.get(move.replacement_uid or "")
        if move.state != MoveState.HANDING_OVER or pod is None or pod.terminating:
            return False
        if others := [gate for gate in pod.gates if gate != names.GATE]:
            move.message = f"waits for the scheduling gate {others[0]} to be lifted from {pod.name}"
            return False
        if not self._devices.is_ready(move, pod):
            return False
        if move.uid in self._behind_peers and self.gangs.is_incomplete(move):
            return False
        old = ledger.pods.get(move.uid)
        return move.uid not in self._behind_old_pod or old is None or old.finished

    def next_batch(self, node: str, due: Sequence[Move]) -> list[Move]:
        """Returns those of the node's due moves that can be handed over together now."""
        return self._devices.next_batch(node, self._waiting(due))

    async def perform(self, node: str, moves: Sequence[Move]) -> None:
        """Fences the node, deletes the holds, lifts the gates, and waits for the pods to be bound."""
        try:
            await self._perform(node, moves)
        except KubeError:
            for move in moves:
                self._devices.missed_turn(move)
            raise

    async def _perform(self, node: str, moves: Sequence[Move]) -> None:
        context = self._context
        objects = await gather(context.api, [pod for _, pod in self._waiting(moves)])
        models = GpuModels(context.ledger, objects)
        await each(self._waiting(moves), lambda pair: self._exclude_gpu_models(pair[1], models))
        # A first look, so that the node is not fenced for pods that cannot go there yet.
        if not self._check_fit(node, moves, objects)[0]:
            await self._redirect(node, moves, objects)
            return
        fences = self._coordinator.fences
        async with fences.around([node], [pod for _, pod in self._waiting(moves)]) as fence:
            closed = asyncio.create_task(fences.wait_for_effect(fence, self._operation))
            try:
                await each(self._waiting(moves), lambda pair: self._let_through(pair[1], fence.tokens))
                await closed
            finally:
                closed.cancel()
            await context.cache.confirm([node])
            # Another operation may have had the fence meanwhile, and left a pod there with no hold.
            fitting, _ = self._check_fit(node, self.next_batch(node, moves), objects)
            await self._pass_room(node, fitting, moves)

    async def _pass_room(self, node: str, pairs: Sequence[Pair], batch: Sequence[Move]) -> None:
        context = self._context
        holds = self._operation.holds()
        await each(pairs, lambda pair: nominate(context.api, pair[1], node))
        own = {hold.uid: hold for move, _ in pairs if (hold := holds.of(move))}
        self.releasing.update(own)
        try:
            await release(context, own.values())
        finally:
            self.releasing.difference_update(own)
        await self._wait_until_freed(node, {*own, *(move.uid for move, _ in pairs)})
        await context.settle()
        if slot := context.ledger.slots.get(node):
            for risk in filter(None, (preemption_risk(context.ledger, slot, pod) for _, pod in pairs)):
                self._operation.warn("Risk", risk)
        await each(pairs, lambda pair: ungate(context.api, pair[1]))

        moves = [move for move, _ in pairs]

        def is_over() -> bool:
            return not self._waiting(moves) or self.gangs.has_latecomer(node, batch)

        if not await context.cache.until(is_over, BIND_TIMEOUT):
            await each(pairs, lambda p: context.cache.confirm_pod(p[1].namespace, p[1].name, p[1].uid))
        for move, pod in self._waiting(moves):
            if move.gang:  # its scheduler may be waiting for the others, so the fence stays for another try
                move.message = f"waits for {pod.scheduler} to bind {pod.name}"
                if not self.gangs.has_latecomer(node, batch):
                    self._devices.missed_turn(move)
            elif not self.gangs.has_latecomer(node, batch):
                cause = f"{pod.scheduler} did not bind {pod.name} within {BIND_TIMEOUT:g} s"
                self._give_up(move, self._taken_by(node, pod) or cause)
        for move, pod in pairs:
            bound = context.ledger.pods.get(pod.uid)
            if bound and bound.node not in (None, node) and (taken := self._taken_by(node, pod)):
                self._operation.lose_room(f"{move.key} went to {bound.node}, since {taken}.")

    async def _wait_until_freed(self, node: str, users: set[str]) -> None:
        """Waits until these pods' claims have no devices of the node, and warns of one that keeps them."""

        def lingering() -> list[Claim]:
            return [claim for claim in being_freed(self._context.ledger, node) if claim.user in users]

        await self._context.cache.until(lambda: not lingering(), BIND_TIMEOUT)
        for claim in lingering():
            message = f"The ResourceClaim {claim.key} keeps devices of {node}, although its pod has gone."
            self._operation.warn("Risk", message)

    def _taken_by(self, node: str, pod: PodInfo) -> str | None:
        """Names the pods that came to the node after room was held, if too little is left for this one."""
        slot = self._context.ledger.slots.get(node)
        expected = self._residents | {move.replacement_uid for move in self._coordinator.moves()}
        return room_taken(slot, pod, expected, self._context.settings.namespace) if slot else None

    async def _exclude_gpu_models(self, pod: PodInfo, models: GpuModels) -> None:
        """Keeps the pod off GPU models that it cannot run on, even if it is later left to its scheduler."""
        if names.GATE not in pod.gates or (required := models.model_affinity(pod)) is None:
            return
        try:
            await add_node_affinity(self._context.api, pod, required)
        except ApiError as error:
            if error.temporary:
                raise
            cause = error.one_line
            message = f"{pod.key} was not barred from models that it cannot run on: {cause}"
            self._operation.warn("Risk", message)
        await self._context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)

    async def _let_through(self, pod: PodInfo, tokens: Sequence[str]) -> None:
        keep_off = self._operation.uid if pod.tolerates(_CORDON) else None
        await let_through(self._context.api, pod, tokens, keep_off=keep_off)

    def _waiting(self, moves: Sequence[Move]) -> list[Pair]:
        waiting = self._context.ledger.waiting
        pairs = ((move, waiting.get(move.replacement_uid or "")) for move in moves)
        return [(move, pod) for move, pod in pairs if pod and not pod.terminating]

    def _check_fit(
        self, node: str, moves: Sequence[Move], objects: Objects
    ) -> tuple[list[Pair], list[tuple[Pair, str]]]:
        """Returns the replacements that fit the node now, and with a reason those that never will."""
        snapshot = self._coordinator.snapshot(objects)
        snapshot.honour_nominations()
        holds = self._operation.holds()
        for peer, pod in self.gangs.arrived(moves):  # a member may have affinity to one that is not bound yet
            if peer.target_node != node:
                snapshot.put(replace(pod, node=peer.target_node, nominated=None))
        fitting, lost = [], []
        for move, pod in self._waiting(moves):
            hold = holds.of(move)
            undos = [snapshot.remove(uid) for uid in (pod.uid, hold and hold.uid) if uid]
            if (why := why_not_there(snapshot, pod, node)) is None:
                snapshot.put(replace(pod, node=node))
                fitting.append((move, pod))
                continue
            undos.append(snapshot.remove(move.uid))
            if not move.detached and why_not_there(snapshot, pod, node) is None:
                self._behind_old_pod.add(move.uid)
                move.message = f"waits for the old pod to end, since until then {pod.name} {why}"
            elif move.gang and self.gangs.is_incomplete(move) and _is_kept_off_by_pods(snapshot, pod, node):
                self._behind_peers.add(move.uid)
                move.message = f"waits for the rest of its gang, since until then {pod.name} {why}"
            else:
                lost.append(((move, pod), why))
            for undo in reversed(undos):
                undo()
        return fitting, lost

    async def _redirect(self, node: str, moves: Sequence[Move], objects: Objects) -> None:
        """Sends pods that no longer fit their node to other free room, or else gives their room up.

        It does not wait for the planning lock. If a plan takes the same room, whichever of the two gets
        that node's fence second finds the room gone, and looks again.
        """
        operation = self._operation
        await self._context.cache.confirm([node])
        for (move, pod), why in self._check_fit(node, moves, objects)[1]:
            taken = None if operation.holds().of(move) else self._taken_by(node, pod)
            cause = taken or f"{pod.name} cannot go to {node}: it {why}"
            if move.detached:
                undo_surge(operation, move, cause)
            elif other := self._other_room(pod, move.source_node, objects):
                move.target_node, move.message = other, f"goes to {other}, since {cause}"
                operation.remarks[move.uid] = move.message
                operation.lose_room(f"{move.key} {move.message}.")
            elif not (move.gang and await self._fallback.send_back(move, pod, objects, cause)):
                self._give_up(move, f"{cause}; no other node has room")
        await self._operation.flush()
        await self._coordinator.fences.lift_if_idle(node)

    def _other_room(self, pod: PodInfo, source: str, objects: Objects) -> str | None:
        snapshot = self._coordinator.snapshot(objects)
        return other_room(self._coordinator, snapshot, self._goal.request(), pod, source)

    def _give_up(self, move: Move, cause: str) -> None:
        """Records that the move has lost its room, and leaves the replacement to its scheduler."""
        remark = self._operation.remarks[move.uid] = f"has no room held any more: {cause}"
        self._operation.advance(move, MoveEvent.ROOM_LOST, remark)
        self._operation.lose_room(f"{move.key} {move.message}.")


def _is_kept_off_by_pods(snapshot: Snapshot, pod: PodInfo, node: str) -> bool:
    """True if the node suits the pod and has room, so that only a rule between pods can keep it off."""
    slot = snapshot.ledger.slots.get(node)
    if slot is None or not slot.node.ready or slot.node.unschedulable:
        return False
    return not (snapshot.fixed_misfit(pod, slot.node) or shortfall(pod.requests, slot.free))


def why_not_there(snapshot: Snapshot, pod: PodInfo, node: str) -> str | None:
    slot = snapshot.ledger.slots.get(node)
    if slot is None or not slot.node.ready:
        return "needs a node that is Ready"
    verdict = snapshot.misfit(pod, node)
    return verdict.message if verdict else None
