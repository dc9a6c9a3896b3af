"""Writes to a pod that has no node yet: lifting its scheduling gate, and steering it to a node."""

import logging

from reberth.api import names
from reberth.api.kinds import POD
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement

log = logging.getLogger(__name__)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


async def ungate(api: Api, pod: PodInfo) -> None:
    def change(live: Json) -> Json | None:
        if not is_gated(live):
            return None
        others = [gate for gate in live["spec"]["schedulingGates"] if gate["name"] != names.GATE]
        return {"spec": {"schedulingGates": others or None}}

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)


def is_gated(pod: Json) -> bool:
    return {"name": names.GATE} in dig(pod, "spec", "schedulingGates", default=[])


async def add_node_affinity(api: Api, pod: PodInfo, required: Requirement) -> None:
    """Adds to the required node affinity of a pod that is still gated."""

    def change(live: Json) -> Json | None:
        patch = {"spec": {"affinity": with_node_requirement(live, required)}}
        return patch if is_gated(live) and _terms(patch) != _terms(live) else None

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)


async def nominate(api: Api, pod: PodInfo, node: str | None) -> None:
    """Sets or clears the pod's nominated node, which its scheduler tries first. A denial is only logged."""

    def change(live: Json) -> Json | None:
        settled = dig(live, "spec", "nodeName") or dig(live, "status", "nominatedNodeName") == node
        return None if settled else {"status": {"nominatedNodeName": node}}

    try:
        await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid, subresource="status")
    except ApiError as error:
        if error.temporary:
            raise
        log.warning("%s goes without a nomination: %s", pod.key, error, extra={"pod": pod.key})


def _terms(pod: Json) -> list[Json]:
    return list(dig(pod, "spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms", default=()))


def with_node_requirement(pod: Json, requirement: Requirement) -> Json:
    """Returns a patch for the pod's `affinity` that adds the requirement to each of its required terms."""
    required = {"key": requirement.key, "operator": requirement.operator, "values": list(requirement.values)}
    # An empty term matches no node, and the API server will not let it be filled.
    terms = [
        term
        if not term or required in term.get("matchExpressions", [])
        else {**term, "matchExpressions": [*term.get("matchExpressions", []), required]}
        for term in _terms(pod)
    ]
    return {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": terms or [{"matchExpressions": [required]}]}}}
