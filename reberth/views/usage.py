"""What `reberth top` reports, read from a cluster or from files."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from reberth.model.decode import selector_from_json
from reberth.model.ledger import Ledger, NodeState
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.placement.gpu_usage import Room, gpu_kinds, held_by_node, survey
from reberth.placement.waiting import PendingCause, causes, waiting_gpu_pods
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.source import Reading, Source
from reberth.views.waiting_gangs import GangEntry, read_waiting_gangs


@dataclass(frozen=True)
class Pool:
    """The selected nodes that have one GPU resource, with their GPU counts, each and in total."""

    resource: str
    room: Room
    nodes: list[tuple[NodeState, Room]]
    closed: ClosedNodes

    def to_json(self) -> Json:
        nodes = [
            {
                "name": node.name,
                **_counts(room),
                "cordoned": node.unschedulable,
                "ready": node.ready,
                "fenced": node.fenced,
                "taints": list(map(str, self.closed.taints(node))),
            }
            for node, room in ((slot.node, room) for slot, room in self.nodes)
        ]
        fragmentation = {"stranded": self.room.stranded, "largestFit": self.room.largest_fit}
        return {"resource": self.resource, **_counts(self.room), **fragmentation, "nodes": nodes}


class Usage:
    """The report of `reberth top`: GPU usage on the selected nodes, and why each pending GPU pod waits."""

    def __init__(self, reading: Reading, objects: Objects, selector: Json | None) -> None:
        ledger, self.namespace, self.notes = reading.ledger, reading.installed.namespace, reading.notes
        chosen = selector and selector_from_json(selector)
        slots = (ledger.slots[name] for name in sorted(ledger.slots))
        self.slots = [slot for slot in slots if not chosen or chosen.matches(slot.node.labels)]
        self._is_gpu, self._closed = ledger.is_gpu, ClosedNodes(ledger)
        pools = (self._pool(ledger, resource) for resource in gpu_kinds(ledger, self.slots))
        self.pools = [pool for pool in pools if pool.nodes]
        self.waiting: list[tuple[PodInfo, PendingCause]] = list(causes(ledger, objects))
        self.gangs: list[GangEntry] = []
        """The gangs that wait. Their GPU pods are in `waiting` too, each judged alone."""

    def _pool(self, ledger: Ledger, resource: str) -> Pool:
        holds = held_by_node(ledger, resource, self.namespace)
        count = partial(survey, resource=resource, holds=holds, is_open=self._closed.is_open)
        nodes = [(slot, room) for slot in self.slots if (room := count([slot])).nodes]
        return Pool(resource, count(self.slots), nodes, self._closed)

    def gpus_of(self, pod: PodInfo) -> int:
        return sum(count for name, count in pod.requests.items() if self._is_gpu(name))

    def to_json(self) -> Json:
        titles = {uid: gang.title for gang in self.gangs for uid in gang.uids}
        waiting = [
            {
                "namespace": pod.namespace,
                "pod": pod.name,
                "gpus": {name: count for name, count in pod.requests.items() if self._is_gpu(name)},
                "reason": cause.reason,
                "message": cause.message,
                **({"gang": titles[pod.uid]} if pod.uid in titles else {}),
            }
            for pod, cause in self.waiting
        ]
        return {
            "gpus": [pool.to_json() for pool in self.pools],
            "waiting": waiting,
            "waitingGangs": [gang.to_json() for gang in self.gangs],
            "warnings": list(dict.fromkeys(self.notes)),
        }


def read_usage(source: Source, selector: Json | None, *, assume_consent: bool = False) -> Usage:
    async def load(reading: Reading) -> Usage:
        # Owners have no bearing on where a pod fits, so they are read only for gangs.
        waiting = [replace(pod, owner=None) for pod in waiting_gpu_pods(reading.ledger) if not pod.gates]
        objects = await reading.reader.objects_for(waiting)
        usage = Usage(reading, objects, selector)
        usage.gangs = await read_waiting_gangs(reading, usage.waiting, assume_consent=assume_consent)
        return usage

    with source.blaming_files("read"):
        return source.read(load)


def _counts(room: Room) -> Json:
    return {name: getattr(room, name) for name in ("total", "used", "held", "free", "closed")}
