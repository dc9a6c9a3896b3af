"""The interface that each kind of workload implements, and the values that it exchanges."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from reberth.api.kinds import Kind
from reberth.api.moves import Action
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import Owner, PodInfo
from reberth.model.selectors import Labels


@dataclass(frozen=True)
class Templates:
    """The pod templates behind a pod and behind its replacement."""

    NEXT_REVISION: ClassVar = "next"
    """Stands for the hash of a revision that its controller has not created yet."""

    old: Json | None = None
    """What the pod was made from, if that is known."""
    new: Json | None = None
    """What its replacement would be made from, if that may differ."""
    either: bool = False
    """A rollout is under way, and the replacement may come from either."""


class Objection(NamedTuple):
    """Why a pod may not be evicted. The message reads on from the pod's name, and ends with the way out."""

    pod: PodInfo
    reason: Reason
    message: str


@dataclass(frozen=True)
class Disruption:
    """The evictions that one plan would make among one controller's pods, with the context to judge them."""

    pods: Sequence[tuple[PodInfo, Action]]
    """Each has the action Move or Evict."""
    terminating: int
    """How many more of its pods are in the plan, but are terminating already."""
    neighbours: Iterable[PodInfo]
    """Every pod of the namespace."""
    restarting: Callable[[Sequence[PodInfo]], list[str]]
    """Names the pods of these pods' workload that are down only because a move is under way."""


@dataclass
class Findings:
    """A workload's objections to planned evictions, its warnings, and whether pods must go one at a time."""

    objections: list[Objection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    one_at_a_time: bool = False


@dataclass(frozen=True)
class OwnerLink:
    """One controller in the chain above a pod."""

    owner: Owner
    adapter: "Adapter | None"
    """None for another operator's kind."""
    body: Json | None
    """None if it has been deleted, or was not read: only the kinds of workloads and of gangs are."""

    def __str__(self) -> str:
        return f"{self.owner.kind} {self.owner.name}"


class Adapter:
    """Says how one kind of workload replaces evicted pods. Defaults assume `spec.replicas` and a template."""

    kind: ClassVar[Kind]
    revisions: ClassVar[Kind | None] = None
    """The kind of object in which it keeps its earlier pod templates."""

    def parent(self, own: WorkloadRef, pod_labels: Labels) -> WorkloadRef | None:
        """Returns the owner of `own`, if its name and a pod's labels tell: the webhook can read no more."""
        return None

    def templates(self, body: Json, pod: PodInfo, above: Sequence[OwnerLink], objects: Objects) -> Templates:
        """Returns the templates of the pod and of its replacement. `above` has this one's own controllers."""
        return Templates(dig(body, "spec", "template", default={}))

    def objection(self, body: Json, pod: PodInfo) -> Objection | None:
        """Returns why evicting this one pod would harm the workload, or bring no replacement."""
        return None

    def review(self, body: Json, disruption: Disruption) -> Findings:
        """Returns the objections and warnings for all of a plan's evictions from this workload together."""
        return Findings()

    def owes_pod(self, body: Json, pods: Sequence[PodInfo], evicted: str) -> bool:
        """True if the workload will still replace the pod named `evicted`. `pods` are its other live ones."""
        return len(pods) < int(body["spec"].get("replicas", 1))

    def backoff(self, body: Json, evicted: int) -> int:
        """Returns the most seconds for which it may delay new pods, now that so many have been evicted."""
        return 0

    def has_failed(self, body: Json) -> bool:
        """True if the workload has failed for good, and so creates no more pods."""
        return False


def with_label(template: Json, key: str, value: str) -> Json:
    metadata = template.get("metadata") or {}
    return {**template, "metadata": {**metadata, "labels": {**(metadata.get("labels") or {}), key: value}}}
