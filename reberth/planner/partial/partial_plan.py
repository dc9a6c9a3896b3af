"""Makes a partial plan: which pods go, where to, and why each of the others stays."""

from collections.abc import Callable
from dataclasses import replace

from reberth.api.nodedrain import NodeDrainSpec
from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.work_budget import Effort
from reberth.planner.assignment.explain import left_behind
from reberth.planner.optimize.improve import Improver
from reberth.planner.optimize.gpu_speed import at_pace, slowed
from reberth.planner.partial.choose_pods import Partial
from reberth.planner.result import Plan
from reberth.planner.partial.subset_review import Screening
from reberth.planner.assignment.targets import Targets, is_tied


def plan_part(
    whole: Attempt,
    wary: Targets | None,
    screening: Screening,
    spec: NodeDrainSpec,
    expired: Callable[[], bool],
) -> Plan:
    """`wary` are the targets without the nodes in quarantine, which are used only to move more pods."""
    partial, counting = Partial(whole, screening, expired), Effort(expired)
    attempt, steps = partial.largest(counting)
    if wary and (safer := attempt.to(wary).within(Effort(expired))) is not None:
        attempt, steps = attempt.to(wary), safer

    improver = Improver(steps, whole.targets, spec, expired)
    if improver.has_aim:
        improver.consider(attempt, steps)
        comparing = Effort(expired)
        for other, found in partial.as_large(steps, comparing):
            if attempt.targets is not wary:
                improver.consider(other, found)
            elif (safer := other.to(attempt.targets).within(comparing)) is not None:
                improver.consider(other.to(attempt.targets), safer)
        if not comparing.complete:
            improver.cut_short()

    best = improver.best
    if slowed(whole.world, best):
        chosen = screening.review(sorted(best, key=lambda step: step.pod.key)).steps
        best = at_pace(attempt.of(chosen), best, spec, expired)

    moving = {step.pod.uid for step in best}
    rest = [replace(step, sequence=None) for step in whole.relations.steps if step.pod.uid not in moving]
    rest.sort(key=lambda step: (-step.pod.priority, step.pod.key))
    free_to_go = screening.within_rations(rest, beside=best)
    free = {step.pod.uid for step in free_to_go}
    claims = Claims(whole.world.objects)
    return Plan(
        best,
        left=[screening.objection(step) for step in rest if step.pod.uid not in free]
        + left_behind(best, free_to_go, whole.world, whole.targets),
        unplaced=[step for step in free_to_go if step.replacement and not is_tied(step.replacement, claims)],
        optimal=counting.complete and bool(improver.optimal),
    )
