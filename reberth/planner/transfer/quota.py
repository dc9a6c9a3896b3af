"""Checks that ResourceQuotas have room for all of a clone's parallel pods. A dry run checks only one."""

from collections import Counter
from collections.abc import Iterable, Sequence

from reberth.api.moves import Blocker
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo
from reberth.model.resources import MEMORY, figure, from_thousandths, parse_quantity
from reberth.planner.eligibility.quotas import covers, standing, usage_of

_STORAGE = "requests.storage"


def over_quota(
    pods: Sequence[PodInfo], spec: Json, quotas: Iterable[Json], unborn: Sequence[PodInfo]
) -> Blocker | None:
    """Returns a blocker if a ResourceQuota lacks room for the pods, each of which has this `spec`.

    `unborn` are pods of transfers in flight. Their scopes are not known, so they count against every quota.
    """
    usage = usage_of(pods[0], spec) | _claims_usage(spec)
    promised = Counter[str]()
    for pod in unborn:
        if pod.namespace == pods[0].namespace:
            promised.update(usage_of(pod, {}))
    for quota in (quota for quota in quotas if covers(quota, pods[0], spec)):
        for key in sorted(usage.keys() & dig(quota, "status", "hard", default={}).keys()):
            resource, hard, used = standing(quota, key)
            unit, needed = MEMORY if key.endswith(_STORAGE) else resource, usage[key] * len(pods)
            if used + promised[key] + needed > hard:
                coming = f", with {figure(unit, promised[key])} more in flight" if promised[key] else ""
                message = (
                    f"it needs {figure(unit, needed)} of {key}, and the ResourceQuota "
                    f"{quota['metadata']['name']} is at {figure(unit, used)} of {figure(unit, hard)}"
                    f"{coming}. Raise the quota, or lower the Job's parallelism."
                )
                return Blocker(reason="Quota", message=message)
    return None


def _claims_usage(spec: Json) -> dict[str, int]:
    """Returns the quota usage of the PersistentVolumeClaims of one pod's generic ephemeral volumes."""
    usage = Counter[str]()
    for volume in spec.get("volumes") or ():
        if claim := dig(volume, "ephemeral", "volumeClaimTemplate", "spec"):
            size = parse_quantity(dig(claim, "resources", "requests", "storage", default=0))
            usage["count/persistentvolumeclaims"] += 1
            for scope in ("", f"{claim.get('storageClassName')}.storageclass.storage.k8s.io/"):
                usage[f"{scope}persistentvolumeclaims"] += 1
                usage[scope + _STORAGE] += from_thousandths(MEMORY, size)
    return dict(usage)
