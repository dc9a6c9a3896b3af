"""The interface that NodeDrain and Defrag each implement for the shared code that moves pods."""

from typing import Protocol

from reberth.planner.request import PlanRequest
from reberth_controller.mover.operation import Setback


class Goal(Protocol):
    """The steps in which a NodeDrain and a Defrag differ: planning, time limits, completion and release."""

    @property
    def move_timeout(self) -> float:
        """Returns the seconds that one move may take."""

    def request(self) -> PlanRequest:
        """Returns the current request to the planner. Each move is checked against it before its eviction."""

    def stop_if_due(self) -> None:
        """Stops the operation if a time limit of its spec has run out, or it is no longer wanted."""

    def setback(self) -> Setback | None:
        """Returns a change in the cluster that leaves the plan's moves possible, but no longer enough."""

    def has_new_pods(self) -> bool:
        """True if the spec lists a pod that the plan does not know of yet."""

    async def begin(self) -> None:
        """Tries to start: previews a dry run, refuses, holds room for a first plan, or waits for a retry."""

    async def plan_again(self) -> None:
        """Plans whatever is left to do and holds room for it, or else stops or goes back to waiting."""

    async def complete(self) -> Setback | None:
        """Does what follows the last move, and returns a setback if the goal is not reached after all."""

    async def release(self) -> str:
        """Unlabels the operation's nodes, and uncordons them if due. Returns the message for a success."""

    async def finalize(self) -> None:
        """Removes the finalizer of an operation that has ended, or keeps it for a later deletion."""
