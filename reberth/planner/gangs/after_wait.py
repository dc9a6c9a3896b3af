"""Warns, as a wait begins, of what onWaitTimeout: Move would do if the wait ran out at once."""

from reberth.api.moves import Action
from reberth.model.wording import counted
from reberth.planner.eligibility.gangs.review import gangs_of
from reberth.planner.result import Answer, Plan

_IF_NOW = "If waitTimeout ran out now,"


def waits_for_pods(plan: Plan) -> bool:
    return any(move.action == Action.WAIT and not move.pod.terminating for move in plan.moves)


def outlook(plan: Plan, after_wait: Answer) -> list[str]:
    """Returns warnings for the plan, given the answer to the same request once the wait is over."""
    known = {(found.namespace, found.pod) for found in plan.left}
    if blockers := [found for found in after_wait.blockers if (found.namespace, found.pod) not in known]:
        return [f"{_IF_NOW} the drain would be blocked: {blockers[0]}"]
    restarting = {gang.key for gang in gangs_of(plan.moves)}
    return [
        f"{_IF_NOW} {gang.title} would restart whole: {counted(len(gang.running), 'pod')}."
        for gang in gangs_of(after_wait.moves if isinstance(after_wait, Plan) else [])
        if gang.key not in restarting
    ]
