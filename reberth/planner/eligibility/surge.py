"""Decides which pods get their replacement before their eviction, and finds what rules that out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL, as_detached, deployment_of
from reberth.workloads.gangs.kueue import has_fixed_size
from reberth.workloads.owners import chain_of, templates_of, workloads_of

OR_EVICT_FIRST = "or use moveStrategy: EvictFirst."
_SHARED_MODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})


def with_strategy(move: PlannedMove, objects: Objects, request: PlanRequest) -> PlannedMove | Blocker:
    """Returns the move, made a surge or a blocker under SurgeFirst if a Deployment's pod is Ready."""
    pod = move.pod
    if not request.policy.surge or move.action != Action.MOVE or not pod.ready:
        return move
    if (deployment := deployment_of(pod, chain_of(pod, objects))) is None or has_fixed_size(pod):
        return move
    return next(_objections(pod, deployment, objects), replace(move, surge=True))


def _objections(pod: PodInfo, deployment: Json, objects: Objects) -> Iterator[PlannedMove | Blocker]:
    title = f"Deployment {deployment['metadata']['name']}"
    if dig(deployment, "spec", "strategy", "type") == "Recreate":
        message = f"may not run beside its replacement: {title} has the strategy Recreate. Change that, "
        yield blocker(pod, Reason.SURGE_RECREATE_STRATEGY, message + OR_EVICT_FIRST)
    if templates_of(pod, chain_of(pod, objects), objects).either:
        message = (
            f"is of a revision that {title} is rolling away from, and the rollout could delete its "
            "replacement. Finish, pause or undo the rollout."
        )
        yield blocker(pod, Reason.ROLLOUT_IN_PROGRESS, message)
    for entry in (entry for entry in pod.resource_claims if not entry.template):
        message = (
            f"cannot share the ResourceClaim {entry.claim} with a replacement on another node. "
            "Use a ResourceClaimTemplate, "
        )
        yield blocker(pod, Reason.SURGE_SINGLE_NODE_VOLUME, message + OR_EVICT_FIRST)
    for name in pod.volumes.claims:
        modes = dig(objects.get("PersistentVolumeClaim", name, pod.namespace), "spec", "accessModes")
        if modes and _SHARED_MODES.isdisjoint(modes):
            message = (
                f"cannot share the claim {name} ({', '.join(modes)}) with a replacement on another node. "
                "Use a ReadWriteMany or ReadOnlyMany claim, "
            )
            yield blocker(pod, Reason.SURGE_SINGLE_NODE_VOLUME, message + OR_EVICT_FIRST)
    for chooser in _choosing_by_hash(pod, objects):
        message = (
            f"would lose its label {TEMPLATE_HASH_LABEL} while it still serves, and {chooser} selects on "
            "that. Take it out of the selector, "
        )
        yield blocker(pod, Reason.SURGE_SELECTOR_ON_HASH, message + OR_EVICT_FIRST)


def _choosing_by_hash(pod: PodInfo, objects: Objects) -> Iterator[str]:
    after = as_detached(pod).labels
    for kind, read in (("Service", Selector.of), ("PodDisruptionBudget", selector_from_json)):
        for name, body in sorted(objects.all(kind, pod.namespace).items()):
            selector = read(dig(body, "spec", "selector", default={}))
            if selector and selector.matches(pod.labels) != selector.matches(after):
                yield f"{kind} {name}"


def warn_of_evicted_first(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Warns of each workload that is evicted first although SurgeFirst was asked for."""
    if not context.request.policy.surge:
        return
    for pod in (move.pod for move in moves if move.replacement and not move.surge):
        if deployment_of(pod, chain_of(pod, context.snapshot.objects)):
            why = "Kueue allows its group no further pod" if has_fixed_size(pod) else "it is not Ready"
            context.warnings.append(f"{pod.key} is evicted first, since {why}.")
        else:
            what = f"In {pod.namespace}, {str(workloads_of(pod)[-1]).replace('/', ' ')}"
            context.warnings.append(f"{what} is evicted first: SurgeFirst works for Deployments only.")
