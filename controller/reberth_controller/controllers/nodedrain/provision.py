"""Asks an autoscaler for nodes by creating pods that fit nowhere, which every autoscaler understands."""

from collections.abc import Sequence
from contextlib import suppress

from reberth.api import names
from reberth.api.kinds import POD
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Conflict
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import NodeTerm, Requirement, Selector
from reberth.placement.gpu_models import GpuModels
from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.request import MovePolicy
from reberth.planner.result import Plan
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.pods import hold_pod, release
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.operation import Operation

_SEEN_WITHIN = 5.0


async def provision(
    coordinator: Coordinator, operation: Operation, policy: MovePolicy, plan: Plan, objects: Objects
) -> None:
    """Holds room for the pods that fit, and creates a pending hold for each other one, for an autoscaler."""
    context = coordinator.context
    claims, models = Claims(objects), GpuModels(context.ledger, objects)
    demands, wanting = {}, {}
    for planned in plan.unplaced:
        if new := planned.replacement:
            pod = hold_pod(context.settings, operation, planned.to_status(), new.requests)
            del pod["spec"]["nodeName"], pod["metadata"]["annotations"][names.HOLD_FOR_ANNOTATION]
            pod["spec"] |= _placement(models.with_model_affinity(new), policy.required_targets, claims)
            demands[pod["metadata"]["name"]] = pod
            wanting[pod["metadata"]["name"]] = new

    def is_of_use(hold: PodInfo) -> bool:
        """True if the hold is still wanted, and has not landed on a GPU model that the pod cannot use."""
        slot = context.ledger.slots.get(hold.node or "")
        return hold.name in wanting and not (
            hold.finished or (slot and models.misfit(wanting[hold.name], slot.node))
        )

    holds = operation.holds().all
    rejected = {hold.node for hold in holds if hold.finished and hold.node}
    operation.status.avoided_nodes = sorted({*operation.status.avoided_nodes, *rejected})
    standing = {hold.name for hold in holds if is_of_use(hold)}
    wanted = [(planned.to_status(), planned.replacement) for planned in plan.moves if planned.replacement]
    if await create_holds(coordinator, operation, wanted, keep=standing):
        # The room has changed, which brings the next plan. An unbound hold may be what landed in it.
        await release(context, [hold for hold in holds if hold.name in standing and hold.node])
        return

    async def create(name: str) -> None:
        with suppress(Conflict):
            await context.api.create(POD, demands[name])

    await each(demands.keys() - standing, create)
    await context.cache.until(lambda: demands.keys() <= {h.name for h in operation.holds().all}, _SEEN_WITHIN)


def _placement(pod: PodInfo, targets: Selector | None, claims: Claims) -> Json:
    """Returns the spec fields that send a hold where the pod may run. Karpenter needs labels, not names."""
    always = [Requirement(names.DRAINING_LABEL, "DoesNotExist")]
    always += targets.requirements if targets else ()
    choices = [pod.node_affinity]
    for claim in claims.of(pod):
        choices.append(claim.reach.affinity)
        always += [Requirement(key, "In", tuple(sorted(zones))) for key, zones in claim.reach.zones]
    terms = [NodeTerm(tuple(always))]
    for alternatives in filter(None, choices):
        terms = [
            NodeTerm(
                tuple(dict.fromkeys(term.match_expressions + other.match_expressions)),
                term.match_fields + other.match_fields,
            )
            for term in terms
            for other in alternatives
        ]
    required = {"nodeSelectorTerms": [_term_json(term) for term in terms]}
    return {
        "nodeSelector": dict(pod.node_selector),
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
        "tolerations": [
            {"key": found.key, "operator": found.operator, "value": found.value, "effect": found.effect}
            for found in dict.fromkeys(pod.tolerations)
        ],
    }


def _term_json(term: NodeTerm) -> Json:
    def listed(requirements: Sequence[Requirement]) -> list[Json]:
        return [{"key": r.key, "operator": r.operator, "values": r.values} for r in requirements]

    return {"matchExpressions": listed(term.match_expressions), "matchFields": listed(term.match_fields)}
