"""What the mover needs to know of the resource whose plan it carries out."""

from typing import Protocol

from reberth.planner.request import PlanRequest
from reberth_controller.mover.record import Setback


class Mission(Protocol):
    @property
    def move_timeout(self) -> float:
        """Seconds that one move may take."""

    @property
    def wait_timeout(self) -> str | None: ...

    def request(self) -> PlanRequest:
        """What the planner is asked; each move is checked against it again."""

    def setback(self) -> Setback | None:
        """A change that leaves the plan's moves possible, but no longer enough."""
