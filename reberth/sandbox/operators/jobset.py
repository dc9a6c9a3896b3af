"""Stand-ins for the JobSet controller with its pod webhook, and for Kubeflow Trainer, which uses JobSets."""

from collections.abc import Iterator

from reberth.api.kinds import JOB, POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json
from reberth.sandbox.operators.base import (
    Operator,
    Refused,
    annotations_of,
    claim_domain,
    has_failed,
    is_terminating,
    key_for,
    labels_of,
    name_of,
    namespace_of,
    prefixed,
    uid_of,
    with_metadata,
)

JOB_SET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
TRAIN_JOB = Kind("trainer.kubeflow.org/v1alpha1", "TrainJob", "trainjobs")
TRAINING_RUNTIME = Kind("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "trainingruntimes")
EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
INDEX = "batch.kubernetes.io/job-completion-index"
_PREFIX = "jobset.sigs.k8s.io/"
_KEY = f"{_PREFIX}job-key"


class JobSetController(Operator):
    """Passes `suspend` to its Jobs. A failed Job, which it handles first, restarts or fails the set."""

    kinds = (JOB_SET,)

    def reconcile(self, job_set: Json) -> None:
        if has_failed(job_set):
            self.delete(self.children(job_set, JOB))
            return
        restarts, jobs = dig(job_set, "status", "restarts", default=0), self.children(job_set, JOB)
        old = [job for job in jobs if labels_of(job)[f"{_PREFIX}restart-attempt"] != str(restarts)]
        if old:
            self.delete(old, "Foreground")
        elif any(map(has_failed, jobs)):
            rules = dig(job_set, "spec", "failurePolicy", "rules", default=())
            if rules and rules[0]["action"] == "RestartJobSetAndIgnoreMaxRestarts":
                self.set_status(job_set, restarts=restarts + 1)
            elif restarts >= dig(job_set, "spec", "failurePolicy", "maxRestarts", default=0):
                self.fail(job_set)
            else:
                self.failures[uid_of(job_set)] += 1
                self.set_status(job_set, restarts=restarts + 1)
        else:
            self.create_missing(job_set, JOB, dict(self._jobs(job_set, restarts)))
            for job in jobs:
                self.set_suspend(job, job_set["spec"].get("suspend"))

    def admit(self, pod: Json) -> None:
        """Under exclusive topology, denies a follower until its leader is bound, and gives it that domain."""
        if not (topology_key := annotations_of(pod).get(EXCLUSIVE)):
            return
        if annotations_of(pod)[INDEX] == "0":
            claim_domain(pod, _KEY, topology_key, namespaceSelector={})
            return
        leaders = [
            other
            for other in self.api.list(POD, namespace_of(pod))
            if labels_of(other).get(_KEY) == labels_of(pod)[_KEY] and annotations_of(other)[INDEX] == "0"
        ]
        if len(leaders) != 1 or is_terminating(leaders[0]):
            raise Refused(
                f"expected 1 leader pod, but got {len(leaders)}. this is an expected, transient error"
            )
        if not (node := leaders[0]["spec"].get("nodeName")):
            raise Refused("leader pod not yet scheduled, not creating follower pod")
        domain = self.label_of_node(node, topology_key)
        pod["spec"].setdefault("nodeSelector", {})[topology_key] = domain

    def _jobs(self, job_set: Json, restarts: int) -> Iterator[tuple[str, Json]]:
        groups = job_set["spec"]["replicatedJobs"]
        places = [(group, index) for group in groups for index in range(group.get("replicas", 1))]
        exclusive = {key: value for key, value in annotations_of(job_set).items() if key == EXCLUSIVE}
        for position, (group, index) in enumerate(places):
            name = f"{name_of(job_set)}-{group['name']}-{index}"
            marks = {
                "jobset-name": name_of(job_set),
                "jobset-uid": uid_of(job_set),
                "replicatedjob-name": group["name"],
                "replicatedjob-replicas": group.get("replicas", 1),
                "global-replicas": len(places),
                "job-index": index,
                "job-global-index": position,
                "job-key": key_for(namespace_of(job_set), name),
                "restart-attempt": restarts,
            }
            marks, spec = prefixed(_PREFIX, marks), group["template"]["spec"]
            spec = {"completionMode": "Indexed", **spec, "suspend": bool(job_set["spec"].get("suspend"))}
            spec["template"] = with_metadata(spec["template"], marks, marks | exclusive)
            yield name, with_metadata({"spec": spec}, marks, marks | exclusive)


class Trainer(Operator):
    """Makes a JobSet from the TrainJob's runtime, and writes back a `suspend` that is set on the JobSet."""

    kinds = (TRAIN_JOB,)
    further_kinds = (TRAINING_RUNTIME,)

    def reconcile(self, job: Json) -> None:
        runtime = self.api.find(TRAINING_RUNTIME, job["spec"]["runtimeRef"]["name"], namespace_of(job))
        if not runtime:
            return
        spec, nodes = runtime["spec"]["template"]["spec"], job["spec"]["trainer"]["numNodes"]
        (group,) = spec["replicatedJobs"]
        template = {"spec": {**group["template"]["spec"], "parallelism": nodes, "completions": nodes}}
        spec = {**spec, "replicatedJobs": [{**group, "template": template}]}
        spec["suspend"] = bool(job["spec"].get("suspend"))
        self.create_missing(job, JOB_SET, {name_of(job): {"spec": spec}})
        for job_set in self.children(job, JOB_SET):
            self.set_suspend(job_set, spec["suspend"])
