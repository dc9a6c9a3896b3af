"""When, in the life of a scenario's drains, something is to happen."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.soak.history import condition

START, PLANNED, RESERVED, EVICTED = "start", "a plan is written", "all room is held", "a pod is evicted"
BLOCKED, SERVICING = "a drain waits for room", "a rollout has a node serviced"


@dataclass
class Cue:
    moment: str
    delay: float
    act: Callable[[], object]
    """Called again if the API server does not answer."""
    repeats: bool = False


def moments_reached(drains):
    reached = {START}
    for drain in drains:
        if drain.get("status", {}).get("blockedSince"):
            reached.add(BLOCKED)
        if any(node.get("state") == "Maintenance" for node in drain.get("status", {}).get("nodes", ())):
            reached.add(SERVICING)
        if condition(drain, "Planned") == "True":
            reached.add(PLANNED)
        if condition(drain, "Reserved") == "True":
            reached.add(RESERVED)
        if any(move.get("startedAt") for move in drain.get("status", {}).get("moves", ())):
            reached |= {RESERVED, EVICTED}
    return reached
