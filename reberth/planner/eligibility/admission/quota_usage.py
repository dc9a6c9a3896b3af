"""Works out what a pod is charged against a ResourceQuota, and which quotas charge it."""

from collections import Counter
from functools import reduce
from operator import or_

from reberth.model.dra.accounting import CLASS_RESOURCE, Dra
from reberth.model.dra.claim_spec import MOST_DEVICES
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, STORAGE, figure, from_thousandths, parse_quantity
from reberth.model.selectors import Requirement
from reberth.planner.eligibility.admission.limit_ranges import containers_of, total

_DEVICES = ".deviceclass.resource.k8s.io/devices"
_CLAIMS = "count/resourceclaims.resource.k8s.io"
_CLAIMED = "requests.storage"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def hard_limits(quota: Json) -> Json:
    """Returns the quota's limits. Its status, which admission goes by, follows its spec within moments."""
    limits: Json = dig(quota, "spec", "hard") or dig(quota, "status", "hard", default={})
    return limits


def standing(quota: Json, key: str) -> tuple[str, int, int]:
    """Returns the resource that a quota's key counts, its limit, and how much of it is used."""
    used = dig(quota, "status", "used", key, default=0)
    return _resource_of(key), amount_of(key, hard_limits(quota).get(key, 0)), amount_of(key, used)


def amount_of(key: str, quantity: str | int) -> int:
    return from_thousandths(_resource_of(key), parse_quantity(quantity))


def shown(key: str, amount: int) -> str:
    return figure(MEMORY if key.endswith(_CLAIMED) else _resource_of(key), amount)


def _resource_of(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")


def usage_of(pod: PodInfo, spec: Json) -> dict[str, int]:
    """Returns what one pod is charged, with its ephemeral claims, under each key that a quota may have."""
    limits, overhead = total(spec, "limits"), spec.get("overhead") or {}
    usage = {f"count/{PODS}": 1, **_claims_usage(spec)}
    for name, amount in pod.own_requests.items():
        usage[f"requests.{name}"] = amount
        if "/" not in name:  # an extended resource counts under `requests.` alone
            usage[name] = amount
    for name in (CPU, MEMORY, STORAGE):
        limit = limits[name] + amount_of(name, overhead.get(name, 0)) if name in limits else 0
        # A limit that admission adds may not be in the spec, but is never below the request.
        if limit := max(limit, pod.requests.get(name, 0) if name != STORAGE else 0):
            usage[f"limits.{name}"] = limit
    return usage


def device_usage(pod: PodInfo, dra: Dra) -> dict[str, int]:
    """Returns what the claims that are generated for the pod are charged. A choice costs its dearest.

    A pod that has no node yet may get its extended resources through DRA, and a claim for them.
    """
    usage, inventory = Counter[str](), dra.inventory
    for name, amount in pod.own_requests.items() if pod.has_extended_claim or not pod.node else ():
        if name.startswith(CLASS_RESOURCE):
            usage[name.removeprefix(CLASS_RESOURCE) + _DEVICES] += amount
        elif name in inventory.serving and any(name in layout.served for layout in inventory.layouts):
            usage[inventory.serving[name].name + _DEVICES] += amount
    usage.update([_CLAIMS] if usage else [])
    for spec in (dra.claims.spec_of(pod.namespace, entry) for entry in pod.resource_claims if entry.template):
        usage[_CLAIMS] += 1
        for alternatives in spec.requests if spec else ():
            each = ({f"{one.device_class}{_DEVICES}": one.count or MOST_DEVICES} for one in alternatives)
            usage += reduce(or_, map(Counter, each))
    return usage


def _claims_usage(spec: Json) -> dict[str, int]:
    usage = Counter[str]()
    for volume in spec.get("volumes") or ():
        if claim := dig(volume, "ephemeral", "volumeClaimTemplate", "spec"):
            size = parse_quantity(dig(claim, "resources", "requests", "storage", default=0))
            usage["count/persistentvolumeclaims"] += 1
            for scope in ("", f"{claim.get('storageClassName')}.storageclass.storage.k8s.io/"):
                usage[f"{scope}persistentvolumeclaims"] += 1
                usage[scope + _CLAIMED] += from_thousandths(MEMORY, size)
    return dict(usage)


def unstated(quota: Json, spec: Json) -> str | None:
    """Returns a request or limit that the quota demands of each container and one lacks, in words."""
    if any(dig(spec, "resources", side) for side in ("requests", "limits")):
        return None
    for key in sorted(hard_limits(quota)):
        side = "limits" if key.startswith("limits.") else "requests"
        for container in containers_of(spec) if (name := _resource_of(key)) in (CPU, MEMORY) else ():
            if name not in dig(container, "resources", side, default={}):
                return f"{side}.{name}, which container {container.get('name')} lacks"
    return None


def covers(quota: Json, pod: PodInfo, spec: Json) -> bool:
    """True if the scopes of the ResourceQuota select the pod."""
    scopes = {
        "NotTerminating" if spec.get("activeDeadlineSeconds") is None else "Terminating": "",
        "NotBestEffort" if {CPU, MEMORY} & {*pod.requests} else "BestEffort": "",
    }
    if _looks_at_other_namespaces(pod, spec):
        scopes["CrossNamespacePodAffinity"] = ""
    if priority_class := spec.get("priorityClassName"):
        scopes["PriorityClass"] = priority_class
    return all(scope in scopes for scope in dig(quota, "spec", "scopes", default=())) and all(
        Requirement(need["scopeName"], need["operator"], tuple(need.get("values") or ())).matches(scopes)
        for need in dig(quota, "spec", "scopeSelector", "matchExpressions", default=())
    )


def _looks_at_other_namespaces(pod: PodInfo, spec: Json) -> bool:
    sides = (
        dig(spec, "affinity", side, _PREFERRED, default=()) for side in ("podAffinity", "podAntiAffinity")
    )
    preferred = [weighted.get("podAffinityTerm") or {} for side in sides for weighted in side]
    return any(
        t.namespaces or t.namespace_selector is not None for t in pod.affinity + pod.anti_affinity
    ) or any(term.get("namespaces") or term.get("namespaceSelector") is not None for term in preferred)
