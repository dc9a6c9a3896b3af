"""Lists Kueue's Workloads, in whichever version the cluster serves."""

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ApiError, Forbidden, NotFound
from reberth.workloads.unadmitted import GROUP

_WORKLOADS = [Kind(f"{GROUP}/{version}", "Workload", "workloads") for version in ("v1beta2", "v1beta1")]


async def list_workloads(api: Api, namespace: str | None, notes: list[str] | None) -> list[Json]:
    """Returns the Workloads of one namespace or of all. None if Kueue is absent, or the list is denied."""
    for kind in _WORKLOADS:
        try:
            return await api.list(kind, namespace)
        except NotFound:
            continue
        except Forbidden:
            # Authorization comes before routing, so a cluster without Kueue denies the list too.
            if notes is not None and await _is_served(api, kind):
                notes.append(
                    "Not allowed to list Kueue's Workloads, so jobs that it has not admitted are not seen."
                )
                break
    return []


async def _is_served(api: Api, kind: Kind) -> bool:
    try:
        await api.transport.call("GET", f"/apis/{kind.group}")
    except ApiError:
        return False
    return True
