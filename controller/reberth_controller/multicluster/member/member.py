"""One member, as transfers and policies see it. It lasts as long as its name, and reconnects inside."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

from reberth.api.member_cluster import LOCAL, MemberCluster, MemberClusterSpec
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Unreachable
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.multicluster.member import trouble
from reberth_controller.multicluster.member.link import Link, run_while

_RESTART_SECONDS = 5.0


@dataclass(frozen=True)
class Expected:
    """A transfer in flight to a member."""

    pods: Sequence[PodInfo]
    """All of its parallel pods, unbound."""
    clone_uid: str | None = None
    """Once it exists. Its pods that the ledger has are not to be counted twice."""


class Member:
    def __init__(self, coordinator: Coordinator, resource: MemberCluster) -> None:
        cluster, self.local_snapshot = coordinator.context, coordinator.snapshot
        self.name = resource.metadata.name
        self.resource = resource
        self.link = Link(cluster)
        self.admission = asyncio.Lock()
        """Held from a fit's snapshot until `expected` has the transfer."""
        self.expected: dict[str, Expected] = {}
        """By the JobTransfer's UID."""
        self._cluster = cluster

    @property
    def labels(self) -> Mapping[str, str]:
        return self.resource.metadata.labels

    @property
    def spec(self) -> MemberClusterSpec:
        return self.resource.spec

    @property
    def api(self) -> Api:
        """Raises Unreachable while it has no usable credentials, or has not said which cluster it is."""
        if self.link.api is None:
            raise Unreachable(self.problem)
        return self.link.api

    @property
    def identity(self) -> str | None:
        """The UID of its namespace kube-system. It is that of `api` until the next await."""
        return self.link.identity

    @property
    def problem(self) -> str | None:
        """None when it is connected, listed and fresh. Otherwise `ledger` and `jobs` may be old, or empty."""
        found = self.link.trouble
        return found.message if found else None

    @property
    def ledger(self) -> Ledger:
        return self._cluster.ledger if self.name == LOCAL else self.link.view.cache.ledger

    @property
    def jobs(self) -> Mapping[str, Json]:
        """By UID. One that has ended has no template."""
        return self.link.view.jobs

    def pods_of(self, job_uid: str) -> list[PodInfo]:
        return self.link.view.pods_of(job_uid)

    def was_bound(self, job_uid: str) -> bool:
        """Whether this leader ever saw a pod of it with a node."""
        return job_uid in self.link.starts.bound

    def has_run(self, job_uid: str) -> bool:
        """Whether it ever saw one Running or Succeeded."""
        return job_uid in self.link.starts.ran

    def waiting_jobs(self) -> list[Json]:
        """Those that ask for GPUs."""
        return self.link.view.waiting_jobs()

    def free_gpus(self) -> dict[str, int]:
        """By model, on nodes that take pods."""
        return self.link.view.free_gpus()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._use(self.spec.kubeconfig_secret)
            except Exception as error:
                self.link.drop(trouble.of_nonsense(error))
                await asyncio.sleep(_RESTART_SECONDS)

    async def _use(self, secret: str | None) -> None:
        await run_while(self.link.run(secret), lambda: self.spec.kubeconfig_secret == secret)
