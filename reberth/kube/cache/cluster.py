"""Keeps a ledger current by watching pods, nodes and DRA's objects, and tells how stale it may be.

Everything here runs on one event loop, so code that does not await sees a ledger that stands still.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from msgspec.structs import replace

from reberth.api.kinds import NODE, POD
from reberth.api.names import MODEL_LABEL
from reberth.kube.cache.dra import DraWatches
from reberth.kube.cache.watch import Timing, Watch
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError, Unreachable
from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.dra.updates import NodeChanges
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.object_names import is_namespace
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU
from reberth.model.wire import WireNode, WirePod
from reberth.model.wording import counted

log = logging.getLogger(__name__)

Entry = PodInfo | NodeInfo | None
Subscriber = Callable[[Entry, Entry], object]

_PARALLEL_READS = 8
_TICK = 0.1


class ClusterCache:
    def __init__(
        self,
        api: Api,
        gpu_resources: Iterable[str] = (GPU,),
        *,
        model_label: str = MODEL_LABEL,
        timing: Timing | None = None,
    ) -> None:
        self.ledger, self._clock = Ledger(gpu_resources, model_label), api.clock
        self._pods = Watch(api, POD, WirePod, self._put_pod, self._remove_pod, timing=timing)
        self._nodes = Watch(api, NODE, WireNode, self._put_node, self._remove_node, timing=timing)
        self._dra = DraWatches(
            api,
            self.ledger,
            self._devices_changed,
            lambda: self._nodes.fresh and not self._nodes.error,
            timing,
        )
        self._node_names: dict[str, str] = {}  # by UID
        self._assumed: dict[str, str] = {}  # pod UID -> node
        self._subscribers: tuple[Subscriber, ...] = ()
        self._changed = asyncio.Event()

    @property
    def synced(self) -> bool:
        """True once everything has been listed in full."""
        return self._pods.synced and self._nodes.synced and self._dra.synced

    @property
    def age(self) -> float:
        """Seconds since all watches were last known to be alive. Infinite until synced."""
        return max(self._pods.age, self._nodes.age, self._dra.age)

    @property
    def fresh(self) -> bool:
        return self._pods.fresh and self._nodes.fresh and self._dra.fresh

    @property
    def error(self) -> KubeError | None:
        """The error that has broken one of the watches, or None while all work."""
        return self._pods.error or self._nodes.error or self._dra.error

    @property
    def skipped(self) -> int:
        """How many times an object was left out because it could not be decoded."""
        return self._pods.skipped + self._nodes.skipped + self._dra.skipped

    async def run(self) -> NoReturn:
        """Keeps the ledger current, until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._dra.run())
            await self._dra.tried.wait()  # or each pod would be counted again when its claim comes
            # A ledger counts a node's pods faster at once than one by one. But it needs a pod's node to count
            # its devices, and subscribers must see those.
            first, second = (self._nodes, self._pods) if self.ledger.dra.in_use else (self._pods, self._nodes)
            tasks.create_task(first.run())
            await first.listed.wait()
            await second.run()
        raise AssertionError("a watch never returns")

    async def load(self) -> Ledger:
        """Lists nodes and pods once, with no watch, and returns the ledger. A failure is not retried."""
        await self._nodes.load()
        await self._pods.load()
        return self.ledger

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Calls `subscriber(old, new)` at each change to a pod or node. Returns a function to unsubscribe."""
        self._subscribers += (subscriber,)

        def unsubscribe() -> None:
            self._subscribers = tuple(other for other in self._subscribers if other is not subscriber)

        return unsubscribe

    @contextmanager
    def subscribed(self, subscriber: Subscriber) -> Iterator[None]:
        """Calls `subscriber(old, new)` at each change to a pod or a node, until the block ends."""
        unsubscribe = self.subscribe(subscriber)
        try:
            yield
        finally:
            unsubscribe()

    async def until(self, predicate: Callable[[], object], timeout: float | None) -> bool:
        """Waits until the predicate holds, checking at each change and each tick. False on a time-out."""
        deadline = None if timeout is None else self._clock.monotonic() + timeout
        while not predicate():
            left = _TICK if deadline is None else deadline - self._clock.monotonic()
            if left <= 0:
                return False
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _TICK)):
                    await self._changed.wait()
        return True

    async def confirm(self, node_names: Iterable[str], timeout: float = 30.0) -> None:
        """Rereads these nodes, their slices and their pods into the ledger, ahead of the watch."""
        turns = asyncio.Semaphore(_PARALLEL_READS)

        async def read(name: str) -> None:
            def bound() -> list[str]:
                return [uid for uid in self.ledger.pods_on(name) if uid not in self._assumed]

            async with turns:
                await self.confirm_node(name)
                await self._dra.confirm_slices(name)
                await self._pods.read({"spec.nodeName": name}, bound)

        reads: list[asyncio.Task[Any]] = [asyncio.create_task(read(name)) for name in set(node_names)]
        try:
            async with asyncio.timeout(timeout):
                await asyncio.gather(*reads)
        except TimeoutError:
            nodes = counted(len(reads), "node")
            raise Unreachable(f"Could not read {nodes} afresh within {timeout:g} s") from None
        finally:
            for task in reads:
                task.cancel()

    async def confirm_node(self, name: str) -> None:
        """Rereads one node, but not its pods, from the API server into the ledger."""
        slots = self.ledger.slots
        await self._nodes.read(
            {"metadata.name": name}, lambda: [slots[name].node.uid] if name in slots else []
        )

    async def confirm_nodes(self) -> None:
        """Rereads every node, but no pods, from the API server into the ledger."""
        await self._nodes.read(None, lambda: self._node_names)

    async def confirm_pod(self, namespace: str, name: str, uid: str) -> PodInfo | None:
        """Rereads one pod into the ledger, and returns it. None if no pod has that name and UID."""

        def known() -> list[str]:
            pod = self.ledger.pods.get(uid)
            return [uid] if pod and (pod.namespace, pod.name) == (namespace, name) else []

        if is_namespace(namespace):  # a Defrag may name anything
            await self._pods.read({"metadata.name": name}, known, namespace)
        return self.ledger.pods[uid] if known() else None

    def assume(self, uid: str, node: str) -> None:
        """Counts a waiting pod as bound, until the cluster shows it bound or gone, or `forget` is called."""
        pod = self.ledger.waiting[uid]
        self._assumed[uid] = node
        self._record(replace(pod, node=node))

    def forget(self, uid: str) -> None:
        """Counts a pod that was assumed to be bound as waiting again, unless it is really bound or gone."""
        if self._assumed.pop(uid, None) is not None:
            self._record(replace(self.ledger.pods[uid], node=None))

    def is_assumed(self, uid: str) -> bool:
        return uid in self._assumed

    def _put_pod(self, wire: WirePod) -> None:
        pod = pod_from_wire(wire)
        if pod.uid in self._assumed:
            if pod.node is None:  # an event from before the Binding must not free the room
                pod = replace(pod, node=self._assumed[pod.uid])
            else:
                del self._assumed[pod.uid]
        self._record(pod)

    def _record(self, pod: PodInfo) -> None:
        self._tell(self.ledger.put_pod(pod), self.ledger.pods[pod.uid])

    def _remove_pod(self, uid: str) -> None:
        self._assumed.pop(uid, None)
        if old := self.ledger.remove_pod(uid):
            self._tell(old, None)

    def _put_node(self, wire: WireNode) -> None:
        node = node_from_wire(wire)
        slot = self.ledger.slots.get(node.name)
        if slot and slot.node.uid != node.uid:
            # The name was reused. The earlier node's events may still be on their way.
            if node.version < slot.node.version:
                return
            self._node_names.pop(slot.node.uid, None)
        self._node_names[node.uid] = node.name
        self._tell(self.ledger.put_node(node), self.ledger.slots[node.name].node)

    def _remove_node(self, uid: str) -> None:
        if (name := self._node_names.pop(uid, None)) is not None:
            self._tell(self.ledger.remove_node(name), None)

    def _devices_changed(self, nodes: NodeChanges) -> None:
        self._changed.set()
        for old, new in nodes:
            self._tell(old, new)

    def _tell(self, old: Entry, new: Entry) -> None:
        self._changed.set()
        for subscriber in self._subscribers:
            try:
                subscriber(old, new)
            except Exception:
                log.exception("A subscriber of the cache failed")


def may_unblock(old: Entry, new: Entry) -> bool:
    """True if a change could turn a blocked plan into a possible one. A new pod cannot."""
    if old is not None and new is not None:
        return replace(old, version=new.version) != new
    return new is None or isinstance(new, NodeInfo)
