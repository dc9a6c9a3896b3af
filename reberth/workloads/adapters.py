"""The kinds of workload that Reberth knows. To add one, write its adapter and list it here."""

from reberth.workloads.base import Adapter
from reberth.workloads.deployment import DeploymentAdapter, ReplicaSetAdapter
from reberth.workloads.job import CronJobAdapter, JobAdapter
from reberth.workloads.stateful_set import StatefulSetAdapter

ADAPTERS = (DeploymentAdapter(), ReplicaSetAdapter(), JobAdapter(), CronJobAdapter(), StatefulSetAdapter())


def adapter_for(group: str | None, kind: str) -> Adapter | None:
    """Finds the adapter by group and kind, since other operators have a Job or a StatefulSet of their own."""
    for adapter in ADAPTERS:
        if adapter.kind.kind == kind and group in (adapter.kind.group, None):
            return adapter
    return None
