"""The kinds of a gang's owner that Reberth knows. To add one, write its adapter and list it here."""

from collections.abc import Iterable

from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import DEPLOYMENT, REPLICA_SET, STATEFUL_SET, Kind
from reberth.model.objects import Objects
from reberth.model.pod import Owner
from reberth.workloads.gangs.kinds.base import GangKind
from reberth.workloads.gangs.kinds.batch_job import BatchJob
from reberth.workloads.gangs.kinds.described import Described, description_of
from reberth.workloads.gangs.kinds.jobset import JobSet, TrainJob
from reberth.workloads.gangs.kinds.kubeflow import TRAINING_JOBS, MPIJob
from reberth.workloads.gangs.kinds.leader_worker_set import LeaderWorkerSet
from reberth.workloads.gangs.kinds.ray import RayCluster, RayJob
from reberth.workloads.gangs.kinds.volcano import VolcanoJob

GANG_KINDS: tuple[GangKind, ...] = (
    BatchJob(),
    JobSet(),
    TrainJob(),
    *TRAINING_JOBS,
    MPIJob(),
    RayCluster(),
    RayJob(),
    LeaderWorkerSet(),
    VolcanoJob(),
)

_BY_NAME = {(each.kind.group, each.kind.kind): each for each in GANG_KINDS}
_CONTROLLERS = (DEPLOYMENT, REPLICA_SET, STATEFUL_SET, *(each.kind for each in GANG_KINDS))


def built_in_kind(group: str | None, kind: str) -> GangKind | None:
    return _BY_NAME.get((group or "", kind))


def gang_kind_of(owner: Owner, objects: Objects) -> GangKind | None:
    """Returns the adapter for the owner's kind, if that is built in or has been described."""
    if known := built_in_kind(owner.group, owner.kind):
        return known
    description = description_of(owner.group, owner.kind, objects)
    return Described(description, _CONTROLLERS) if description else None


def api_kind_of(owner: Owner, adapter: GangKind) -> Kind:
    """Returns where the owner is read and written: in the version that its operator uses."""
    return Kind(owner.api_version, owner.kind, adapter.kind.plural)


def suspendable_kinds(described: Iterable[DescribedKind] = ()) -> list[tuple[Kind, str]]:
    """Returns each kind that Reberth may suspend, with its suspend field. A cluster need not serve them."""
    further = (Described(each) for each in described if not built_in_kind(each.api_kind.group, each.kind))
    adapters = (*GANG_KINDS, MPIJob("kubeflow.org/v1"), *further)
    return [(each.kind, each.suspend_field) for each in adapters if each.suspend_field]
