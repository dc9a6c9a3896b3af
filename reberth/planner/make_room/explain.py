"""Says why no moves make the room, once that is proven."""

from collections.abc import Callable
from itertools import count

from reberth.api import names
from reberth.api.moves import MOST_EXTRA_MOVES, Blocker
from reberth.api.reasons import Reason
from reberth.model.resources import describe, figure
from reberth.planner.make_room.validate import Referee
from reberth.solver.min_moves import Found, Goal, shift

_MOST_NAMED = 10
_LOOKS = 30
"""Bounds the search for a longer plan, which serves only to word the blocker."""


def why_no_shift(
    goal: Goal, referee: Referee, most: int, field: str, expired: Callable[[], bool]
) -> list[Blocker]:
    """`most` moves were allowed, by the spec's `field`. The first blocker is the cause; others name pods."""
    extras = referee.extras
    for column, resource in enumerate(extras.resources):
        needed = sum(arrival.need[column] for arrival in goal.arrivals)
        if needed and needed > (free := sum(max(room[column], 0) for room in goal.free)):
            return [not_enough_free(resource, needed, free)]
    if not any(map(extras.residents, range(len(goal.free)))):
        rank = "" if extras.ceiling is None else f" and has a priority of {extras.ceiling} or less"
        message = f"No pod that is free to move consents to it{rank}. {HOW_TO_CONSENT}"
        return [Blocker(reason=Reason.NOTHING_MOVABLE, message=message)]

    objections = list({(one.namespace, one.pod): one for one in extras.objections}.values())[:_MOST_NAMED]
    looks = count()
    longer = shift(goal, referee, MOST_EXTRA_MOVES, lambda: next(looks) >= _LOOKS or expired(), patient=False)
    if isinstance(longer, Found):
        needed = sum(move.pod.uid in extras.moves for move in longer.plan.moves)
        made = extras.request.moves_made
        allows = f"{most} more after the {made} made" if made else str(most)
        takes = (
            f"It takes {needed} move{'s' if needed > 1 else ''}"
            if longer.optimal
            else f"{needed} moves would do"
        )
        message = f"{takes}, and {field} allows {allows}. Raise {field} to {made + needed}."
        return [Blocker(reason=Reason.TOO_MANY_MOVES, message=message), *objections]
    message = (
        f"No plan of up to {most} moves makes the room, with the pods that may move. "
        f"Add a node, or let more pods move: {HOW_TO_CONSENT[0].lower()}{HOW_TO_CONSENT[1:]}"
    )
    return [Blocker(reason=Reason.NO_PLACEMENT, message=message), *objections]


HOW_TO_CONSENT = f"Label pods, or their namespace, {names.MOVABLE_LABEL}=true."


def not_enough_free(resource: str, needed: int, free: int) -> Blocker:
    message = (
        f"It takes {describe(resource, needed)}, and all usable nodes together have {figure(resource, free)} "
        "free, so no move can help. Add a node, or wait for pods to end."
    )
    return Blocker(reason=Reason.NOT_ENOUGH_FREE, message=message)
