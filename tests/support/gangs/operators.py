"""All stand-in operators of one cluster, and what they have counted."""

from collections import Counter, defaultdict

from reberth.api.kinds import JOB, NODE, POD, STATEFUL_SET
from reberth.model.objects import controller_of, dig
from tests.support.gangs import custom, jobset, kubeflow, kueue, leader_worker_set, ray, scheduler, volcano
from tests.support.gangs.base import Refused, annotations_of, labels_of, name_of, uid_of

_OPERATORS = (
    kueue.KueueJobs,
    kueue.KueuePodGroups,
    kubeflow.TrainingOperator,
    kubeflow.MpiOperator,
    jobset.Trainer,
    jobset.JobSetController,
    leader_worker_set.LeaderWorkerSetController,
    ray.RayJobController,
    ray.RayClusterController,
    volcano.VolcanoController,
    custom.SimulationOperator,
    scheduler.AllOrNoneScheduler,
)
BUILT_IN_KINDS = (NODE, POD, JOB, STATEFUL_SET)
CUSTOM_KINDS = (
    *dict.fromkeys(kind for each in _OPERATORS for kind in each.kinds if kind not in BUILT_IN_KINDS),
    jobset.TRAINING_RUNTIME,
    kueue.WORKLOAD,
    volcano.POD_GROUP,
)


class Operators:
    """A cluster calls `record` with every change, `sync` after any, and `admit` with each new pod."""

    def __init__(self, api):
        self._operators = [operator(api) for operator in _OPERATORS]
        self._started = defaultdict(dict)  # by app, then the pod's UID
        self._children = defaultdict(set)
        self._failed_pods = Counter()  # by the Job's UID

    def failures(self, owner):
        """Returns how many failures were counted by this object's controller, and by those below it."""
        return self._failures(uid_of(owner))

    def starts(self, app):
        """Returns how often each member of the app has started, by a name that outlasts its pods."""
        return dict(Counter(self._started[app].copy().values()))

    def record(self, kind, obj):
        if kind == POD and obj["status"].get("phase") == "Running":
            self._started[labels_of(obj).get("app")][uid_of(obj)] = member_of(obj)
        if kind == JOB:
            self._failed_pods[uid_of(obj)] = dig(obj, "status", "failed", default=0)
        for reference in obj["metadata"].get("ownerReferences", ()):
            self._children[reference["uid"]].add(uid_of(obj))

    def sync(self):
        """Reconciles everything once. Returns False if a write was refused, and should be tried again."""
        done = True
        for operator in self._operators:
            for item in operator.work():
                try:
                    operator.reconcile(item)
                except Refused:
                    done = False
        return done

    def admit(self, pod):
        for operator in self._operators:
            operator.admit(pod)

    def _failures(self, uid):
        own = self._failed_pods[uid] + sum(operator.failures[uid] for operator in self._operators)
        return own + sum(map(self._failures, self._children[uid].copy()))


def member_of(pod):
    """Returns the name of the pod's place in its gang, which its replacement has too."""
    if (owner := controller_of(pod)) and (owner.group, owner.kind) == (JOB.group, JOB.kind):
        return f"{owner.name}-{annotations_of(pod).get(jobset.INDEX, 0)}"
    return annotations_of(pod).get(ray.MEMBER) or name_of(pod)
