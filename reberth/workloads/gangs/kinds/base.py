"""The interface that each kind of a gang's owner implements, and the values that it exchanges."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reberth.api.kinds import Kind
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.gang import Colocated


class Member(NamedTuple):
    pod: PodInfo
    chain: Sequence[OwnerLink]


class Obstacle(NamedTuple):
    """What keeps a gang from being restarted."""

    reason: Reason
    cause: str
    remedy: str = ""
    """What lifts it, other than a pod rule. It begins a sentence."""
    can_wait: bool = True
    """False if the pods stay although their job has ended."""


class GangKind:
    """Says how one kind of owner runs a gang, and what stopping its pods does to it."""

    kind: Kind
    suspend_field: str | None = None
    """The boolean that makes it delete its pods with no failure counted, as a path with dots."""
    controllers: tuple[str, ...] = ()
    """The values of `managedBy` that stand for its usual controller."""
    keeps_pod_names = False
    must_be_read = True
    """Whether a restart is refused if the object could not be read."""

    def gang_name(self, link: OwnerLink) -> str | None:
        """Returns Kind/name, if all pods below this owner are one gang."""
        return f"{self.kind.kind}/{link.owner.name}"

    def size(self, body: Json, objects: Objects) -> int:
        """Returns how many pods it runs now when it is whole, or 0 if it does not say."""
        return 0

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        """Yields the kind and name of the controllers between it and its pods. None stands for any name."""
        return ()

    def obstacle(self, body: Json) -> Obstacle | None:
        """Returns what forbids a restart, however the pods are stopped."""
        return None

    def why_not_suspended(self, body: Json) -> str | None:
        """Returns why this object's suspend field is of no use, so that its pods would have to be evicted."""
        return None

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        """Returns why it would fail, or count a failure, if these pods of its own were evicted together."""
        return None

    def excuses(self, body: Json, below: OwnerLink, members: Sequence[Member]) -> bool:
        """True if it makes up, at no cost, for what evicting these pods does to an owner below it."""
        return False

    def colocated(self, link: OwnerLink, members: Sequence[Member]) -> Iterable[Colocated]:
        """Yields the sets of its pods that it keeps in one topology domain."""
        return ()

    def starts_in_stages(self, body: Json) -> bool:
        """True if it creates some pods only once others run."""
        return False

    def warnings(self, body: Json, *, suspended: bool) -> Iterable[str]:
        """Yields what a restart costs it, in words that follow its name."""
        return ()

    def switches(self, body: Json) -> Json:
        """Returns the part of the object that has its suspend field, and `managedBy` and the deadline too."""
        found = dig(body, *(self.suspend_field or "spec.").split(".")[:-1])
        return found if isinstance(found, dict) else {}

    def is_suspended(self, body: Json) -> bool:
        return self.suspend_field is not None and dig(body, *self.suspend_field.split(".")) is True


def annotation_of(body: Json | None, key: str) -> str:
    return str(dig(body, "metadata", "annotations", key, default=""))
