"""Checks, before the first eviction, that PodDisruptionBudgets will let every one through in the end.

A moved pod gives its share of a budget back once its replacement is Ready. One that is only evicted may not.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.moves import Action
from reberth.api.reasons import Reason
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.replacement import replacement_for
from reberth.planner.result import PlannedMove
from reberth.workloads.deployment import deployment_of, detached_from
from reberth.workloads.owners import chain_of, templates_of

_REASON = Reason.DISRUPTION_BUDGET


def review_budgets(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    by_namespace = defaultdict(list)
    for move in moves:
        if move.evicts and move.pod.phase != "Pending":  # no budget is asked about a pending pod
            by_namespace[move.pod.namespace].append(move)
    for namespace, group in by_namespace.items():
        budgets = context.snapshot.objects.all("PodDisruptionBudget", namespace)
        selectors = {
            name: selector
            for name, budget in sorted(budgets.items())
            if (selector := selector_from_json(dig(budget, "spec", "selector"))) is not None
        }
        covered = defaultdict(list)
        for move in group:
            matching = [name for name, selector in selectors.items() if selector.matches(move.pod.labels)]
            if len(matching) > 1:
                listed = ", ".join(_title(name, selectors[name]) for name in matching)
                message = f"is under more than one budget ({listed}), so Kubernetes never evicts it. "
                context.block([move], _REASON, message + "Narrow their selectors.")
            elif matching:
                covered[matching[0]].append(move)
        for name, under in covered.items():
            _review_one(budgets[name], selectors[name], under, context)


def _review_one(budget: Json, selector: Selector, moves: list[PlannedMove], context: ReviewContext) -> None:
    snapshot = context.snapshot
    namespace, title = moves[0].pod.namespace, _title(budget["metadata"]["name"], selector)
    pods = [pod for pod in snapshot.ledger.pods_in(namespace).values() if selector.matches(pod.labels)]
    allowance = allowance_of(budget, pods, snapshot.objects)
    healthy, desired = allowance.healthy, allowance.desired
    if healthy < allowance.possible and context.moving_elsewhere(pods):
        healthy = allowance.possible
    if passing := {pod.uid for pod in pods if detached_from(pod)} - {move.pod.uid for move in moves}:
        # Each goes once its replacement is Ready, so the two count as one.
        healthy = min(healthy, sum(not (p.terminating or p.finished or p.uid in passing) for p in pods))
    spare = 0 if allowance.broken else healthy - desired
    numbers = allowance.broken or f"it wants {desired} Ready, and has {healthy}"

    # The Eviction API lets an unready pod go for nothing while the budget is met, unless it wants none.
    always = budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
    if not (always or spare > 0 or (spare == 0 and desired > 0)):
        message = f"is not Ready, and {title} keeps it: {numbers}. "
        way_out = "Fix the pod, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow."
        context.block((move for move in moves if not move.pod.ready), _REASON, message + way_out)
    ready = [move for move in moves if move.pod.ready]
    if spare < 1:
        if allowance.broken:
            way_out = "Correct the budget."
        elif allowance.possible > desired:
            way_out = "Get its other pods Ready, or relax the budget."
        else:
            way_out = "Add a replica, or relax the budget."
        # A surge brings its own share: by the time of its eviction, one more pod is Ready.
        just_met = spare == 0 and not allowance.broken
        for move in (move for move in ready if not (just_met and move.surge)):
            replaceable = just_met and move.action == Action.MOVE
            could_surge = replaceable and deployment_of(move.pod, chain_of(move.pod, snapshot.objects))
            surge = " Or set moveStrategy: SurgeFirst." if could_surge else ""
            context.block([move], _REASON, f"cannot be evicted under {title}: {numbers}. {way_out}{surge}")
        return

    unheld = [move for move in ready if move.action == Action.EVICT]
    if len(unheld) < spare:
        return
    lost = _with_nowhere_to_go(unheld, snapshot, context.request.nodes)
    if len(lost) > spare:
        message = (
            f"is one of {len(lost)} pods that would be evicted and not run again, but {title} can spare "
            f"{spare}: {numbers}. Add room, or relax the budget."
        )
        context.block(lost, _REASON, message)
        return
    if len(unheld) > spare:
        context.warnings.append(
            f"In {namespace}, {title} can spare {spare} of {len(unheld)} pods that have no room held. "
            "The drain stalls if their replacements do not turn Ready."
        )
    if len(unheld) < len(moves) or lost:
        context.queues.append(moves)
        context.last |= {move.pod.uid for move in lost or unheld}


def _with_nowhere_to_go(
    moves: Sequence[PlannedMove], snapshot: Snapshot, sources: Sequence[str]
) -> list[PlannedMove]:
    """Returns the moves whose pod has no controller, or whose replacement finds no free room now."""
    nodes = [n for n, slot in snapshot.ledger.slots.items() if slot.node.ready and n not in sources]
    objects, lost = snapshot.objects, []
    with ExitStack() as undo:
        for move in moves:
            undo.callback(snapshot.remove(move.pod.uid))
            chain = chain_of(move.pod, objects)
            new = replacement_for(move.pod, templates_of(move.pod, chain, objects)) if chain else None
            node = next((name for name in nodes if snapshot.misfit(new, name) is None), None) if new else None
            if new and node:
                undo.callback(snapshot.put(replace(new, node=node)))
            else:
                lost.append(move)
    return lost


def _title(name: str, selector: Selector) -> str:
    everything = "" if selector.requirements else " (whose empty selector matches the whole namespace)"
    return f"PodDisruptionBudget {name}{everything}"


@dataclass(frozen=True)
class Allowance:
    healthy: int
    """How many pods are Ready now."""
    possible: int
    """How many would be Ready if all went well."""
    desired: int
    broken: str | None = None
    """Why it allows nothing, however many are Ready."""


def allowance_of(budget: Json, pods: Sequence[PodInfo], objects: Objects) -> Allowance:
    """Returns how many of a PodDisruptionBudget's `pods` are Ready, could be, and have to be.

    It counts as the disruption controller does, since the budget's own status lags.
    """
    spec, generation = budget["spec"], budget["metadata"].get("generation", 0)
    observed = dig(budget, "status", "observedGeneration", default=0) >= generation
    status = (budget.get("status") or {}) if observed else {}
    live = [pod for pod in pods if not pod.terminating and not pod.finished]
    # Either view can be the one that is behind, and the Eviction API has the last word anyway.
    healthy = max(sum(pod.ready for pod in live), status.get("currentHealthy", 0))
    scale = _scale(live, objects)
    expected = (status.get("expectedPods") or len(live)) if scale is None else scale
    possible = max(healthy, expected, len(live))

    least, most = spec.get("minAvailable"), spec.get("maxUnavailable")
    if isinstance(least, int):
        return Allowance(healthy, possible, least)
    if least is None and most is None:
        return Allowance(healthy, possible, 0, "it sets neither minAvailable nor maxUnavailable")
    if failure := _sync_failure(budget):
        return Allowance(healthy, possible, 0, f"Kubernetes cannot work it out ({failure})")
    if expected == 0 or any(pod.owner and pod.owner.group == "batch" for pod in live):
        why = "only a whole number in minAvailable works for pods whose controller has no replica count"
        return Allowance(healthy, possible, 0, why)
    desired = _amount(least, expected) if most is None else max(expected - _amount(most, expected), 0)
    return Allowance(healthy, possible, desired)


def _scale(pods: Sequence[PodInfo], objects: Objects) -> int | None:
    """Returns the replicas that the pods' controllers want, if all of those are at hand."""
    replicas = {}
    for pod in {pod.owner: pod for pod in pods if pod.owner}.values():
        top = chain_of(pod, objects)[-1]
        if top.body is None:
            return None
        replicas[top.owner.uid] = dig(top.body, "spec", "replicas", default=1)
    return sum(replicas.values())


def _amount(value: int | str, total: int) -> int:
    """Returns a number as it is, or a percentage of `total`, rounded up."""
    return value if isinstance(value, int) else -(-int(value.removesuffix("%")) * total // 100)


def _sync_failure(budget: Json) -> str | None:
    conditions = dig(budget, "status", "conditions", default=[])
    return next((c.get("message", "SyncFailed") for c in conditions if c.get("reason") == "SyncFailed"), None)
