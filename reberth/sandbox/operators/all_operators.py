"""All stand-in operators of one cluster, and what they have counted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from reberth.api.kinds import JOB, NODE, POD, STATEFUL_SET, Kind
from reberth.model.objects import controller_of, dig
from reberth.sandbox.client import Json
from reberth.sandbox.operators import jobset, kubeflow, kueue, leader_worker_set, ray, scheduler, volcano
from reberth.sandbox.operators.base import Api, Operator, Refused, annotations_of, labels_of, name_of, uid_of

OPERATORS: tuple[type[Operator], ...] = (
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
    scheduler.AllOrNoneScheduler,
)
BUILT_IN_KINDS = (NODE, POD, JOB, STATEFUL_SET)
_OnError = Callable[[Operator, Json, Exception], object]


def custom_kinds(operators: Iterable[type[Operator]]) -> list[Kind]:
    """Returns the kinds that these operators need CRDs for."""
    kinds = (kind for operator in operators for kind in (*operator.kinds, *operator.further_kinds))
    return [kind for kind in dict.fromkeys(kinds) if kind not in BUILT_IN_KINDS]


class Operators:
    """A cluster calls `record` with every change, `sync` after any, and `admit` with each new pod."""

    def __init__(self, api: Api, operators: Iterable[type[Operator]]) -> None:
        self._operators = [operator(api) for operator in operators]
        self._started: dict[str | None, dict[str, str]] = defaultdict(dict)  # by app, then the pod's UID
        self._children: dict[str, set[str]] = defaultdict(set)
        self._failed_pods = Counter[str]()  # by the Job's UID

    def failures(self, owner: Json) -> int:
        """Returns how many failures were counted by this object's controller, and by those below it."""
        return self._failures(uid_of(owner))

    def starts(self, app: str) -> dict[str, int]:
        """Returns how often each member of the app has started, by a name that outlasts its pods."""
        return dict(Counter(self._started[app].copy().values()))

    def record(self, kind: Kind, obj: Json) -> None:
        if kind == POD and obj["status"].get("phase") == "Running":
            self._started[labels_of(obj).get("app")][uid_of(obj)] = member_of(obj)
        if kind == JOB:
            self._failed_pods[uid_of(obj)] = dig(obj, "status", "failed", default=0)
        for reference in obj["metadata"].get("ownerReferences", ()):
            self._children[reference["uid"]].add(uid_of(obj))

    def sync(self, on_error: _OnError | None = None) -> bool:
        """Reconciles everything once. Returns False if a write was refused, and should be tried again.

        Any other exception goes to `on_error` with the operator and the object, or else is raised.
        """
        done = True
        for operator in self._operators:
            for item in operator.work():
                try:
                    operator.reconcile(item)
                except Refused:
                    done = False
                except Exception as error:
                    if not on_error:
                        raise
                    on_error(operator, item[0] if isinstance(item, list) else item, error)
        return done

    def admit(self, pod: Json) -> None:
        for operator in self._operators:
            operator.admit(pod)

    def _failures(self, uid: str) -> int:
        own = self._failed_pods[uid] + sum(operator.failures[uid] for operator in self._operators)
        return own + sum(map(self._failures, self._children[uid].copy()))


def member_of(pod: Json) -> str:
    """Returns the name of the pod's place in its gang, which its replacement has too."""
    if (owner := controller_of(pod)) and (owner.group, owner.kind) == (JOB.group, JOB.kind):
        return f"{owner.name}-{annotations_of(pod).get(jobset.INDEX, 0)}"
    return annotations_of(pod).get(ray.MEMBER) or name_of(pod)
