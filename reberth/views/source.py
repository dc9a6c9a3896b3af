"""Reads a cluster for a read-only command, from the API server or from saved files."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import msgspec

from reberth.api import kinds
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.dra.objects import dra_object_from_text
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.model.wire import WireNode, WirePod
from reberth.pipeline import ObjectReader
from reberth.views import Failure
from reberth.views.installation import Installation, find_installation, saved_installation
from reberth.views.saved.cluster import SavedCluster, add_described, read_saved
from reberth.views.saved.documents import Unreadable
from reberth.views.saved.gaps import fill_gaps

if TYPE_CHECKING:
    from reberth.kube.client.api import Api

T = TypeVar("T")

_AT_A_STRETCH = 100
"""How many items of a list are taken in before the fetch of the next page gets a turn."""


@dataclass(frozen=True)
class Reading:
    """A cluster's pods and nodes, the controller's settings, and a way to read its other objects."""

    ledger: Ledger
    installed: Installation
    reader: ObjectReader
    notes: list[str]
    """What the reader has had to assume."""
    drains: Callable[[], Awaitable[list[Json]]]
    """Lists the NodeDrains."""
    namespace: str = "default"
    """That of the kubeconfig's context."""


@dataclass(frozen=True)
class Source:
    """Where to read a cluster from: saved files if any are given, and otherwise the kubeconfig's server."""

    kubeconfig: str | None = None
    context: str | None = None
    files: Sequence[str] = ()
    operator_namespace: str | None = None
    model_label: str | None = None

    def read(self, load: Callable[[Reading], Awaitable[T]]) -> T:
        """Reads the pods and nodes, and returns what `load` makes of them while the connection is open."""

        async def live() -> T:
            from reberth.kube.client.api import connect  # slow to import, and files need none of it

            async with connect(self.kubeconfig, self.context) as api:
                ledger = await _read_ledger(api)
                installed = await find_installation(api, self.operator_namespace)
                self.configure(ledger, installed)
                return await load(live_reading(api, ledger, installed))

        async def from_files() -> T:
            return await load(saved_reading(*self.read_files()))

        return asyncio.run(from_files() if self.files else live())

    def read_files(self) -> tuple[SavedCluster, Installation]:
        if self.kubeconfig is not None or self.context is not None:
            raise Failure("-f reads no cluster. Leave out either it, or --kubeconfig and --context.")
        try:
            saved = read_saved(self.files)
            installed = saved_installation(saved, self.operator_namespace)
            add_described(saved, installed.gang_kinds)
        except Unreadable as error:
            raise Failure(str(error)) from error
        self.configure(saved.ledger, installed)
        return saved, installed

    def configure(self, ledger: Ledger, installed: Installation) -> None:
        """Tells the ledger which resources are GPUs, and which label has their model."""
        ledger.model_label = self.model_label or installed.model_label
        ledger.set_gpu_resources(installed.gpu_resources)

    @contextmanager
    def blaming_files(self, verb: str) -> Iterator[None]:
        """Turns a crash in the block into a Failure that blames the input files, if files were read."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            if not self.files:
                raise
            advice = "If the file was edited, save it again; if not, this is a bug."
            raise Failure(f"Cannot {verb} {', '.join(self.files)}: {error!r}. {advice}") from error


def live_reading(api: "Api", ledger: Ledger, installed: Installation) -> Reading:
    from reberth.kube.gather import ApiReader

    notes = []
    has_claims = (pod.resource_claims or pod.has_extended_claim for pod in ledger.pods.values())
    if ledger.dra.unread and any(has_claims):
        notes.append(f"No DRA device is counted, since {ledger.dra.unread}.")
    reader, drains = ApiReader(api, notes, installed.gang_kinds), partial(_read_drains, api, notes)
    return Reading(ledger, installed, reader, notes, drains, api.transport.credentials.namespace)


def saved_reading(saved: SavedCluster, installed: Installation) -> Reading:
    """Returns a reading of saved files. Its reader adds what they lack to `saved`."""
    reader = _SavedReader(saved, saved.notes)
    return Reading(saved.ledger, installed, reader, reader.notes, reader.drains)


@dataclass(frozen=True)
class _SavedReader:
    saved: SavedCluster
    notes: list[str]

    async def movable_namespaces(self) -> list[Json]:
        return list(self.saved.objects.all("Namespace").values())

    async def kueue_workloads(self, namespace: str | None) -> list[Json]:
        return [
            one
            for one in self.saved.objects.everywhere("Workload")
            if namespace in (None, one["metadata"]["namespace"])
        ]

    async def drains(self) -> list[Json]:
        return list(self.saved.objects.all("NodeDrain").values())

    async def objects_for(self, pods: Sequence[PodInfo], *, surge: bool = False) -> Objects:
        self.notes.extend(fill_gaps(self.saved, pods, surge=surge))
        return self.saved.objects


async def _read_drains(api: "Api", notes: list[str]) -> list[Json]:
    try:
        return await api.list(kinds.NODE_DRAIN)
    except NotFound:  # Reberth is not installed
        return []
    except Forbidden:
        notes.append(
            "Not allowed to list NodeDrains, so a target may be a node that one is waiting to empty."
        )
        return []


async def _read_ledger(api: "Api") -> Ledger:
    """Lists every node, pod and DRA object. Unlike a watch it skips none, as one that is missing is room."""
    from reberth.kube.cache.dra import readable_kinds

    ledger, found = Ledger(), await readable_kinds(api)
    ledger.dra.unread = found if isinstance(found, str) else None
    try:
        for kind in () if isinstance(found, str) else found:
            async for page in api.pages(kind):
                for item in page.items or ():
                    ledger.put_dra(dra_object_from_text(kind.kind, item))
        await _read_each(api, kinds.NODE, WireNode, lambda node: ledger.put_node(node_from_wire(node)))
        await _read_each(api, kinds.POD, WirePod, lambda pod: ledger.put_pod(pod_from_wire(pod)))
    except ValueError as error:
        raise Failure(f"{api.transport.server} sent an object that cannot be read: {error}") from error
    return ledger


async def _read_each(api: "Api", kind: kinds.Kind, item_type: type[T], put: Callable[[T], object]) -> None:
    async with aclosing(api.decoded_pages(kind, item_type)) as pages:
        async for page in pages:
            items: Sequence[T | msgspec.Raw] = page.items or ()
            for count, item in enumerate(items):
                if count % _AT_A_STRETCH == 0:
                    await asyncio.sleep(0)
                put(msgspec.json.decode(item, type=item_type) if isinstance(item, msgspec.Raw) else item)
