"""Keeps the tiles of all nodes and the list of what waits, and tells a page what has changed in them."""

from typing import NamedTuple

from reberth.model.ledger import Ledger, NodeState
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.placement.waiting import waiting_gpu_pods
from reberth.ui.background import Refresher, in_thread
from reberth.ui.cluster.base import Cluster
from reberth.ui.tiles import POOL_LABELS, TileMaker, gangs_of, gpu_pods
from reberth.ui.waiting import waiting_rows
from reberth.views import Failure
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.usage import read_usage

_FIRST_TILES_SECONDS, _FIRST_WAITING_SECONDS = 1.0, 0.2


class _Tile(NamedTuple):
    slot: NodeState
    json: Json
    revision: int


class Overview:
    def __init__(self, cluster: Cluster, pool_label: str | None, *, assume_consent: bool) -> None:
        self._cluster, self._assume_consent = cluster, assume_consent
        self._pool_labels = (pool_label,) if pool_label else POOL_LABELS
        self._tiles: dict[str, _Tile] = {}
        self._revision = self._last_removal = 0
        self._owners: tuple[object, Objects] = None, Objects()
        self._maker = Refresher(self._survey, shortest_pause=1.0)
        self._waiting = Refresher(self._explain_waiting, shortest_pause=5.0)

    async def ready(self) -> tuple[Ledger, TileMaker] | None:
        """Returns the ledger and what draws it, or None while the cluster is first being read."""
        if (ledger := self._cluster.ledger()) is None:
            return None
        self._maker.refresh(self._cluster.version)
        await self._maker.wait_for_first(_FIRST_TILES_SECONDS)
        if self._maker.value is None and self._maker.error:
            raise Failure(self._maker.error)
        return (ledger, self._maker.value) if self._maker.value else None

    async def changes(self, since: int, *, with_waiting: bool = True) -> Json:
        """Returns the tiles that have changed after this revision, and all that waits."""
        if (found := await self.ready()) is None:
            return {"loading": True}
        if with_waiting:  # it reads owners and budgets, so other changes show only when its result is old
            self._waiting.refresh({pod.uid for pod in waiting_gpu_pods(found[0])})
            await self._waiting.wait_for_first(0 if since else _FIRST_WAITING_SECONDS)
        self._catch_up(*found)
        is_whole = not since or since < self._last_removal
        return {
            "revision": self._revision,
            "whole": is_whole,
            "nodes": [tile.json for tile in self._tiles.values() if is_whole or tile.revision > since],
            "waiting": self._waiting.value,
            "waitingProblem": self._waiting.error,
        }

    def maker_for(self, ledger: Ledger) -> TileMaker:
        """Returns what draws the nodes of a copy of the cluster, with the gangs that were last found."""
        return self._maker.value or self._new_maker(ledger, {})

    def _catch_up(self, ledger: Ledger, maker: TileMaker) -> None:
        """Redraws the nodes that have changed. A ledger replaces a node's state, and never changes it."""
        for name, slot in ledger.slots.items():
            if (known := self._tiles.get(name)) is None or known.slot is not slot:
                self._store(slot, maker.tile(ledger, slot))
        for name in self._tiles.keys() - ledger.slots.keys():
            del self._tiles[name]
            self._last_removal = self._revision = self._revision + 1

    def _store(self, slot: NodeState, tile: Json) -> None:
        known = self._tiles.get(slot.node.name)
        if known and known.json == tile:
            self._tiles[slot.node.name] = known._replace(slot=slot)
        else:
            self._revision += 1
            self._tiles[slot.node.name] = _Tile(slot, tile, self._revision)

    async def _survey(self) -> TileMaker:
        """Finds the gangs and the usual taints, which takes a look at every pod, and redraws all nodes."""
        live = self._cluster.ledger()
        assert live, "it is called once the ledger is there"
        ledger = live.copy()
        pods = await in_thread(lambda: gpu_pods(ledger))
        objects = await self._read_owners(pods)

        def draw() -> tuple[TileMaker, list[Json]]:
            maker = self._new_maker(ledger, gangs_of(ledger, objects, pods))
            return maker, [maker.tile(ledger, slot) for slot in ledger.slots.values()]

        maker, tiles = await in_thread(draw)
        for slot, tile in zip(ledger.slots.values(), tiles, strict=True):
            self._store(slot, tile)
        return maker

    async def _read_owners(self, pods: list[PodInfo]) -> Objects:
        """Reads the pods' owners, if they are others than last time. A ReplicaSet says nothing of gangs."""
        pods = [pod for pod in pods if not (pod.owner and pod.owner.kind == "ReplicaSet")]
        if (owners := {(pod.owner, pod.scheduling_group) for pod in pods}) != self._owners[0]:
            self._owners = owners, await self._cluster.owners(pods)
        return self._owners[1]

    def _new_maker(self, ledger: Ledger, gangs: dict[str, str]) -> TileMaker:
        return TileMaker(self._cluster.installed.namespace, self._pool_labels, ClosedNodes(ledger), gangs)

    async def _explain_waiting(self) -> Json:
        source, consent = self._cluster.source(), self._assume_consent
        return await in_thread(lambda: waiting_rows(read_usage(source, None, assume_consent=consent)))
