"""Blocks the moves whose replacement the API server would not create. ResourceQuotas are checked apart."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from reberth.api.moves import Action
from reberth.api.names import POD_SECURITY_LABEL
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.admission import limit_ranges, pod_security
from reberth.planner.eligibility.admission.manifests import NewPod, new_templates, running_manifest
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.result import PlannedMove
from reberth.workloads.creation import creation_failure, exceeded_quota, references
from reberth.workloads.owners import belongs_to, chain_of, source_of, workloads_of

_MOST_QUOTED = 4


def review_admission(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Blocks each move whose replacement would be denied, with the cause."""
    denials: dict[Hashable, str | None] = {}
    for move in (move for move in moves if move.replacement and move.evicts):
        if (source := source_of(move.pod)) not in denials:
            denials[source] = next(_denials(move, context), None)
        if denial := denials[source]:
            message = f"would not be replaced: {denial}{or_give_up(move, context)}"
            context.block([move], Reason.REPLACEMENT_DENIED, message)


def or_give_up(move: PlannedMove, context: ReviewContext) -> str:
    """Returns the last way out for a pod that cannot come back. No rule evicts a pod to make room."""
    if move.pod.node not in context.request.nodes:
        return ""
    return " A pod rule that says Evict gives the pod up."


def _denials(move: PlannedMove, context: ReviewContext) -> Iterator[str]:
    pod, objects = move.pod, context.snapshot.objects
    namespace = objects.get("Namespace", pod.namespace)
    if dig(namespace, "metadata", "deletionTimestamp") or dig(namespace, "status", "phase") == "Terminating":
        yield f"its namespace {pod.namespace} is being deleted. Wait until the pod has gone."
    chain, possible = chain_of(pod, objects), new_templates(pod, objects)
    change = f"change the template of {chain[-1]}" if chain else "run a pod that complies"
    if possible[1:]:
        change = f"finish or undo the rollout of {chain[-1]}"
    for template in possible:
        yield from _missing_references(pod, template, objects, change)
    if objects.all("LimitRange", pod.namespace) or pod_security.level_of(namespace) != "privileged":
        for new in context.new_pods(pod):
            yield from _built_in(pod, new, objects, change)
    if move.action == Action.MOVE:
        yield from _failures_so_far(pod, context)


def _missing_references(pod: PodInfo, template: Json, objects: Objects, change: str) -> Iterator[str]:
    for kind, namespace, name in references(template, pod.namespace):
        if objects.was_searched(kind.kind, namespace, name) and not objects.get(kind.kind, name, namespace):
            yield f"its {kind.kind} {name} does not exist. Create it, or {change}."


def _built_in(pod: PodInfo, new: NewPod, objects: Objects, change: str) -> Iterator[str]:
    for name, limit_range in sorted(objects.all("LimitRange", pod.namespace).items()):
        if broken := next(limit_ranges.violations(new.spec, limit_range), None):
            remedy = _remedy(new, change, partial(_breaks_container_bounds, limit_range))
            yield f"under LimitRange {name}, {broken}. Change the LimitRange, or {remedy}."
    labelled = objects.get("Namespace", pod.namespace)
    metadata = new.template.get("metadata") or {}
    found = pod_security.violations(labelled, metadata, new.spec)
    if found and not pod_security.was_admitted_in_spite(labelled, running_manifest(pod, objects), found):
        more = f" and {len(found) - _MOST_QUOTED} more" if found[_MOST_QUOTED:] else ""
        yield (
            f'namespace {pod.namespace} enforces Pod Security "{pod_security.level_of(labelled)}", which '
            f"forbids {', '.join(found[:_MOST_QUOTED])}{more}. Relax its label {POD_SECURITY_LABEL}, "
            f"or {_remedy(new, change, partial(pod_security.violations, labelled, metadata))}."
        )


def _remedy(new: NewPod, change: str, violations: Callable[[Json], list[str]]) -> str:
    """Returns how to make the pod comply: by `change` to its template, by what injects into it, or both."""
    lists = (*limit_ranges.CONTAINER_LISTS, "volumes")
    bare = new.spec | dict.fromkeys(lists, ())
    of_pod = set(violations(bare))
    at_fault = [
        (side, item.get("name"))
        for side in lists
        for item in new.spec.get(side) or ()
        if set(violations(bare | {side: [item]})) - of_pod
    ]
    injected = [part for part in at_fault if part in new.injected]
    if not injected:
        return change
    parts = " and ".join(
        f"{'volume' if side == 'volumes' else 'container'} {name}" for side, name in injected
    )
    also = f"{change}, " if of_pod or len(injected) < len(at_fault) else ""
    # Only a new pod shows what a webhook injects now.
    return f"{also}fix what injects {parts}, which the template lacks, and then delete the pod"


def _breaks_container_bounds(limit_range: Json, spec: Json) -> list[str]:
    return [found for found in limit_ranges.violations(spec, limit_range) if found.startswith("container ")]


def _failures_so_far(pod: PodInfo, context: ReviewContext) -> Iterator[str]:
    """Yields the cause if one of the pod's controllers is failing to create pods now."""
    objects, events = context.snapshot.objects, context.snapshot.objects.all("Event", pod.namespace).values()

    def siblings() -> list[PodInfo]:
        neighbours = context.snapshot.ledger.pods_in(pod.namespace).values()
        return [other for other in neighbours if belongs_to(other, workloads_of(pod)[-1])]

    newest = max((other.created for other in siblings()), default="") if events else ""
    for link in chain_of(pod, objects):
        if link.adapter and link.body and (cause := creation_failure(link.body, events, after=newest)):
            # A full quota refuses each replacement until its old pod has gone, which shows nothing.
            if (quota := exceeded_quota(cause)) and objects.get("ResourceQuota", quota.name, pod.namespace):
                pods = siblings()
                if context.request.handled or context.restarting(pods) or any(p.terminating for p in pods):
                    continue
            yield f'{link} is failing to create pods: "{cause}". Fix that, and wait until it has its pods.'
