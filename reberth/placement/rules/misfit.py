"""What a fit rule returns. "Does not fit" is a verdict with its numbers, not an exception."""

from msgspec import Struct

from reberth.model.resources import Resources, describe, figure


class Misfit(Struct, frozen=True):
    """Why a pod cannot go to a node."""

    rule: str
    """The kube-scheduler plugin that would say the same, if there is one."""
    message: str
    """The rest of a sentence that starts with the pod's name."""


class Shortfall(Struct, frozen=True):
    resource: str
    needed: int
    free: int

    def __str__(self) -> str:
        have = figure(self.resource, max(self.free, 0))
        return f"needs {describe(self.resource, self.needed)}; the node has {have} free"


def shortfall(requests: Resources, free: Resources) -> Shortfall | None:
    """Returns the first resource of which too little is free. A request of zero is not checked."""
    for resource, needed in requests.items():
        if needed > free.get(resource, 0) and needed:
            return Shortfall(resource, needed, free.get(resource, 0))
    return None
