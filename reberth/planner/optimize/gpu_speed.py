"""Keeps moved pods off slower models of GPU, wherever a plan that is otherwise as good allows it.

It starts from a plan that exists, and takes another only if that is no worse by every other measure. So it
cannot cost a plan, or the proof that a plan is the best.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.nodedrain import NodeDrainSpec, Objective
from reberth.model.resources import is_gpu
from reberth.placement.rules.fit import shortfall
from reberth.placement.snapshot import World
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.work_budget import Effort
from reberth.planner.make_room.candidates import Extras
from reberth.planner.optimize.fewest_nodes import on_fewer_nodes, receivers
from reberth.planner.result import Plan, Step
from reberth.planner.make_room.validate import Referee
from reberth.solver.min_moves import Found, Goal, shift
from reberth.planner.assignment.targets import Targets

_MOST_SHIFTS = 16
_PODS_IN_A_WARNING = 20


def slowed(world: World, steps: Sequence[Step]) -> list[Step]:
    models = world.models
    return [
        step
        for step in steps
        if step.replacement
        and (slower := models.slower(step.replacement, step.pod.node))
        and models.model_on(step.target) in slower
    ]


def at_pace(
    attempt: Attempt, steps: list[Step], spec: NodeDrainSpec, expired: Callable[[], bool]
) -> list[Step]:
    """For a plan of this attempt. Pods on preferred nodes stay on such; FewestNodes gets no more nodes."""
    world, targets, effort = attempt.world, attempt.targets, Effort(expired)
    if not slowed(world, steps):
        return steps
    preferred = _preferred(targets)
    targets = targets.confining(s.replacement.uid for s in steps if s.replacement and s.target in preferred)
    moving = [(p, step.pod, step.replacement) for p, step in enumerate(attempt.relations.steps)]
    slower = {new.uid: (old.uid, world.models.slower(new, old.node)) for _, old, new in moving if new}

    def sparing(excused: frozenset[str]) -> Attempt:
        avoided = {new: models for new, (old, models) in slower.items() if old not in excused}
        return attempt.to(targets.avoiding(avoided))

    def plan_again(excused: frozenset[str]) -> Plan | None:
        trial = sparing(excused)
        found = trial.within(effort)
        if found and spec.objective == Objective.FEWEST_NODES and receivers(found) > receivers(steps):
            found = on_fewer_nodes(trial, receivers(steps) + 1, effort)
        return Plan(found) if found else None

    confined, strict = attempt.to(targets), sparing(frozenset())
    roles = {old.uid: (confined.role(p), strict.role(p)) for p, old, _ in moving}
    examples = {roles[step.pod.uid]: step.replacement or step.pod for step in slowed(world, steps)}
    hopeless = [
        role
        for role, new in examples.items()
        if all(shortfall(new.requests, targets.slot(index).free) for index in strict.targets.allowed(new))
    ]
    return _fewer_slowed(world, Plan(steps), plan_again, roles.__getitem__, hopeless).steps


def shifted_at_pace(
    plan: Plan,
    extras: Extras,
    moves: int,
    task: Callable[[frozenset[str]], tuple[Goal, Referee] | Blocker],
    expired: Callable[[], bool],
) -> Plan:
    """For a plan with so many extra moves. `task` lets only the pods with those UIDs go to a slower model."""
    tries, preferred = count(), _preferred(extras.targets)

    def cost(steps: Sequence[Step]) -> tuple[int, ...]:
        gpus = sum(amount for step in steps for name, amount in step.pod.requests.items() if is_gpu(name))
        return len(steps), gpus, -sum(step.target in preferred for step in steps)

    def plan_again(excused: frozenset[str]) -> Plan | None:
        if next(tries) >= _MOST_SHIFTS or expired() or isinstance(asked := task(excused), Blocker):
            return None
        found = shift(*asked, moves, expired, patient=False)
        if not isinstance(found, Found) or cost(found.plan.steps) > cost(plan.steps):
            return None
        return asked[1].finished(found.plan, optimal=bool(plan.optimal))

    def role(uid: str) -> Hashable:
        pod = extras.world.ledger.pods[uid]
        return pod.owner, pod.node, frozenset(pod.requests.items()), frozenset(pod.labels.items())

    return _fewer_slowed(extras.world, plan, plan_again, role, ())


def _fewer_slowed(
    world: World,
    best: Plan,
    plan_again: Callable[[frozenset[str]], Plan | None],
    role: Callable[[str], Hashable],
    ruled_out: Iterable[Hashable],
) -> Plan:
    """Tries to spare all the slowed pods at once, then each half of them, higher priorities first."""
    excused = {step.pod.uid: step.pod.priority for step in slowed(world, best.steps)}
    batches, hopeless = [sorted(excused, key=lambda uid: -excused[uid])], set(ruled_out)
    while batches:
        batch = [uid for uid in batches.pop() if uid in excused and role(uid) not in hopeless]
        if not batch:
            continue
        if found := plan_again(frozenset(excused).difference(batch)):
            best, excused = found, {s.pod.uid: s.pod.priority for s in slowed(world, found.steps)}
        elif len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        else:
            hopeless.add(role(batch[0]))
    return best


def slowdowns(world: World, steps: Sequence[Step]) -> list[str]:
    """Warnings. Pods share one where they can, since a status keeps only so many."""
    models, groups = world.models, defaultdict(list)
    for step in slowed(world, steps):
        source, target = (models.model_on(n) or "an unknown model" for n in (step.pod.node, step.target))
        profile = models.profile_of(step.replacement or step.pod)
        judge = f"the GpuProfile {step.pod.namespace}/{profile.name}" if profile else None
        why = f"slower by {judge}" if judge else f"later in {names.PREFERENCE_ANNOTATION}"
        groups[f"from {source} to {target}, which is {why}"].append(step.pod.key)
    return [
        f"{', '.join(some)} {'go' if some[1:] else 'goes'} {way}."
        for way, pods in groups.items()
        for start in range(0, len(pods), _PODS_IN_A_WARNING)
        for some in [pods[start : start + _PODS_IN_A_WARNING]]
    ]


def _preferred(targets: Targets) -> set[str]:
    return {targets.names[index] for index in targets.preferred}
