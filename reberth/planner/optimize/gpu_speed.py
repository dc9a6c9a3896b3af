"""Keeps moved pods off slower models of GPU, wherever a plan that is otherwise as good allows it.

It starts from a plan that exists, and takes another only if that is no worse by every other measure. So it
cannot cost a plan, or the proof that a plan is the best.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.nodedrain import Objective
from reberth.model.resources import is_gpu
from reberth.placement.rules.fit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.targets import Targets
from reberth.planner.make_room.candidates import Extras
from reberth.planner.make_room.validate import Referee
from reberth.planner.optimize.fewest_nodes import on_fewer_nodes, receivers
from reberth.planner.request import MovePolicy
from reberth.planner.result import Plan, PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.min_moves import Found, Goal, shift

_MOST_SHIFTS = 16
_PODS_IN_A_WARNING = 20


def slowed(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> list[PlannedMove]:
    models = snapshot.models
    return [
        move
        for move in moves
        if move.replacement
        and (slower := models.slower(move.replacement, move.pod.node))
        and models.model_on(move.target) in slower
    ]


def at_pace(
    attempt: Attempt, moves: list[PlannedMove], policy: MovePolicy, expired: Callable[[], bool]
) -> list[PlannedMove]:
    """For a plan of this attempt. Pods on preferred nodes stay on such; FewestNodes gets no more nodes."""
    snapshot, targets, work = attempt.snapshot, attempt.targets, WorkBudget(expired)
    if not slowed(snapshot, moves):
        return moves
    preferred = _preferred(targets)
    targets = targets.confining(s.replacement.uid for s in moves if s.replacement and s.target in preferred)
    moving = [(p, move.pod, move.replacement) for p, move in enumerate(attempt.relations.moves)]
    slower = {new.uid: (old.uid, snapshot.models.slower(new, old.node)) for _, old, new in moving if new}

    def sparing(excused: frozenset[str]) -> Attempt:
        avoided = {new: models for new, (old, models) in slower.items() if old not in excused}
        return attempt.to(targets.avoiding(avoided))

    def plan_again(excused: frozenset[str]) -> Plan | None:
        trial = sparing(excused)
        found = trial.within(work)
        if found and policy.objective == Objective.FEWEST_NODES and receivers(found) > receivers(moves):
            found = on_fewer_nodes(trial, receivers(moves) + 1, work)
        return Plan(found) if found else None

    confined, strict = attempt.to(targets), sparing(frozenset())
    roles = {old.uid: (confined.role(p), strict.role(p)) for p, old, _ in moving}
    examples = {roles[move.pod.uid]: move.replacement or move.pod for move in slowed(snapshot, moves)}
    hopeless = [
        role
        for role, new in examples.items()
        if all(shortfall(new.requests, targets.slot(index).free) for index in strict.targets.allowed(new))
    ]
    return _fewer_slowed(snapshot, Plan(moves), plan_again, roles.__getitem__, hopeless).moves


def shifted_at_pace(
    plan: Plan,
    extras: Extras,
    most: int,
    task: Callable[[frozenset[str]], tuple[Goal, Referee] | Blocker],
    expired: Callable[[], bool],
) -> Plan:
    """For a plan with so many extra moves. `task` lets only the pods with those UIDs go to a slower model."""
    tries, preferred = count(), _preferred(extras.targets)

    def cost(moves: Sequence[PlannedMove]) -> tuple[int, ...]:
        gpus = sum(amount for move in moves for name, amount in move.pod.requests.items() if is_gpu(name))
        return len(moves), gpus, -sum(move.target in preferred for move in moves)

    def plan_again(excused: frozenset[str]) -> Plan | None:
        if next(tries) >= _MOST_SHIFTS or expired() or isinstance(asked := task(excused), Blocker):
            return None
        found = shift(*asked, most, expired, patient=False)
        if not isinstance(found, Found) or cost(found.plan.moves) > cost(plan.moves):
            return None
        return asked[1].finished(found.plan, optimal=bool(plan.optimal))

    def role(uid: str) -> Hashable:
        pod = extras.snapshot.ledger.pods[uid]
        return pod.owner, pod.node, frozenset(pod.requests.items()), frozenset(pod.labels.items())

    return _fewer_slowed(extras.snapshot, plan, plan_again, role, ())


def _fewer_slowed(
    snapshot: Snapshot,
    best: Plan,
    plan_again: Callable[[frozenset[str]], Plan | None],
    role: Callable[[str], Hashable],
    ruled_out: Iterable[Hashable],
) -> Plan:
    """Tries to spare all the slowed pods at once, then each half of them, higher priorities first."""
    excused = {move.pod.uid: move.pod.priority for move in slowed(snapshot, best.moves)}
    batches, hopeless = [sorted(excused, key=lambda uid: -excused[uid])], set(ruled_out)
    while batches:
        batch = [uid for uid in batches.pop() if uid in excused and role(uid) not in hopeless]
        if not batch:
            continue
        if found := plan_again(frozenset(excused).difference(batch)):
            best, excused = found, {s.pod.uid: s.pod.priority for s in slowed(snapshot, found.moves)}
        elif len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        else:
            hopeless.add(role(batch[0]))
    return best


def slowdowns(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> list[str]:
    """Warnings. Pods share one where they can, since a status keeps only so many."""
    models, groups = snapshot.models, defaultdict(list)
    for move in slowed(snapshot, moves):
        source, target = (models.model_on(n) or "an unknown model" for n in (move.pod.node, move.target))
        profile = models.profile_of(move.replacement or move.pod)
        judge = f"the GpuProfile {move.pod.namespace}/{profile.name}" if profile else None
        why = f"slower by {judge}" if judge else f"later in {names.PREFERENCE_ANNOTATION}"
        groups[f"from {source} to {target}, which is {why}"].append(move.pod.key)
    return [
        f"{', '.join(some)} {'go' if some[1:] else 'goes'} {way}."
        for way, pods in groups.items()
        for start in range(0, len(pods), _PODS_IN_A_WARNING)
        for some in [pods[start : start + _PODS_IN_A_WARNING]]
    ]


def _preferred(targets: Targets) -> set[str]:
    return {targets.names[index] for index in targets.preferred}
