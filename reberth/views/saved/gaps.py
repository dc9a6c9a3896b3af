"""Makes up the owners and volumes that saved files lack, so that nodes and pods alone give a plan.

Where a kind was saved, an object that is missing is taken to be deleted, as it would be in the cluster.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from reberth.model.objects import Json, dig
from reberth.model.pod import Owner, PodInfo
from reberth.model.resources import PODS
from reberth.views.saved.cluster import SavedCluster
from reberth.views.saved.devices import SAVE_DRA
from reberth.views.saved.gang_owners import fill_gang_owners
from reberth.views.saved.shapes import SAVE_COMMAND, SAVE_PROFILES
from reberth.workloads.adapters import adapter_for
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL

_USUAL_POD_LIMIT = 110
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
_LIKE = "each replaces its pods with ones like them"
_ASSUMED = {
    "ReplicaSet": _LIKE,
    "Deployment": "no rollout is under way",
    "StatefulSet": f"{_LIKE}, in order",
    "ControllerRevision": "no StatefulSet goes back to an older template",
    "Job": "each has the default backoffLimit, and no failures so far",
    "PodDisruptionBudget": "there are none",
    "PersistentVolumeClaim": "each is bound, to a volume that every node can reach",
    "PersistentVolume": "every node can reach each",
    "StorageClass": "there are none, so no new volume can be made",
    "CSINode": "no node limits its attached volumes",
    "Service": "there are none",
    "ResourceQuota": "there are none",
    "Namespace": "they have no labels",
}


def fill_gaps(saved: SavedCluster, pods: Sequence[PodInfo], *, surge: bool = False) -> list[str]:
    """Makes up the owners and volumes that the files lack for these pods. Returns a note per assumption."""
    _note_searches(saved, {pod.namespace for pod in pods})
    needed: set[str] = set()
    replicas = Counter(pod.owner for pod in saved.ledger.pods.values() if not pod.finished)
    for pod in pods:
        if pod.node:
            needed.add("PodDisruptionBudget")
        if (owner := pod.owner) and (adapter := adapter_for(owner.group, owner.kind)):
            needed.add(owner.kind)
            if adapter.revisions:
                needed.add(adapter.revisions.kind)
            if TEMPLATE_HASH_LABEL in pod.labels:
                needed |= {"Deployment", "Service", "ResourceQuota"} if surge else {"Deployment"}
            if owner.kind not in saved.kinds:
                _add_owner(saved, pod, owner, replicas[owner])
        for claim in pod.volumes.claims:
            needed |= {"PersistentVolumeClaim", "CSINode", _add_claim(saved, pod.namespace, claim)}
        if pod.volumes.ephemeral:
            needed.add("StorageClass")
        if any(term.namespace_selector for term in pod.affinity + pod.anti_affinity):
            needed.add("Namespace")
    notes = [
        f"The file has no {kind}{'es' if kind.endswith('s') else 's'}; assumed that {assumption}."
        for kind, assumption in (dict.fromkeys(sorted(needed - _ASSUMED.keys()), _LIKE) | _ASSUMED).items()
        if kind in needed - saved.kinds
    ]
    notes += _complete_nodes(saved)
    named = {pod.node for pod in saved.ledger.pods.values() if pod.node and not pod.finished}
    if absent := named - saved.ledger.slots.keys():
        notes.append(f"The file has pods on {_first_of(absent)}, but no such node; they count for nothing.")
    namespaces = list(saved.ledger.namespaces())
    if len(namespaces) == 1 and "Namespace" not in saved.kinds:
        note = f"The file has pods of {namespaces[0]} only; assumed that no other namespace has any."
        notes.insert(0, note)
    if notes:
        has_dra = saved.ledger.dra.in_use or saved.ledger.dra.unread
        notes.append(f"This saves all that a plan reads: {SAVE_COMMAND}" + f" && {SAVE_DRA}" * bool(has_dra))
    notes += fill_gang_owners(saved, pods)
    if "GpuProfile" not in saved.kinds and _models_matter(saved, pods):
        notes.append(f"The file has no GpuProfiles; assumed that there are none. Add them: {SAVE_PROFILES}")
    return notes


def _note_searches(saved: SavedCluster, namespaces: Collection[str]) -> None:
    """Records which of the kinds that admission reads were saved."""
    for kind in saved.kinds & {"PriorityClass", "RuntimeClass"}:
        saved.objects.note_search(kind)
    for namespace in namespaces:
        if "LimitRange" in saved.kinds:
            saved.objects.note_search("LimitRange", namespace)
        if saved.objects.all("ServiceAccount", namespace):  # every namespace has one
            saved.objects.note_search("ServiceAccount", namespace)


def _models_matter(saved: SavedCluster, pods: Sequence[PodInfo]) -> bool:
    models = {saved.ledger.model_of(slot.node) for slot in saved.ledger.slots.values()} - {""}
    return len(models) > 1 and any(saved.ledger.gpus(pod.requests) for pod in pods)


def _complete_nodes(saved: SavedCluster) -> list[str]:
    """Gives saved nodes the Ready condition and pod limit that they lack. Returns a note per assumption."""
    ledger, notes = saved.ledger, []
    if silent := [name for name, node in saved.objects.all("Node").items() if not _tells_readiness(node)]:
        notes.append(f"The file has no Ready condition for {_first_of(silent)}; assumed Ready.")
    for name in silent:
        ledger.put_node(replace(ledger.slots[name].node, ready=True))
    if unlimited := {name: s.node for name, s in ledger.slots.items() if PODS not in s.node.allocatable}:
        notes.append(f"The file has no pod limit for {_first_of(unlimited)}; assumed {_USUAL_POD_LIMIT}.")
    for node in unlimited.values():
        ledger.put_node(replace(node, allocatable={**node.allocatable, PODS: _USUAL_POD_LIMIT}))
    return notes


def _first_of(names: Collection[str]) -> str:
    return f"{min(names)} and {len(names) - 1} more" if len(names) > 1 else min(names)


def _tells_readiness(node: Json) -> bool:
    return any(found.get("type") == "Ready" for found in dig(node, "status", "conditions", default=()))


def _add_owner(saved: SavedCluster, pod: PodInfo, owner: Owner, replicas: int) -> None:
    objects = saved.objects
    body = dig(objects.get("Pod", pod.name, pod.namespace), "spec", default={})
    template = {"metadata": {"labels": dict(pod.labels)}, "spec": {**body, "nodeName": ""}}
    spec: Json = {"replicas": replicas, "template": template}
    meta: Json = {"name": owner.name, "namespace": pod.namespace, "uid": owner.uid}
    if owner.kind == "StatefulSet":
        # Below the partition a pod keeps its own revision.
        spec["updateStrategy"] = {"rollingUpdate": {"partition": 2**31}}
    elif owner.kind == "ReplicaSet" and (digest := pod.labels.get(TEMPLATE_HASH_LABEL)):
        name = owner.name.removesuffix(f"-{digest}")
        parent = objects.get("Deployment", name, pod.namespace)
        if parent is None:
            parent = {"kind": "Deployment", "metadata": {**meta, "name": name}, "spec": spec}
            objects.add(parent)
        spec = {**spec, "template": parent["spec"]["template"]}
        reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "controller": True}
        meta["ownerReferences"] = [{**reference, "uid": parent["metadata"].get("uid", "")}]
    objects.add({"kind": owner.kind, "metadata": meta, "spec": spec})


def _add_claim(saved: SavedCluster, namespace: str, name: str) -> str:
    """Makes up a PersistentVolumeClaim and its volume, where the saved files lack those kinds.

    Returns the kind that decides which nodes can use it: PersistentVolume if bound, else StorageClass.
    """
    objects, kind = saved.objects, "PersistentVolumeClaim"
    if kind not in saved.kinds:
        claims = ((pv, dig(body, "spec", "claimRef")) for pv, body in objects.all("PersistentVolume").items())
        bound = (pv for pv, ref in claims if (dig(ref, "namespace"), dig(ref, "name")) == (namespace, name))
        meta = {"name": name, "namespace": namespace, "annotations": _BOUND}
        spec = {"volumeName": next(bound, f"{namespace}/{name}")}
        objects.add({"kind": kind, "metadata": meta, "spec": spec})
    volume = dig(objects.get(kind, name, namespace), "spec", "volumeName")
    if not volume:
        return "StorageClass"
    if not objects.get("PersistentVolume", volume) and not {kind, "PersistentVolume"} <= saved.kinds:
        objects.add({"kind": "PersistentVolume", "metadata": {"name": volume}, "spec": {}})
    return "PersistentVolume"
