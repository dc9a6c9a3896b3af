"""Words the blockers of a search for extra moves that has been proven infeasible."""

from itertools import count

from reberth.api import names
from reberth.api.moves import MOST_EXTRA_MOVES, Blocker
from reberth.api.reasons import Reason
from reberth.model.resources import describe, figure
from reberth.planner.make_room.validate import Validator
from reberth.solver.min_moves.problem import Found
from reberth.solver.min_moves.search import fewest_moves
from reberth.solver.result import Expired

_TO_CONSENT = f"pods, or their namespace, {names.MOVABLE_LABEL}=true."
_MOST_NAMED = 10
_MOST_STEPS = 30
"""Bounds the search for a longer plan, which serves only to word the blocker."""


def why_no_room(validator: Validator, most: int, expired: Expired) -> list[Blocker]:
    """Returns why no `most` moves reach the goal. The first blocker is the cause; the others name pods."""
    movable, goal = validator.movable, validator.goal
    if shortage := goal.total_shortage():
        return [not_enough_free(movable.resources[shortage[0]], *shortage[1:])]
    if not any(map(movable.pods_on, range(len(goal.free)))):
        top = movable.top_priority
        rank = "" if top is None else f" and has a priority of {top} or less"
        message = f"No pod that is free to move consents to it{rank}. Label {_TO_CONSENT}"
        return [Blocker(reason=Reason.NOTHING_MOVABLE, message=message)]

    objections = list({(one.namespace, one.pod): one for one in movable.objections}.values())[:_MOST_NAMED]
    steps = count()
    longer = fewest_moves(
        goal, validator, MOST_EXTRA_MOVES, lambda: next(steps) >= _MOST_STEPS or expired(), exhaustive=False
    )
    if isinstance(longer, Found):
        needed, made = longer.cost[0], movable.request.moves_made
        field = "maxMoves" if movable.request.is_defrag else "maxExtraMoves"
        allows = f"{most} more after the {made} made" if made else str(most)
        moves = "moves" if needed > 1 else "move"
        takes = f"It takes {needed} {moves}" if longer.optimal else f"{needed} moves would do"
        message = f"{takes}, and {field} allows {allows}. Raise {field} to {made + needed}."
        return [Blocker(reason=Reason.TOO_MANY_MOVES, message=message), *objections]
    message = (
        f"No plan of up to {most} moves makes the room, with the pods that may move. "
        f"Add a node, or let more pods move: label {_TO_CONSENT}"
    )
    return [Blocker(reason=Reason.NO_PLACEMENT, message=message), *objections]


def not_enough_free(resource: str, needed: int, free: int) -> Blocker:
    message = (
        f"It takes {describe(resource, needed)}, and all usable nodes together have {figure(resource, free)} "
        "free, so no move can help. Add a node, or wait for pods to end."
    )
    return Blocker(reason=Reason.NOT_ENOUGH_FREE, message=message)
