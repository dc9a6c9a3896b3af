"""Asks an autoscaler for nodes by creating pods that fit nowhere, which every autoscaler understands."""

from collections.abc import Sequence
from contextlib import suppress

from reberth.actions.hold_claims import create_claim
from reberth.api import names
from reberth.api.kinds import POD, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Conflict
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodClaim, PodInfo
from reberth.model.selectors import NodeTerm, Requirement, Selector
from reberth.placement.gpu_models import GpuModels
from reberth.placement.rules.all_rules import misfit
from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.request import MovePolicy
from reberth.planner.result import Plan
from reberth_controller.controllers.nodedrain.keep_off import anti_affinity_terms
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.pods import hold_pod, keep_off_pod, release
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

_SEEN_WITHIN = 5.0
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


async def provision(
    coordinator: Coordinator, operation: Operation, policy: MovePolicy, plan: Plan, objects: Objects
) -> None:
    """Holds room for the pods that fit, and creates a pending hold for each other one, for an autoscaler."""
    context = coordinator.context
    claims, models = Claims(objects), GpuModels(context.ledger, objects)
    demands, wanting = {}, {}
    for planned in plan.unplaced:
        if new := planned.replacement:
            pod = hold_pod(context.settings, operation, planned.to_status(), new)
            del pod["spec"]["nodeName"], pod["metadata"]["annotations"][names.HOLD_FOR_ANNOTATION]
            pod["spec"] |= _placement(models.with_model_affinity(new), policy.required_targets, claims)
            if entries := _copies(pod["metadata"]["name"], new):
                pod["spec"]["resourceClaims"] = [
                    {"name": f"claim-{n}", "resourceClaimName": name} for n, name in enumerate(entries)
                ]
            demands[pod["metadata"]["name"]] = pod
            wanting[pod["metadata"]["name"]] = new

    holds, slots = operation.holds().all, context.ledger.slots
    operation.avoided.add(hold.node for hold in holds if hold.finished and hold.node)
    closed = {*(node.name for node in operation.status.nodes), *operation.status.avoided_nodes} & slots.keys()
    # Only the nodes on which a demand could land, or has: each costs a term, or a pod.
    reached = {hold.node for hold in holds}
    needed = (n for n in closed if n in reached or any(not misfit(new, slots[n]) for new in wanting.values()))
    terms, without_pod = anti_affinity_terms(
        map(slots.__getitem__, sorted(needed)), context.settings.namespace
    )
    for pod in demands.values():
        pod["spec"]["affinity"]["podAntiAffinity"] = {_REQUIRED: terms}
    markers = [keep_off_pod(context.settings, operation, node) for node in without_pod]
    keeping_off = {pod["metadata"]["name"]: pod for pod in markers}

    def is_of_use(hold: PodInfo) -> bool:
        """True if the hold is still wanted, and has not landed on a node that the pod cannot use."""
        if hold.finished or hold.name not in wanting:
            return not hold.finished and hold.name in keeping_off
        slot = slots.get(hold.node or "")
        return not (slot and (hold.node in closed or models.misfit(wanting[hold.name], slot.node)))

    standing = {hold.name for hold in holds if is_of_use(hold)}
    wanted = [(planned.to_status(), planned.replacement) for planned in plan.moves if planned.replacement]
    if await create_holds(coordinator, operation, wanted, keep=standing):
        # The room has changed, which brings the next plan. An unbound hold may be what landed in it.
        await release(context, [hold for hold in holds if hold.name in standing and hold.node])
        return

    async def create(pod: Json) -> None:
        with suppress(Conflict):
            await context.api.create(POD, pod)

    for pods in (keeping_off, demands):  # in this order, which is the one in which a scheduler hears of them
        await each([pod for name, pod in pods.items() if name not in standing], create)
    await context.cache.until(lambda: demands.keys() <= {h.name for h in operation.holds().all}, _SEEN_WITHIN)
    asking = [hold for hold in operation.holds().all if hold.resource_claims and hold.name in wanting]
    await each(asking, lambda hold: _copy_claims(context, hold, wanting[hold.name]))


def _copies(hold: str, new: PodInfo) -> dict[str, PodClaim]:
    """Returns the pod's claims, each by the name of its copy for the hold."""
    return {f"{hold}-{number}": entry for number, entry in enumerate(new.resource_claims)}


async def _copy_claims(context: Context, hold: PodInfo, new: PodInfo) -> None:
    """Gives a pending hold claims like the pod's, so that only a node with such devices will do for it.

    They are read from the API, since the ledger keeps only the fields that a plan uses.
    """
    for name, entry in _copies(hold.name, new).items():
        if (hold.namespace, name) not in context.ledger.dra.claims.by_name:
            kind = RESOURCE_CLAIM_TEMPLATE if entry.template else RESOURCE_CLAIM
            source = await context.api.find(kind, entry.template or entry.claim, new.namespace)
            if devices := dig(source, "spec", "spec", "devices") or dig(source, "spec", "devices"):
                await create_claim(context.api, hold, name, {"devices": {**devices, "config": []}})


def _placement(pod: PodInfo, targets: Selector | None, claims: Claims) -> Json:
    """Returns the spec fields that send a hold where the pod may run."""
    always = list(targets.requirements if targets else ())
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
    affinity: Json = {}
    if terms != [NodeTerm(())]:  # an empty term would match no node
        affinity["nodeAffinity"] = {_REQUIRED: {"nodeSelectorTerms": [_term_json(term) for term in terms]}}
    return {
        "nodeSelector": dict(pod.node_selector),
        "affinity": affinity,
        "tolerations": [
            {"key": found.key, "operator": found.operator, "value": found.value, "effect": found.effect}
            for found in dict.fromkeys(pod.tolerations)
        ],
    }


def _term_json(term: NodeTerm) -> Json:
    def listed(requirements: Sequence[Requirement]) -> list[Json]:
        return [{"key": r.key, "operator": r.operator, "values": r.values} for r in requirements]

    return {"matchExpressions": listed(term.match_expressions), "matchFields": listed(term.match_fields)}
