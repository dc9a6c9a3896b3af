"""The kinds of workload that Reberth knows. To add one, write its adapter and list it here."""

from reberth.workloads.base import Adapter
from reberth.workloads.deployment import DeploymentAdapter, ReplicaSetAdapter
from reberth.workloads.job import CronJobAdapter, JobAdapter
from reberth.workloads.stateful_set import StatefulSetAdapter

ADAPTERS = (DeploymentAdapter(), ReplicaSetAdapter(), JobAdapter(), CronJobAdapter(), StatefulSetAdapter())


def adapter_for(group: str | None, kind: str) -> Adapter | None:
    """Returns a workload kind's adapter, or None. The group counts: other operators have their own Job."""
    for adapter in ADAPTERS:
        if adapter.kind.kind == kind and group in (adapter.kind.group, None):
            return adapter
    return None
