"""The writes to a replacement while it waits, and the check that the webhook would gate one."""

import logging

from reberth.api import names
from reberth.cleanup.writes import is_gated
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError
from reberth.kube.client.kinds import POD
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement
from reberth_controller.mover.holds.pods import idle_pod
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


async def webhook_gates(context: Context, hold: PodInfo) -> bool:
    """Whether the webhook answers, and has seen this hold."""
    probe = idle_pod(context.settings, {})
    probe["metadata"]["generateName"] = "probe-"
    probe["metadata"]["labels"][names.PROBE_LABEL] = hold.uid
    return is_gated(await context.api.create(POD, probe, dry_run=True))


async def let_through(
    api: Api, pod: PodInfo, token: str, *, keep_off: str | None = None, dry_run: bool = False
) -> None:
    """Lets the pod pass one fence. `keep_off` bars it from the nodes that the drain with that UID empties."""
    toleration = {"key": names.FENCE, "operator": "Equal", "value": token, "effect": "NoSchedule"}

    def change(live: Json) -> Json | None:
        tolerations = dig(live, "spec", "tolerations", default=[])
        if toleration in tolerations:
            return None
        spec: Json = {"tolerations": [*tolerations, toleration]}
        if keep_off and is_gated(live):  # only a gated pod's affinity may change
            spec["affinity"] = _affinity(
                _barred(live, Requirement(names.DRAINING_LABEL, "NotIn", (keep_off,)))
            )
        return {"spec": spec}

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid, dry_run=dry_run)


async def bar_nodes(api: Api, pod: PodInfo, bar: Requirement) -> None:
    """Adds to the required node affinity of a pod that is still gated."""

    def change(live: Json) -> Json | None:
        terms = _barred(live, bar)
        return {"spec": {"affinity": _affinity(terms)}} if is_gated(live) and terms != _terms(live) else None

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)


async def nominate(api: Api, pod: PodInfo, node: str) -> None:
    """Only steers: the scheduler tries this node first."""

    def change(live: Json) -> Json | None:
        settled = dig(live, "spec", "nodeName") or dig(live, "status", "nominatedNodeName") == node
        return None if settled else {"status": {"nominatedNodeName": node}}

    try:
        await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid, subresource="status")
    except ApiError as error:
        if error.temporary:
            raise
        log.warning("%s goes without a nomination: %s", pod.key, error, extra={"pod": pod.key})


def _affinity(terms: list[Json]) -> Json:
    return {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": terms}}}


def _terms(pod: Json) -> list[Json]:
    return list(dig(pod, "spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms", default=()))


def _barred(pod: Json, requirement: Requirement) -> list[Json]:
    bar = {"key": requirement.key, "operator": requirement.operator, "values": list(requirement.values)}
    if not (terms := _terms(pod)):
        return [{"matchExpressions": [bar]}]
    # An empty term matches no node, and the API server will not let it be filled.
    return [
        term
        if not term or bar in term.get("matchExpressions", [])
        else {**term, "matchExpressions": [*term.get("matchExpressions", []), bar]}
        for term in terms
    ]
