"""What the routes need of a cluster, whether it is live or saved."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.views.installation import Installation
from reberth.views.source import Reading, Source

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class CopiedSource(Source):
    """A copy of a cluster that has been read already, for one preview in a thread of its own."""

    reading: Reading

    def read(self, load: Callable[[Reading], Awaitable[T]]) -> T:
        async def loaded() -> T:
            return await load(self.reading)

        return asyncio.run(loaded())


class Cluster(ABC):
    installed: Installation
    user: str | None = None
    version = 0
    """Rises with each change to a pod or a node."""

    @property
    @abstractmethod
    def api(self) -> Api:
        """Returns the client for changes. Raises Failure if there is none, or the page is read-only."""

    @abstractmethod
    async def describe(self) -> Json:
        """Returns which cluster this is, and who the user is in it."""

    @abstractmethod
    async def why_not(self, verb: str, kind: Kind, namespace: str | None = None) -> str | None:
        """Returns why the user cannot make such a change from this page, or None if they can."""

    @abstractmethod
    async def may_list(self, kind: Kind) -> bool:
        """True if the user may list this kind across the cluster."""

    @abstractmethod
    def ledger(self) -> Ledger | None:
        """Returns the nodes and pods, or None while they are being listed. Raises if that is denied."""

    @abstractmethod
    def why_stale(self) -> str | None:
        """Returns why what is shown may be out of date, or None."""

    @abstractmethod
    def source(self) -> Source:
        """Returns a copy of the cluster as it is now."""

    @abstractmethod
    async def owners(self, pods: Sequence[PodInfo]) -> Objects:
        """Returns the objects that tell which gangs these pods are in."""

    @abstractmethod
    async def objects(self, kind: Kind, namespace: str | None = None) -> list[Json]:
        """Returns the objects of a kind; of pods, at least those of Jobs. It is cheap to call often."""

    async def if_readable(self, kind: Kind, namespace: str | None = None) -> list[Json]:
        """Returns the objects of a kind, or none if the cluster lacks it or the user may not list it."""
        try:
            return await self.objects(kind, namespace)
        except (Forbidden, NotFound):
            return []

    def deleted(self, kind: Kind) -> list[Json]:
        """Returns the last state of the objects of a cluster-wide kind that were seen to be deleted."""
        return []
