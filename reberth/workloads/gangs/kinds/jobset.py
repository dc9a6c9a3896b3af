"""A JobSet, and Kubeflow's TrainJob, which runs one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reberth.api.kinds import JOB, Kind
from reberth.model.annotations import JOBSET_TOPOLOGY
from reberth.model.objects import Json, Objects, count_at, dig, items_at
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.gang import Colocated
from reberth.workloads.gangs.kinds.base import GangKind, Member, annotation_of
from reberth.workloads.gangs.kinds.batch_job import pods_wanted
from reberth.workloads.job import failure_reason

NAME_LABEL = "jobset.sigs.k8s.io/jobset-name"
_MOST_JOBS = 10_000  # of one replicated job; a saved file can claim any number
_BY_NODE_SELECTOR = "alpha.jobset.sigs.k8s.io/node-selector"


class JobSet(GangKind):
    kind = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
    suspend_field, controllers = "spec.suspend", ("jobset.sigs.k8s.io/jobset-controller",)

    def size(self, body: Json, objects: Objects) -> int:
        size, namespace = 0, body["metadata"].get("namespace", "")
        for name, replicated in _jobs(body):
            if job := objects.get(JOB.kind, name, namespace):
                size += pods_wanted(job)
            elif all(after.get("status") != "Complete" for after in items_at(replicated, "dependsOn")):
                size += pods_wanted(dig(replicated, "template", default={}))
        return size

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        return ((JOB, name) for name, _ in _jobs(body))

    def excuses(self, body: Json, below: OwnerLink, members: Sequence[Member]) -> bool:
        """True if the evictions fail the Job, and the JobSet's first rule for that restarts it uncounted."""
        if below.body is None or not (reason := failure_reason(below.body, [m.pod for m in members])):
            return False
        replicated = dict(_jobs(body)).get(below.owner.name, {}).get("name")
        for rule in items_at(body, "spec", "failurePolicy", "rules"):
            reasons, targets = rule.get("onJobFailureReasons"), rule.get("targetReplicatedJobs")
            if reason in (reasons or [reason]) and replicated in (targets or [replicated]):
                free = rule.get("action") == "RestartJobSetAndIgnoreMaxRestarts"
                if not (free and rule.get("onJobFailureMessagePatterns")):  # those may not match
                    return free
        return False

    def colocated(self, link: OwnerLink, members: Sequence[Member]) -> Iterable[Colocated]:
        """Yields the pods of each Job that has a domain to itself."""
        templates = {name: dig(each, "template") for name, each in _jobs(link.body)} if link.body else {}
        by_job = defaultdict(list)
        for pod, chain in members:
            marked = (chain[0].body, templates.get(chain[0].owner.name), link.body)
            keys = (
                pod.annotations.get(JOBSET_TOPOLOGY),
                *(annotation_of(m, JOBSET_TOPOLOGY) for m in marked),
            )
            if (key := next(filter(None, keys), None)) and not annotation_of(link.body, _BY_NODE_SELECTOR):
                by_job[key, pod.owner].append(pod.uid)
        return (Colocated(key, frozenset(uids)) for (key, _), uids in by_job.items())

    def starts_in_stages(self, body: Json) -> bool:
        in_order = dig(body, "spec", "startupPolicy", "startupPolicyOrder") == "InOrder"
        replicated = items_at(body, "spec", "replicatedJobs")
        return (in_order and len(replicated) > 1) or any(each.get("dependsOn") for each in replicated)


class TrainJob(GangKind):
    """Its JobSet has its size, since that may come from a runtime."""

    kind = Kind("trainer.kubeflow.org/v1alpha1", "TrainJob", "trainjobs")
    suspend_field, controllers = "spec.suspend", ("trainer.kubeflow.org/trainjob-controller",)

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        return [(JobSet.kind, body["metadata"]["name"])]


def _jobs(jobset: Json) -> Iterator[tuple[str, Json]]:
    """Yields the name of each of its Jobs, with that Job's entry in `replicatedJobs`."""
    for replicated in items_at(jobset, "spec", "replicatedJobs"):
        for index in range(min(count_at(replicated, "replicas", default=1), _MOST_JOBS)):
            yield f"{jobset['metadata']['name']}-{replicated.get('name')}-{index}", replicated
