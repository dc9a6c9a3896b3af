"""Which pods get their replacement before their eviction, and what rules that out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import selector_from_json
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.detached import make_way
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL, as_detached, deployment_of
from reberth.workloads.owners import chain_of, templates_of, workloads_of

OR_EVICT_FIRST = "or use moveStrategy: EvictFirst."
_SHARED_MODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})


def with_strategy(move: PlannedMove, objects: Objects, request: PlanRequest) -> PlannedMove | Blocker:
    """Makes the move a surge under SurgeFirst, unless the pod is not Ready and so serves nobody."""
    pod = move.pod
    if not request.policy.surge or move.action != Action.MOVE or not pod.ready:
        return move
    if (deployment := deployment_of(pod, chain_of(pod, objects))) is None:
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


def evicted_first(moves: Sequence[PlannedMove], objects: Objects, request: PlanRequest) -> list[str]:
    """Returns a warning for each workload that is evicted first although SurgeFirst was asked for."""
    if not request.policy.surge:
        return []
    warnings = []
    for move in moves:
        if move.replacement is None or move.surge:
            continue
        if deployment_of(move.pod, chain_of(move.pod, objects)):
            warnings.append(f"{move.pod.key} is evicted first, since it is not Ready.")
        else:
            what = str(workloads_of(move.pod)[-1]).replace("/", " ")
            warnings.append(
                f"In {move.pod.namespace}, {what} is evicted first: SurgeFirst works for Deployments only."
            )
    return list(dict.fromkeys(warnings))


def in_its_own_way(pod: PodInfo, new: PodInfo, snapshot: Snapshot, node: str) -> Blocker:
    """Returns the blocker for a surge whose replacement would fit `node` if only the old pod were gone."""
    undo = make_way(snapshot, pod, surge=True)
    verdict = snapshot.misfit(new, node)
    undo()
    spread = verdict is not None and verdict.rule == "PodTopologySpread"
    message = (
        f"keeps its own replacement off {node} for as long as it runs: that one "
        f"{verdict.message if verdict else 'does not fit'}. Add room in a domain that the rule allows, "
    )
    return blocker(pod, Reason.SURGE_SPREAD if spread else Reason.SURGE_AFFINITY, message + OR_EVICT_FIRST)


def still_detached(pod: PodInfo, deployment: str) -> Blocker:
    message = (
        f"is left from a surge, and serves until Deployment {deployment} has all of its pods available; "
        "then Reberth evicts it. Get those pods Ready, or add a pod rule that says Wait or Evict."
    )
    return blocker(pod, Reason.SURGE_UNFINISHED, message)
