"""Shares the work out between finding a plan and proving it the best. Work is counted, not timed."""

from collections.abc import Callable
from itertools import count
from typing import Generic

from reberth.solver.min_moves.descent import Best, Descent, Reach
from reberth.solver.min_moves.problem import Found, Goal, Rules, T
from reberth.solver.min_moves.survey import Survey
from reberth.solver.packing import Impossible, TimedOut

_WORK = 20_000
"""For one descent of the first round. Each further round has four times as much."""
_WIDTH = 3


def shift(
    goal: Goal, rules: Rules[T], most_moves: int, expired: Callable[[], bool], *, patient: bool = True
) -> Found[T] | Impossible | TimedOut:
    """The plan with the fewest moves, and then the fewest GPUs moved. No pod moves twice.

    It ends with the first round that finds a plan, so every machine that has the time gives the same one.
    Unless `patient`, there is only one round.
    """
    survey = Survey(goal, rules)
    if survey.lacks_room_in_all():
        return Impossible()
    search = _Deepening(survey, most_moves, expired)
    work = _WORK + 2 * len(goal.free) + 100 * len(goal.arrivals) + 50 * goal.empty
    proven = 0
    for turn in count():
        search.deepen(proven, work * 4**turn, _WIDTH * 2**turn)
        proven = search.deepen(proven, work * 4**turn, None)
        if search.best:
            return Found(search.best.plan, proven > search.best.cost[0] and not rules.unsure)
        if proven > most_moves and not rules.unsure:
            return Impossible()
        if proven > most_moves or not patient or expired():
            break
    return TimedOut()


class _Deepening(Generic[T]):
    def __init__(self, survey: Survey[T], most_moves: int, expired: Callable[[], bool]) -> None:
        self._survey, self._most, self._expired = survey, most_moves, expired
        self.best: Best[T] | None = None

    def deepen(self, least: int, work: int, width: int | None) -> int:
        """Allows ever more moves. Returns the lowest number that has not been searched to the end."""
        limit = least
        while limit <= self._most:
            descent = Descent(self._survey, Reach(least, limit, work, width), self.best, self._expired)
            if descent.run():
                least = limit + 1
            self.best = descent.best
            if limit == self._most or (self.best and (limit >= self.best.cost[0] or least <= limit)):
                break
            if self._expired():
                break
            limit = limit + 1 if least > limit else min(self._most, limit + 1 + limit // 3)
        return least
