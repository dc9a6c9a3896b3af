"""A pod's chain of controllers, as far up as it can be read."""

from dataclasses import dataclass

from reberth.model.objects import Json, Objects, controller_of
from reberth.model.pod import Owner, PodInfo

_GROUPS = {
    "ReplicaSet": "apps",
    "Deployment": "apps",
    "StatefulSet": "apps",
    "Job": "batch",
    "CronJob": "batch",
}
_LONGEST = 4  # owner references can form a cycle


@dataclass(frozen=True)
class Link:
    owner: Owner
    body: Json | None
    """None if it is gone, or another operator's."""

    @property
    def built_in(self) -> bool:
        """The kind alone does not tell: other operators have a StatefulSet or a Job of their own."""
        return _GROUPS.get(self.owner.kind) == self.owner.group

    def __str__(self) -> str:
        return f"{self.owner.kind} {self.owner.name}"


def chain_of(pod: PodInfo, objects: Objects) -> list[Link]:
    """The pod's own controller first."""
    chain: list[Link] = []
    owner = pod.owner
    while owner and len(chain) < _LONGEST:
        body = objects.resolve(owner, pod.namespace) if Link(owner, None).built_in else None
        chain.append(Link(owner, body))
        owner = controller_of(body) if body else None
    return chain


def controller_if(kind: str, pod: PodInfo, objects: Objects) -> Json | None:
    """The pod's own controller, if it is Kubernetes' own of that kind."""
    owner = pod.owner
    if owner is None or owner.kind != kind or owner.group != _GROUPS[kind]:
        return None
    return objects.resolve(owner, pod.namespace)


def ordinal_of(pod: PodInfo) -> int:
    """Its position in its StatefulSet."""
    suffix = pod.name.rpartition("-")[2]
    return int(suffix) if suffix.isdecimal() else 0
