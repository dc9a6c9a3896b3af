"""Checks, before the first eviction, that PodDisruptionBudgets will let every one through in the end.

A moved pod gives its share of a budget back once its replacement is Ready. One that is only evicted may not.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.pdb_advice import IF_AGENT, RETRY_RULE, relax, when_all_are_needed
from reberth.planner.eligibility.replacement import replacement_for
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.deployment import deployment_of, detached_from
from reberth.workloads.notebooks import notebook_mark
from reberth.workloads.owners import chain_of, ends_by_itself, templates_of

_REASON = Reason.DISRUPTION_BUDGET
_MOST_ADDED = 100


def review_budgets(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    by_namespace = defaultdict(list)
    for move in moves:
        if move.evicts and move.pod.phase != "Pending":  # no budget is asked about a pending pod
            by_namespace[move.pod.namespace].append(move)
    for namespace, group in by_namespace.items():
        budgets = context.snapshot.objects.all("PodDisruptionBudget", namespace)
        selectors = budget_selectors(context.snapshot.objects, namespace)
        covered = defaultdict(list)
        for move in group:
            matching = [name for name, selector in selectors.items() if selector.matches(move.pod.labels)]
            if len(matching) > 1:
                listed = ", ".join(budget_title(name, selectors[name]) for name in matching)
                message = f"is under more than one budget ({listed}), so Kubernetes never evicts it. "
                context.block([move], _REASON, message + "Narrow their selectors.")
            elif matching:
                covered[matching[0]].append(move)
        for name, under in covered.items():
            _review_one(budgets[name], selectors[name], under, context)


def with_budget_advice(found: Blocker, pod: PodInfo, snapshot: Snapshot) -> Blocker:
    """Returns the blocker, with more ways out if another operator may keep the pod on its node.

    A plain Move fails if the pod's budget never spares one, or if the pod is not meant to be replaced.
    """
    chain = chain_of(pod, snapshot.objects)
    if found.reason != Reason.UNKNOWN_OWNER or chain[0].adapter or notebook_mark(pod, chain):
        return found
    budgets = snapshot.objects.all("PodDisruptionBudget", pod.namespace)
    for name, selector in budget_selectors(snapshot.objects, pod.namespace).items():
        if pod.ready and selector.matches(pod.labels):
            pods = [p for p in snapshot.ledger.pods_in(pod.namespace).values() if selector.matches(p.labels)]
            allowance = allowance_of(budgets[name], pods, snapshot.objects)
            if not allowance.broken and allowance.possible <= allowance.desired:
                owner = f"{chain[0]} ({chain[0].owner.api_version})"
                cause = f"is run by {owner}, and {budget_title(name, selector)} keeps it"
                way_out = _way_out(pod, budgets[name], selector, allowance, snapshot)
                message = f"{cause}: {allowance.numbers(allowance.healthy)}. {way_out}"
                return blocker(pod, found.reason, message)
    return found if ends_by_itself(pod, chain) else blocker(pod, found.reason, f"{found.message} {IF_AGENT}")


def budget_selectors(objects: Objects, namespace: str) -> Mapping[str, Selector]:
    """Returns the selectors of the namespace's PodDisruptionBudgets, by name."""

    def read() -> dict[str, Selector]:
        return {
            name: selector
            for name, budget in sorted(objects.all("PodDisruptionBudget", namespace).items())
            if (selector := selector_from_json(dig(budget, "spec", "selector"))) is not None
        }

    return objects.derived(("budget selectors", namespace), read)


def _selected(pods: Iterable[PodInfo], selector: Selector) -> list[PodInfo]:
    for wanted in selector.requirements:
        if wanted.operator == "In":  # several times as fast as `matches`, and it leaves few
            key, values = wanted.key, wanted.values
            pods = [pod for pod in pods if pod.labels.get(key) in values]
    return [pod for pod in pods if selector.matches(pod.labels)]


def _review_one(budget: Json, selector: Selector, moves: list[PlannedMove], context: ReviewContext) -> None:
    snapshot = context.snapshot
    namespace, title = moves[0].pod.namespace, budget_title(budget["metadata"]["name"], selector)
    pods = _selected(snapshot.ledger.pods_in(namespace).values(), selector)
    allowance = allowance_of(budget, pods, snapshot.objects)
    healthy, desired = allowance.healthy, allowance.desired
    if healthy < allowance.possible:
        healthy = min(allowance.possible, healthy + len(context.restarting(pods)))
    if passing := {pod.uid for pod in pods if detached_from(pod)} - {move.pod.uid for move in moves}:
        # Each goes once its replacement is Ready, so the two count as one.
        healthy = min(healthy, sum(not (p.terminating or p.finished or p.uid in passing) for p in pods))
    spare = 0 if allowance.broken else healthy - desired
    numbers = allowance.numbers(healthy)

    def block(kept: Iterable[PlannedMove], message: str) -> None:
        for move in kept:
            if move.retry_eviction:
                context.warnings.append(
                    f"{move.pod.key} can go only once {title} lets it: {numbers}. The drain fails if that "
                    f"takes longer than {context.request.policy.pod_ready_timeout} after the other moves."
                )
            else:
                context.block([move], _REASON, message)

    # The Eviction API lets an unready pod go for nothing while the budget is met, unless it wants none.
    always = budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
    if not (always or spare > 0 or (spare == 0 and desired > 0)):
        message = f"is not Ready, and {title} keeps it: {numbers}. "
        way_out = "Get the budget's pods Ready, or set its unhealthyPodEvictionPolicy to AlwaysAllow."
        block((move for move in moves if not move.pod.ready), message + way_out)
    ready = [move for move in moves if move.pod.ready]
    if spare < 1:
        # A surge brings its own share: by the time of its eviction, one more pod is Ready.
        just_met = spare == 0 and not allowance.broken
        for move in (move for move in ready if not (just_met and move.surge)):
            replaceable = just_met and move.action == Action.MOVE
            could_surge = replaceable and deployment_of(move.pod, chain_of(move.pod, snapshot.objects))
            surge = " Or set moveStrategy: SurgeFirst." if could_surge else ""
            way_out = _way_out(move.pod, budget, selector, allowance, snapshot)
            if move.pod.node not in context.request.nodes and not allowance.broken:
                way_out = f"Add a Ready replica, or {relax(budget)}."  # no cordon reaches its operator
            block([move], f"cannot be evicted under {title}: {numbers}. {way_out}{surge}")
        return

    unheld = [move for move in ready if move.action == Action.EVICT]
    if len(unheld) < spare:
        return
    lost = [move for move in unheld if move.has_no_room]
    lost += _with_nowhere_to_go([m for m in unheld if not m.has_no_room], snapshot, context.request.nodes)
    if len(lost) > spare:
        message = (
            f"is one of {len(lost)} pods that would be evicted and not run again, but {title} can spare "
            f"{spare}: {numbers}. Add room, or {relax(budget)}. If an operator relaxes it during a drain, "
            f"add {RETRY_RULE.format(action='Evict')}."
        )
        block(lost, message)
        return
    if len(unheld) > spare:
        context.warnings.append(
            f"In {namespace}, {title} can spare {spare} of {len(unheld)} pods that have no room held. "
            "The drain stalls if their replacements do not turn Ready."
        )
    if len(unheld) < len(moves) or lost:
        context.queues.append(moves)
        context.last |= {move.pod.uid for move in lost or unheld}


def _way_out(
    pod: PodInfo, budget: Json, selector: Selector, allowance: "Allowance", snapshot: Snapshot
) -> str:
    """Returns the way out for a Ready pod whose budget has none to spare."""
    if allowance.broken:
        return "Correct the budget."
    # The replica count includes pods that the budget does not select, such as a database's standbys.
    live = [p for p in snapshot.ledger.pods_in(pod.namespace).values() if not p.finished]
    selected = sum(selector.matches(p.labels) for p in live)
    others = sum(p.owner == pod.owner and not selector.matches(p.labels) for p in live)
    if max(min(selected, allowance.possible), allowance.possible - others) > allowance.desired:
        return f"Get its other pods Ready, or {relax(budget)}."
    totals = range(allowance.possible + 1, allowance.possible + 1 + _MOST_ADDED)
    short = next((n - allowance.possible for n in totals if n > _desired(budget["spec"], n)), None)
    return when_all_are_needed(pod, budget, selector, snapshot.ledger, short)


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
            templates = templates_of(move.pod, chain, objects) if chain else None
            new = replacement_for(move.pod, templates, snapshot) if templates else None
            node = next((name for name in nodes if snapshot.misfit(new, name) is None), None) if new else None
            if new and node:
                undo.callback(snapshot.put(replace(new, node=node)))
            else:
                lost.append(move)
    return lost


def budget_title(name: str, selector: Selector) -> str:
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

    def numbers(self, healthy: int) -> str:
        return self.broken or f"it wants {self.desired} Ready, and has {healthy}"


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
    return Allowance(healthy, possible, _desired(spec, expected))


def _desired(spec: Json, total: int) -> int:
    """Returns how many of `total` pods a budget wants Ready."""
    most = spec.get("maxUnavailable")
    return _amount(spec["minAvailable"], total) if most is None else max(total - _amount(most, total), 0)


def _scale(pods: Sequence[PodInfo], objects: Objects) -> int | None:
    """Returns the replicas that the pods' controllers want, if all of those are at hand."""
    replicas = {}
    for pod in {pod.owner: pod for pod in pods if pod.owner}.values():
        chain = chain_of(pod, objects)
        # A gang's owner has no `spec.replicas`, or one that does not count pods.
        if (top := chain[-1]).body is None or not all(link.adapter for link in chain):
            return None
        replicas[top.owner.uid] = dig(top.body, "spec", "replicas", default=1)
    return sum(replicas.values())


def _amount(value: int | str, total: int) -> int:
    """Returns a number as it is, or a percentage of `total`, rounded up."""
    return value if isinstance(value, int) else -(-int(value.removesuffix("%")) * total // 100)


def _sync_failure(budget: Json) -> str | None:
    conditions = dig(budget, "status", "conditions", default=[])
    return next((c.get("message", "SyncFailed") for c in conditions if c.get("reason") == "SyncFailed"), None)
