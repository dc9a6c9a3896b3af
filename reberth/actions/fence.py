"""Sets and lifts a node's fence taint, and lets one pod through it."""

from reberth.actions.gate import is_gated, with_node_requirement
from reberth.api import names
from reberth.api.kinds import NODE, POD
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement


async def set_fence(api: Api, node: str, token: str | None, *, dry_run: bool = False) -> None:
    """Fences the node, or with no token lifts its fence. A new fence replaces an old one in one write."""

    def change(live: Json) -> Json | None:
        taints = dig(live, "spec", "taints", default=[])
        wanted = [taint for taint in taints if taint["key"] != names.FENCE]
        if token:
            wanted.append({"key": names.FENCE, "value": token, "effect": "NoSchedule"})
        return None if wanted == taints else {"spec": {"taints": wanted}}

    await edit(api, NODE, node, None, change, dry_run=dry_run)


async def let_through(
    api: Api, pod: PodInfo, token: str, *, keep_off: str | None = None, dry_run: bool = False
) -> None:
    """Makes the pod tolerate the fence `token`. `keep_off`, a drain's UID, bars that drain's nodes to it."""
    toleration = {"key": names.FENCE, "operator": "Equal", "value": token, "effect": "NoSchedule"}

    def change(live: Json) -> Json | None:
        tolerations = dig(live, "spec", "tolerations", default=[])
        if toleration in tolerations:
            return None
        spec: Json = {"tolerations": [*tolerations, toleration]}
        if keep_off and is_gated(live):  # only a gated pod's affinity may change
            elsewhere = Requirement(names.DRAINING_LABEL, "NotIn", (keep_off,))
            spec["affinity"] = with_node_requirement(live, elsewhere)
        return {"spec": spec}

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid, dry_run=dry_run)
