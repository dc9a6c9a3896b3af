"""A reference to a workload, and the forms in which statuses and annotations store one."""

from typing import NamedTuple


class WorkloadRef(NamedTuple):
    """Names a pod's controller, or a controller above that. A pod with no controller stands for itself."""

    namespace: str
    group: str | None
    """The API group. None in a move of release 0.1, which did not store it."""
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def key(self) -> str:
        """Returns namespace/Kind/name, as holds and cooldowns store it.

        It has no group, so that replicas of two releases agree on it during an upgrade. The webhook may
        therefore gate the pod of a namesake in another group, whose gate is then lifted at once.
        """
        return f"{self.namespace}/{self.kind}/{self.name}"

    def matches(self, other: "WorkloadRef") -> bool:
        """True if both name the same workload. A group that is not known matches any."""
        return self.key == other.key and (self.group == other.group or None in (self.group, other.group))
