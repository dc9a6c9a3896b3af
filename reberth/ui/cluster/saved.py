"""Serves saved files as a cluster that never changes, and in which nothing can be changed."""

from collections.abc import Sequence
from dataclasses import replace

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.ui.cluster.base import Cluster, CopiedSource
from reberth.views import Failure
from reberth.views.saved.cluster import SavedCluster
from reberth.views.saved.gaps import fill_gaps
from reberth.views.source import Source, saved_reading

_NO_CHANGES = (
    "This is a saved file, so nothing can be changed. Run reberth ui without -f for the live cluster."
)


class FileCluster(Cluster):
    def __init__(self, source: Source) -> None:
        self._files = source.files
        self._saved, self.installed = source.read_files()
        self._filled = self._copy()
        with source.blaming_files("read"):
            ledger = self._filled.ledger
            fill_gaps(self._filled, [pod for pod in ledger.pods.values() if ledger.gpus(pod.requests)])

    @property
    def api(self) -> Api:
        raise Failure(_NO_CHANGES)

    async def describe(self) -> Json:
        return {"files": ["stdin" if name == "-" else name for name in self._files], "readOnly": True}

    async def why_not(self, verb: str, kind: Kind, namespace: str | None = None) -> str | None:
        return _NO_CHANGES

    async def may_list(self, kind: Kind) -> bool:
        return True

    def ledger(self) -> Ledger:
        return self._filled.ledger

    def why_stale(self) -> None:
        return None

    def source(self) -> Source:
        return CopiedSource(files=self._files, reading=saved_reading(self._copy(), self.installed))

    async def owners(self, pods: Sequence[PodInfo]) -> Objects:
        return self._filled.objects

    async def objects(self, kind: Kind, namespace: str | None = None) -> list[Json]:
        unplanned = (obj for _, obj in self._saved.others if obj["kind"] == kind.kind)
        return [
            obj
            for obj in (*self._saved.objects.everywhere(kind.kind), *unplanned)
            if obj.get("apiVersion") in (None, kind.api_version)
            and dig(obj, "metadata", "name")
            and namespace in (None, obj["metadata"].get("namespace"))
        ]

    def _copy(self) -> SavedCluster:
        """Returns the files' contents, to which a plan can add what it has to assume."""
        saved = self._saved
        return replace(saved, ledger=saved.ledger.copy(), objects=saved.objects.copy(), notes=[*saved.notes])
