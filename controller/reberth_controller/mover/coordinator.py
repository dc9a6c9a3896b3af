"""Shares state among concurrent operations: each other's moves, the fences, and the planning lock."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from msgspec.structs import replace

from reberth.actions.suspend import Suspendable
from reberth.api import names
from reberth.api.gangs import GangState
from reberth.api.kinds import Kind
from reberth.api.moves import ACTIVE_PHASES, Move, MoveState
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.other_drains import NodesToBeDrained
from reberth_controller.mover.fences.fences import Fences
from reberth_controller.mover.hold_index import all_holds, lacks_devices, stored_replacement
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

_PREVIEWS_AT_ONCE = 2
_UNBOUND = (MoveState.EVICTING, MoveState.DETACHED, MoveState.HANDING_OVER)


class Coordinator:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.operations: dict[str, Operation] = {}
        """By UID, oldest first. The sweepers remove only what none of these owns."""
        self.fences = Fences(context, self._fence_needed, self._expected_on, self._has_paused_member)
        self.to_be_drained = NodesToBeDrained(context.ledger)
        """The nodes that NodeDrains have named, from the moment that the watch shows each."""
        self.planning = asyncio.Lock()
        """Held from a plan's snapshot until its holds are in the ledger: no two plans count on one room."""
        self.in_line: set[str] = set()
        """UIDs of the operations that wait for their turn to make a first plan."""
        self.previews = asyncio.Semaphore(_PREVIEWS_AT_ONCE)
        """Held around a plan that is not acted on. Those run beside the others, and never delay them."""
        self.threads = ThreadPoolExecutor(1 + _PREVIEWS_AT_ONCE, "planner")
        self.reattaching = asyncio.Lock()
        """Held while a detached pod is given back, so that no two count on one place in a ReplicaSet."""
        self.suspending: set[str] = set()
        """UIDs of the Jobs that an operation has suspended, and is about to resume."""
        self.recent_suspensions: dict[tuple[Kind, str], float] = {}
        """When an object of each kind and suspend field was last suspended, or found so."""
        self._newcomers = asyncio.Lock()

    def note_suspension(self, target: Suspendable) -> None:
        """Has the sweeper watch the object's kind for a while, in case the write lands late."""
        self.recent_suspensions[target.kind, target.field] = self.context.clock.monotonic()

    @asynccontextmanager
    async def turn_to_begin(self, operation: Operation) -> AsyncIterator[None]:
        """Holds the planning lock for a first plan. A running operation waits behind one newcomer at most."""
        self.in_line.add(operation.uid)
        async with self._newcomers, self.planning:
            self.in_line.discard(operation.uid)
            yield

    def active(self, but: Operation | None = None) -> list[Operation]:
        """Returns the operations that are holding room or moving pods."""
        return [o for o in self.operations.values() if o is not but and o.status.phase in ACTIVE_PHASES]

    def moves(self) -> Iterator[Move]:
        return (move for operation in self.operations.values() for move in operation.status.moves)

    def nodes_awaiting_gangs(self) -> set[str]:
        """Returns the nodes on which a member of a stopped gang is due, and not bound yet."""
        return {
            move.target_node
            for operation in self.active()
            for gang in operation.status.gangs
            if gang.is_stopped
            for move in operation.status.members_of(gang)
            if move.target_node and move.state != MoveState.STARTING
        }

    def snapshot(self, objects: Objects) -> Snapshot:
        """Returns a snapshot that counts a pending replacement's room once: as its hold, or as itself."""
        snapshot = Snapshot(self.context.ledger, objects)
        # Even with no grace period, a hold is terminating for a moment before it is gone.
        going = [
            hold
            for hold in all_holds(self.context)
            if hold.terminating or lacks_devices(hold, self.context.ledger)
        ]
        for move, replacement, hold in self._hand_overs():
            snapshot.put(replace(replacement, node=None if hold else move.target_node, nominated=None))
            for deleted in going:
                if deleted.annotations.get(names.HOLD_POD_ANNOTATION) == move.uid:
                    snapshot.remove(deleted.uid)
        return snapshot

    def unheld_on(self, node: str) -> list[tuple[Move, PodInfo]]:
        """Returns the moves whose DRA devices on the node may be free with no hold, each with its new pod.

        That is so from a hold's release until the pod is bound, however long a hand-over is interrupted.
        """
        ledger, found = self.context.ledger, []
        for operation in self.operations.values():
            holds = operation.holds()
            for move in (m for m in operation.status.moves if m.target_node == node and m.state in _UNBOUND):
                old, new = ledger.pods.get(move.uid), ledger.pods.get(move.replacement_uid or "")
                keeps_them = move.in_place and old and not old.finished
                if move.requests and not (move.paused or keeps_them or holds.of(move) or (new and new.node)):
                    found.append((move, new or stored_replacement(move, ledger)))
        return found

    async def read_afresh(self, moves: Iterable[Move]) -> None:
        """Refreshes the cache's nodes and pods for the unfinished moves, in case a write's reply was lost."""
        cache, live = self.context.cache, [move for move in moves if move.pending or move.in_flight]
        await cache.confirm(node for m in live for node in (m.source_node, m.target_node) if node)
        matched = (move for move in live if move.replacement_uid)
        pods = [(move.namespace, move.replacement or "", move.replacement_uid or "") for move in matched]
        await each(pods, lambda pod: cache.confirm_pod(*pod))

    def _hand_overs(self) -> Iterator[tuple[Move, PodInfo, PodInfo | None]]:
        """Yields each move whose replacement waits for its room, with that pod and the hold."""
        for operation in self.operations.values():
            if moves := [move for move in operation.status.moves if move.state == MoveState.HANDING_OVER]:
                holds = operation.holds()
                for move in moves:
                    if replacement := self.context.ledger.waiting.get(move.replacement_uid or ""):
                        yield move, replacement, holds.of(move)

    def _fence_needed(self, node: str) -> bool:
        if any(node in operation.status.fenced_nodes for operation in self.operations.values()):
            return True
        if any(self._awaits_own_room(move) for move in self.moves() if move.source_node == node) and not (
            self._has_paused_member(node)
        ):
            return True
        return any(move.target_node == node and hold is None for move, _, hold in self._hand_overs())

    def _has_paused_member(self, node: str) -> bool:
        """True while a gang that is paused is to come back to the node."""
        return any(
            move.paused and move.source_node == node
            for operation in self.operations.values()
            for gang in operation.status.gangs
            if gang.state == GangState.PAUSED
            for move in operation.status.members_of(gang)
        )

    def _awaits_own_room(self, move: Move) -> bool:
        """True for a gang's member that restarts on its own node, from its stop until it is bound again."""
        new = self.context.ledger.pods.get(move.replacement_uid or "")
        return move.in_place and move.state in _UNBOUND and not (new and new.node)

    def _expected_on(self, node: str) -> list[PodInfo]:
        """Returns the pods that are due on the node and have no hold there; for one to come, the old pod."""
        pods = self.context.ledger.pods
        later = (move for move in self.moves() if move.awaits_room and move.target_node == node)
        handed = (pod for move, pod, hold in self._hand_overs() if move.target_node == node and hold is None)
        return [*handed, *(pods[move.uid] for move in later if move.uid in pods), *self._unreplaced_on(node)]

    def _unreplaced_on(self, node: str) -> Iterator[PodInfo]:
        """Yields the old pod of each move to the node that has neither a hold nor a replacement.

        That is so when a replacement is deleted during its hand-over, until the room is held again.
        """
        pods = self.context.ledger.pods
        for operation in self.operations.values():
            unbound = (m for m in operation.status.moves if m.target_node == node and m.state in _UNBOUND)
            if moves := [move for move in unbound if move.replacement_uid not in pods]:
                holds, seen = operation.holds(), operation.last_seen
                for move in (move for move in moves if not holds.of(move)):
                    if move.requests:  # an old pod that has ended no longer shows its DRA devices
                        yield stored_replacement(move, self.context.ledger)
                    elif move.uid in seen:
                        yield seen[move.uid]
