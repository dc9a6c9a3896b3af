"""Chooses the topology domains in which making room for a drain's gangs restarts the fewest pods."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice

from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.gangs.layouts import Layout, Layouts
from reberth.planner.make_room.gangs import cost_of_moves
from reberth.planner.make_room.search import Effort
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan
from reberth.solver.result import Expired

_MOST_LAYOUTS = 64
_MOST_SEARCHED = 8
"""Bounds the layouts that are not ruled out at once, and those that are tried once there is a plan."""


def in_best_domains(
    layouts: Layouts, make_room: Callable[[TargetSearch, Effort], Answer], expired: Expired
) -> Answer:
    """Returns the cheapest plan in the gangs' own domains or the likeliest others, or why their own has none.

    Each layout has a short search before any has a long one, since a hopeless one can take all the time.
    """

    def search_in(layout: Layout, effort: Effort) -> Answer:
        with layouts.searching(layout) as search:
            return make_room(search, effort)

    others = layouts.elsewhere(expired, making_room=True)
    if (second := next(others, None)) is None:
        return search_in(layouts.home, Effort())
    ledger, candidates = layouts.snapshot.ledger, chain([layouts.home, second], others)
    least = cost_of_moves(ledger, layouts.moves)
    best, undecided, proven, searched = None, list[Layout](), True, 0
    for layout in islice(candidates, _MOST_LAYOUTS):
        most = cost_of_moves(ledger, best.moves)[0] - least[0] if best else None
        answer = search_in(layout, Effort(most, exhaustive=False))
        if isinstance(answer, OutOfTime):
            undecided.append(layout)
        elif isinstance(answer, Plan):
            if cost_of_moves(ledger, answer.moves) <= least:
                return answer
            proven &= bool(answer.optimal)
            best = min(best or answer, answer, key=lambda plan: cost_of_moves(ledger, plan.moves))
        searched += bool(best) or isinstance(answer, OutOfTime)
        if searched > _MOST_SEARCHED:
            break
    if best:
        proven = proven and not undecided and next(candidates, None) is None and not expired()
        return replace(best, optimal=best.optimal and proven)
    answers = []
    for layout in undecided if layouts.home in undecided else [layouts.home, *undecided]:
        if isinstance(answer := search_in(layout, Effort()), Plan):
            return replace(answer, optimal=answer.optimal and len(undecided) == 1)
        answers.append(answer)
    return (
        answers[0] if all(isinstance(one, Infeasible) for one in answers) and not expired() else OutOfTime()
    )
