"""Checks that ResourceQuotas admit a replacement while the old pod still counts against them."""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, describe, figure, from_thousandths, parse_quantity
from reberth.model.selectors import Requirement
from reberth.planner.eligibility.context import ReviewContext
from reberth.planner.eligibility.surge import OR_EVICT_FIRST
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.owners import chain_of


def review_quotas(moves: Sequence[PlannedMove], context: ReviewContext) -> None:
    """Blocks the surges that a ResourceQuota rules out, and sequences those it cannot admit at once."""
    objects = context.snapshot.objects
    charges: dict[tuple[str, str, str], list[tuple[PlannedMove, int]]] = defaultdict(list)
    for move in (move for move in moves if move.surge):
        namespace = move.pod.namespace
        spec = dig(chain_of(move.pod, objects)[0].body, "spec", "template", "spec", default={})
        for name, quota in sorted(objects.all("ResourceQuota", namespace).items()):
            if covers(quota, move.pod, spec):
                usage = usage_of(move.replacement or move.pod, spec)
                for key in sorted(usage.keys() & dig(quota, "status", "hard", default={}).keys()):
                    charges[namespace, name, key].append((move, usage[key]))

    blockers: dict[str, Blocker] = {}
    for (namespace, name, key), charged in charges.items():
        resource, hard, used = standing(objects.all("ResourceQuota", namespace)[name], key)
        for move, amount in charged:
            if used + amount > hard:
                message = (
                    f"needs {describe(resource, amount)} more of ResourceQuota {name} while its replacement "
                    f"starts, and {key} is at {figure(resource, used)} of {figure(resource, hard)}. "
                    f"Raise the quota, {OR_EVICT_FIRST}"
                )
                blockers.setdefault(move.pod.uid, blocker(move.pod, Reason.SURGE_QUOTA, message))
        if used + sum(amount for _, amount in charged) > hard:
            context.queues.append([move for move, _ in charged])
    context.blockers += blockers.values()


def standing(quota: Json, key: str) -> tuple[str, int, int]:
    """Returns the resource that a quota's key counts, its limit, and how much of it is used."""
    resource = key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")
    hard, used = (
        from_thousandths(resource, parse_quantity(dig(quota, "status", side, key, default=0)))
        for side in ("hard", "used")
    )
    return resource, hard, used


def usage_of(pod: PodInfo, spec: Json) -> dict[str, int]:
    """Returns what one pod is charged, under each key that a ResourceQuota may have."""
    limited = {
        side: [
            {**container, "resources": {"requests": dig(container, "resources", "limits", default={})}}
            for container in spec.get(side, ())
        ]
        for side in ("containers", "initContainers")
    }
    limits = pod_from_json({"metadata": {}, "spec": limited}).requests
    return {
        **pod.requests,
        f"count/{PODS}": 1,
        **{f"requests.{name}": amount for name, amount in pod.requests.items()},
        # A limit that admission adds is not in the template, but is never below the request.
        **{f"limits.{name}": max(limits.get(name, 0), amount) for name, amount in pod.requests.items()},
    }


def covers(quota: Json, pod: PodInfo, spec: Json) -> bool:
    """True if the scopes of the ResourceQuota select the pod."""
    terms = pod.affinity + pod.anti_affinity
    scopes = {
        "Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating": "",
        "NotBestEffort" if {CPU, MEMORY} & {*pod.requests} else "BestEffort": "",
    }
    if any(term.namespaces or term.namespace_selector for term in terms):
        scopes["CrossNamespacePodAffinity"] = ""
    if priority_class := spec.get("priorityClassName"):
        scopes["PriorityClass"] = priority_class
    return all(scope in scopes for scope in dig(quota, "spec", "scopes", default=())) and all(
        Requirement(need["scopeName"], need["operator"], tuple(need.get("values", ()))).matches(scopes)
        for need in dig(quota, "spec", "scopeSelector", "matchExpressions", default=())
    )
