"""What all of a leader's runs share."""

import asyncio
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import ACTIVE_PHASES, Move, MoveState
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api
from reberth.kube.client.events import Events
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.sources import is_hold
from reberth_controller.mover.handover.fences import Fences
from reberth_controller.mover.record import Record
from reberth_controller.runtime.settings import Settings


class Holds:
    """One resource's holds, as the ledger has them now."""

    def __init__(self, pods: Iterable[PodInfo]) -> None:
        self.all = list(pods)
        self._live = {
            (pod.annotations.get(names.HOLD_POD_ANNOTATION), pod.node): pod
            for pod in self.all
            if not pod.terminating and not pod.finished
        }

    def of(self, move: Move) -> PodInfo | None:
        return self._live.get((move.uid, move.target_node))


class Context:
    def __init__(self, api: Api, cache: ClusterCache, settings: Settings) -> None:
        self.api, self.cache, self.settings = api, cache, settings
        self.ledger = cache.ledger
        self.events = Events(api, names.CONTROLLER_ACCOUNT)
        self.fences = Fences(api, self._fence_needed)
        self.admission = asyncio.Lock()
        """Held from a plan's snapshot until its holds are in the ledger: no two plans count on one room."""
        self.queue = asyncio.Lock()
        """Taken before `admission` by a run that has not begun, so no evicted pod waits behind all such."""
        self.giving_back = asyncio.Lock()
        """Held while a detached pod returns, so that no two count on one place in a ReplicaSet."""
        self.records: dict[str, Record] = {}
        """Of the resources that are being worked on, by UID."""

    async def settle(self) -> None:
        await asyncio.sleep(self.settings.settle)

    async def catch_up(self, moves: Iterable[Move]) -> None:
        """Reads afresh whatever a write for these moves may have changed, if its reply never came."""
        live = [move for move in moves if move.pending or move.in_flight]
        await self.cache.confirm(node for m in live for node in (m.source_node, m.target_node) if node)
        await each(
            [
                (m.namespace, m.replacement, m.replacement_uid)
                for m in live
                if m.replacement and m.replacement_uid
            ],
            lambda pod: self.cache.confirm_pod(*pod),
        )

    def all_holds(self) -> list[PodInfo]:
        namespace = self.settings.namespace
        return [pod for pod in self.ledger.pods_in(namespace).values() if is_hold(pod, namespace)]

    def holds(self, record: Record) -> Holds:
        return Holds(pod for pod in self.all_holds() if pod.labels[names.HOLD_LABEL] == record.uid)

    def others_at_work(self, record: Record) -> list[Record]:
        return [r for r in self.records.values() if r is not record and r.status.phase in ACTIVE_PHASES]

    def moves(self) -> Iterator[Move]:
        return (move for record in self.records.values() for move in record.status.moves)

    def snapshot(self, objects: Objects) -> Snapshot:
        """The cluster with each hand-over counted once: by its hold, or failing that by its replacement."""
        snapshot = Snapshot(self.ledger, objects)
        for move, replacement, hold in self._hand_overs():
            snapshot.put(replace(replacement, node=None if hold else move.target_node, nominated=None))
        return snapshot

    def _hand_overs(self) -> Iterator[tuple[Move, PodInfo, PodInfo | None]]:
        for record in self.records.values():
            if moves := [move for move in record.status.moves if move.state == MoveState.HANDING_OVER]:
                holds = self.holds(record)
                for move in moves:
                    if replacement := self.ledger.waiting.get(move.replacement_uid or ""):
                        yield move, replacement, holds.of(move)

    def _fence_needed(self, node: str) -> bool:
        if any(node in record.status.fenced_nodes for record in self.records.values()):
            return True
        return any(move.target_node == node and hold is None for move, _, hold in self._hand_overs())
