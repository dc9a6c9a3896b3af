"""Asks an autoscaler for nodes, in the one language that all of them read: pods that fit nowhere."""

from collections.abc import Sequence
from contextlib import suppress

from reberth.api import names
from reberth.api.nodedrain import NodeDrainSpec
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Conflict
from reberth.kube.client.kinds import POD
from reberth.kube.client.parallel import each
from reberth.model.decode import selector_from_json
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import NodeTerm, Requirement
from reberth.placement.rules.gpu_models import GpuModels
from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.result import Plan
from reberth_controller.mover.holds.pods import hold_pod, release
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context

_SEEN_WITHIN = 5.0


async def provision(
    context: Context, record: Record, spec: NodeDrainSpec, plan: Plan, objects: Objects
) -> None:
    """Holds the room that exists as well: an unbound hold would otherwise land in it, and ask for nothing."""
    claims, models = Claims(objects), GpuModels(context.ledger, objects)
    demands, wanting = {}, {}
    for step in plan.unplaced:
        if new := step.replacement:
            pod = hold_pod(context.settings, record, step.to_status(), new.requests)
            del pod["spec"]["nodeName"], pod["metadata"]["annotations"][names.HOLD_FOR_ANNOTATION]
            pod["spec"] |= _placement(models.with_bar(new), spec, claims)
            demands[pod["metadata"]["name"]] = pod
            wanting[pod["metadata"]["name"]] = new

    def is_of_use(hold: PodInfo) -> bool:
        """A new node may be of a model that the cluster did not have when the hold was made."""
        slot = context.ledger.slots.get(hold.node or "")
        return hold.name in wanting and not (
            hold.finished or (slot and models.misfit(wanting[hold.name], slot.node))
        )

    holds = context.holds(record).all
    rejected = {hold.node for hold in holds if hold.finished and hold.node}
    record.status.avoided_nodes = sorted({*record.status.avoided_nodes, *rejected})
    standing = {hold.name for hold in holds if is_of_use(hold)}
    wanted = [(step.to_status(), step.replacement) for step in plan.moves if step.replacement]
    if await create_holds(context, record, wanted, keep=standing):
        # The room has changed, which brings the next plan. An unbound hold may be what landed in it.
        await release(context, [hold for hold in holds if hold.name in standing and hold.node])
        return

    async def create(name: str) -> None:
        with suppress(Conflict):
            await context.api.create(POD, demands[name])

    await each(demands.keys() - standing, create)
    await context.cache.until(
        lambda: demands.keys() <= {h.name for h in context.holds(record).all}, _SEEN_WITHIN
    )


def _placement(pod: PodInfo, spec: NodeDrainSpec, claims: Claims) -> Json:
    """By labels alone, since Karpenter ignores a pod that names nodes."""
    always = [Requirement(names.DRAINING_LABEL, "DoesNotExist")]
    if spec.targets and spec.targets.required:
        selector = selector_from_json(spec.targets.required.to_json())
        always += selector.requirements if selector else ()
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
