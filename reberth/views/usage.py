"""What `reberth top` reports, read from a cluster or from files."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.cli.failure import Failure
from reberth.cli.options.common import Connection
from reberth.model.decode import selector_from_json
from reberth.model.ledger import Ledger, Slot
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth.model.saved.gaps import fill_gaps
from reberth.placement.room import Room, gpu_kinds, held_by_node, survey
from reberth.placement.waiting import Cause, causes, waiting_gpu_pods
from reberth.views import sources


@dataclass(frozen=True)
class Pool:
    """The chosen nodes that have one kind of GPU."""

    resource: str
    room: Room
    nodes: list[tuple[Slot, Room]]

    def to_json(self) -> Json:
        room = self.room
        return {
            "resource": self.resource,
            **_counts(room),
            "stranded": room.stranded,
            "largestFit": room.largest_fit,
            "nodes": [
                {
                    "name": slot.node.name,
                    **_counts(own),
                    "cordoned": slot.node.unschedulable,
                    "ready": slot.node.ready,
                }
                for slot, own in self.nodes
            ],
        }


class Usage:
    """`selector` chooses the nodes to count. A waiting pod is still judged against all of them."""

    def __init__(
        self,
        ledger: Ledger,
        objects: Objects,
        selector: Json | None,
        namespace: str,
        notes: Sequence[str] = (),
    ) -> None:
        chosen = selector and selector_from_json(selector)
        slots = (ledger.slots[name] for name in sorted(ledger.slots))
        self.slots = [slot for slot in slots if not chosen or chosen.matches(slot.node.labels)]
        self.namespace, self.notes = namespace, notes
        pools = (self._pool(name, held_by_node(ledger, name, namespace)) for name in gpu_kinds(self.slots))
        self.pools = [pool for pool in pools if pool.nodes]
        self.waiting: list[tuple[PodInfo, Cause]] = list(causes(ledger, objects))

    def _pool(self, resource: str, holds: Counter[str]) -> Pool:
        nodes = [(slot, room) for slot in self.slots if (room := survey([slot], resource, holds)).nodes]
        return Pool(resource, survey(self.slots, resource, holds), nodes)

    def to_json(self) -> Json:
        waiting = [
            {
                "namespace": pod.namespace,
                "pod": pod.name,
                "gpus": {name: count for name, count in pod.requests.items() if is_gpu(name)},
                "reason": cause.reason,
                "message": cause.message,
            }
            for pod, cause in self.waiting
        ]
        return {"gpus": [pool.to_json() for pool in self.pools], "waiting": waiting, "warnings": self.notes}


def from_cluster(
    connection: Connection, selector: Json | None, namespace: str | None, model_label: str | None
) -> Usage:
    from reberth.kube.client.api import connect
    from reberth.kube.gather import gather

    async def read() -> Usage:
        async with connect(connection.kubeconfig, connection.context) as api:
            ledger = await sources.read_ledger(api)
            installed = await sources.find_installation(api, namespace)
            installed.label_models(ledger, model_label)
            notes: list[str] = []
            objects = await gather(api, _judged(ledger), notes=notes)
            return Usage(ledger, objects, selector, installed.namespace, notes)

    return asyncio.run(read())


def from_files(
    paths: Sequence[str], selector: Json | None, namespace: str | None, model_label: str | None
) -> Usage:
    saved = sources.read_files(paths)
    saved.kinds.add("PodDisruptionBudget")  # nothing is evicted, so their absence needs no note
    try:
        installed = sources.saved_installation(saved, namespace)
        installed.label_models(saved.ledger, model_label)
        notes = fill_gaps(saved, _judged(saved.ledger))
        return Usage(saved.ledger, saved.objects, selector, installed.namespace, notes)
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        # The fit rules trust volumes to be as an API server would have them.
        raise Failure(
            f"Cannot read {', '.join(paths)}: {error!r}. If the file was edited, save it again; "
            "if not, this is a bug."
        ) from error


def _judged(ledger: Ledger) -> list[PodInfo]:
    """Without their owners, which have no bearing on where a pod fits."""
    return [replace(pod, owner=None) for pod in waiting_gpu_pods(ledger) if not pod.gates]


def _counts(room: Room) -> Json:
    return {name: getattr(room, name) for name in ("total", "used", "held", "free", "closed")}
