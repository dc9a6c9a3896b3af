"""Checks, before the first eviction, that PodDisruptionBudgets will let every one through in the end.

A moved pod gives its share of a budget back once its replacement is Ready. One that is only evicted may not.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.other_drains import being_moved
from reberth.planner.eligibility.pdb_allowance import allowance_of
from reberth.planner.eligibility.replacement import replacement_for
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.deployment import deployment_of, detached_from
from reberth.workloads.owners import chain_of, templates_of

_REASON = Reason.DISRUPTION_BUDGET


@dataclass
class BudgetReview:
    blockers: list[Blocker] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    queues: list[list[PlannedMove]] = field(default_factory=list)
    """Moves that must go one at a time."""
    last: set[str] = field(default_factory=set)
    """UIDs of the pods that must come last in their queue, since they spend a budget for good."""


def review_budgets(moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest) -> BudgetReview:
    result = BudgetReview()
    by_namespace = defaultdict(list)
    for move in moves:
        if move.evicts and move.pod.phase != "Pending":  # no budget is asked about a pending pod
            by_namespace[move.pod.namespace].append(move)
    for namespace, group in by_namespace.items():
        budgets = snapshot.objects.all("PodDisruptionBudget", namespace)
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
                result.blockers.append(blocker(move.pod, _REASON, message + "Narrow their selectors."))
            elif matching:
                covered[matching[0]].append(move)
        for name, under in covered.items():
            _review_one(budgets[name], selectors[name], under, snapshot, request, result)
    return result


def _review_one(
    budget: Json,
    selector: Selector,
    moves: list[PlannedMove],
    snapshot: Snapshot,
    request: PlanRequest,
    result: BudgetReview,
) -> None:
    namespace, title = moves[0].pod.namespace, _title(budget["metadata"]["name"], selector)
    pods = [pod for pod in snapshot.ledger.pods_in(namespace).values() if selector.matches(pod.labels)]
    allowance = allowance_of(budget, pods, snapshot.objects)
    healthy, desired = allowance.healthy, allowance.desired
    if healthy < allowance.possible and being_moved(pods, snapshot.ledger, request):
        healthy = allowance.possible
    if passing := {pod.uid for pod in pods if detached_from(pod)} - {move.pod.uid for move in moves}:
        # Each goes once its replacement is Ready, so the two count as one.
        healthy = min(healthy, sum(not (p.terminating or p.finished or p.uid in passing) for p in pods))
    spare = 0 if allowance.broken else healthy - desired
    numbers = allowance.broken or f"it wants {desired} Ready, and has {healthy}"

    def block(blocked: Sequence[PlannedMove], message: str) -> None:
        result.blockers += [blocker(move.pod, _REASON, message) for move in blocked]

    # The Eviction API lets an unready pod go for nothing while the budget is met, unless it wants none.
    always = budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
    if not (always or spare > 0 or (spare == 0 and desired > 0)):
        message = f"is not Ready, and {title} keeps it: {numbers}. "
        unready = [move for move in moves if not move.pod.ready]
        block(
            unready, message + "Fix the pod, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow."
        )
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
            could_surge = (
                just_met
                and move.action == Action.MOVE
                and deployment_of(move.pod, chain_of(move.pod, snapshot.objects))
            )
            surge = " Or set moveStrategy: SurgeFirst." if could_surge else ""
            block([move], f"cannot be evicted under {title}: {numbers}. {way_out}{surge}")
        return

    unheld = [move for move in ready if move.action == Action.EVICT]
    if len(unheld) < spare:
        return
    lost = _with_nowhere_to_go(unheld, snapshot, request)
    if len(lost) > spare:
        message = (
            f"is one of {len(lost)} pods that would be evicted and not run again, but {title} can spare "
            f"{spare}: {numbers}. Add room, or relax the budget."
        )
        block(lost, message)
        return
    if len(unheld) > spare:
        result.warnings.append(
            f"In {namespace}, {title} can spare {spare} of {len(unheld)} pods that have no room held. "
            "The drain stalls if their replacements do not turn Ready."
        )
    if len(unheld) < len(moves) or lost:
        result.queues.append(moves)
        result.last |= {move.pod.uid for move in lost or unheld}


def _with_nowhere_to_go(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> list[PlannedMove]:
    """Returns the moves whose pod has no controller, or whose replacement finds no free room now."""
    nodes = [n for n, slot in snapshot.ledger.slots.items() if slot.node.ready and n not in request.nodes]
    lost = []
    with ExitStack() as undo:
        for move in moves:
            undo.callback(snapshot.remove(move.pod.uid))
            new = _successor(move.pod, snapshot)
            node = next((name for name in nodes if snapshot.misfit(new, name) is None), None) if new else None
            if new and node:
                undo.callback(snapshot.put(replace(new, node=node)))
            else:
                lost.append(move)
    return lost


def _successor(pod: PodInfo, snapshot: Snapshot) -> PodInfo | None:
    chain = chain_of(pod, snapshot.objects)
    return replacement_for(pod, templates_of(pod, chain, snapshot.objects)) if chain else None


def _title(name: str, selector: Selector) -> str:
    everything = "" if selector.requirements else " (whose empty selector matches the whole namespace)"
    return f"PodDisruptionBudget {name}{everything}"
