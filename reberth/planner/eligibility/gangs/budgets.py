"""Checks that PodDisruptionBudgets spare all of a gang's members at once.

A suspension deletes pods without asking any budget, and evictions that a budget stops half way leave half a
gang. So the Eviction API cannot have the last word, as it has for other pods.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reberth.api.moves import Action
from reberth.api.reasons import Reason
from reberth.model.objects import Json
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.pdb_advice import relax
from reberth.planner.eligibility.pdbs import allowance_of, budget_selectors, budget_title
from reberth.planner.result import PlannedMove
from reberth.workloads.gangs.gang import Gang

_REASON = Reason.DISRUPTION_BUDGET


class _Budget:
    """A PodDisruptionBudget, and how many pods it can spare."""

    def __init__(self, body: Json, selector: Selector, namespace: str, snapshot: Snapshot) -> None:
        self.body, self.selector, self.title = (
            body,
            selector,
            budget_title(body["metadata"]["name"], selector),
        )
        self.pods = [pod for pod in snapshot.ledger.pods_in(namespace).values() if self.covers(pod)]
        self.allowance = allowance_of(body, self.pods, snapshot.objects)
        self.healthy = sum(pod.ready and not pod.terminating for pod in self.pods)
        """Its status is not asked, since that still counts pods that have just been stopped."""

    def covers(self, pod: PodInfo) -> bool:
        return self.selector.matches(pod.labels)

    @property
    def spare(self) -> int:
        return 0 if self.allowance.broken else self.healthy - self.allowance.desired

    def objection(self, gang: Gang) -> str | None:
        """Returns words, to follow a member's name, if the budget cannot spare all Ready members at once."""
        needed = sum(pod.ready and self.covers(pod) for pod in gang.running)
        if needed <= max(self.spare, 0):
            return None
        return (
            f"restarts with {gang.title}, which takes {needed} Ready at once from {self.title}: "
            f"{self.allowance.numbers(self.healthy)}"
        )


def why_budgets_keep(gang: Gang, snapshot: Snapshot) -> str | None:
    """Returns words, to follow a member's name, if a budget cannot spare the gang at this moment."""
    objections = (budget.objection(gang) for budget in _budgets(gang.namespace, gang.running, snapshot))
    return next(filter(None, objections), None)


class BudgetShare(NamedTuple):
    budget: str
    """Its namespace/name."""
    pods: int
    spare: int


def budget_shares(gangs: Sequence[Gang], snapshot: Snapshot) -> dict[str, list[BudgetShare]]:
    """Returns, by each gang's key, how many Ready pods it takes from each PodDisruptionBudget at once."""
    by_namespace, shares = defaultdict(list), {gang.key: list[BudgetShare]() for gang in gangs}
    for gang in gangs:
        by_namespace[gang.namespace].append(gang)
    for namespace, own in by_namespace.items():
        gang_of = {pod.uid: gang.key for gang in own for pod in gang.running if pod.ready}
        for budget in _budgets(namespace, [pod for gang in own for pod in gang.running], snapshot):
            name = f"{namespace}/{budget.body['metadata']['name']}"
            for key, pods in Counter(gang_of[pod.uid] for pod in budget.pods if pod.uid in gang_of).items():
                shares[key].append(BudgetShare(name, pods, budget.spare))
    return shares


def review_gang_budgets(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Blocks the gangs that a budget keeps, and queues each with the other moves under its budgets."""
    members = defaultdict(list)
    for move in (move for move in moves if move.gang):
        members[move.pod.namespace].append(move)
    for namespace, own in members.items():
        budgets = list(_budgets(namespace, [move.pod for move in own], context.snapshot))
        going = [move for move in moves if move.evicts and move.pod.namespace == namespace]
        for budget in budgets:
            _review_one(budget, [move for move in going if budget.covers(move.pod)], context)
        for move in (move for move in own if _is_asked_about(move)):
            if len(titles := [budget.title for budget in budgets if budget.covers(move.pod)]) > 1:
                message = (
                    f"is under more than one budget ({', '.join(titles)}), so Kubernetes never evicts it."
                )
                context.block([move], _REASON, f"{message} Narrow their selectors.")


def _review_one(budget: _Budget, moves: list[PlannedMove], context: ReviewContext) -> None:
    possible, desired = budget.allowance.possible, budget.allowance.desired
    stopped = _stopped_members(budget, moves[0].pod.namespace, context)
    alone = set(context.restarting(budget.pods)) - stopped
    budget.healthy = min(possible, budget.healthy + len(alone)) + len(stopped)
    ready = Counter(move.unit for move in moves if move.pod.ready)
    for gang in {move.unit: move.gang for move in moves if move.gang}.values():
        own = [move for move in moves if move.unit == gang.key]
        if objection := budget.objection(gang):
            way_out = f"To let it, {relax(budget.body)}."
            if budget.allowance.broken:
                way_out = "Correct the budget."
            elif possible - desired >= len(own):
                way_out = f"Get its other pods Ready, or {relax(budget.body)}."
            context.block(own, _REASON, f"{objection}. {way_out}")
        elif not _lets_unready_go(budget):
            message = (
                f"is not Ready, and {budget.title} keeps it: {budget.allowance.numbers(budget.healthy)}. "
                "Get the budget's pods Ready, or set its unhealthyPodEvictionPolicy to AlwaysAllow."
            )
            context.block(filter(_is_asked_about, own), _REASON, message)
    if ready.total() > budget.spare:
        context.queues.append(moves)
        context.last |= {move.pod.uid for move in moves if move.action == Action.EVICT}


def _stopped_members(budget: _Budget, namespace: str, context: ReviewContext) -> set[str]:
    """Names the budget's pods that are down because another plan restarts their gang.

    Between a member's old pod and its new one, nothing shows whether the budget covers it, so it is taken to.
    The check before the stop makes no such allowance.
    """
    known, names = context.snapshot.ledger.pods, set()
    for move in context.request.unfinished_moves:
        if move.gang and move.in_flight and move.namespace == namespace and move.was_ready is not False:
            pods = [known[uid] for uid in (move.uid, move.replacement_uid) if uid and uid in known]
            if all(budget.covers(pod) and (pod.terminating or not pod.ready) for pod in pods):
                names.add(move.pod)
    return names


def _lets_unready_go(budget: _Budget) -> bool:
    always = budget.body["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
    return always or budget.spare > 0 or (budget.spare == 0 and budget.allowance.desired > 0)


def _is_asked_about(move: PlannedMove) -> bool:
    """True if the Eviction API will consult a budget for this member."""
    return not move.stopped_by_owner and move.pod.phase != "Pending"


def _budgets(namespace: str, members: Sequence[PodInfo], snapshot: Snapshot) -> Iterator[_Budget]:
    bodies = snapshot.objects.all("PodDisruptionBudget", namespace)
    for name, selector in budget_selectors(snapshot.objects, namespace).items():
        if any(selector.matches(pod.labels) for pod in members):
            yield _Budget(bodies[name], selector, namespace, snapshot)
