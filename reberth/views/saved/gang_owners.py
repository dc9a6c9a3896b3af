"""Makes up the owners of gangs whose kinds the saved files lack, so that a restart can be planned."""

from collections.abc import Sequence

from reberth.api.kinds import POD, Kind
from reberth.model.objects import Json, controller_of
from reberth.model.pod import Owner, PodInfo
from reberth.views.saved.cluster import SavedCluster
from reberth.views.saved.shapes import kind_name
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.gangs.kinds.all_kinds import gang_kind_of
from reberth.workloads.gangs.kinds.jobset import NAME_LABEL, JobSet
from reberth.workloads.gangs.kinds.kubeflow import MPIJob
from reberth.workloads.gangs.kinds.leader_worker_set import NAME_LABEL as LWS_NAME_LABEL
from reberth.workloads.gangs.kinds.leader_worker_set import LeaderWorkerSet
from reberth.workloads.gangs.marks import KUBEFLOW
from reberth.workloads.owners import chain_of

_ABOVE_A_JOB = {NAME_LABEL: JobSet.kind, KUBEFLOW: MPIJob().kind}


def fill_gang_owners(saved: SavedCluster, pods: Sequence[PodInfo]) -> list[str]:
    """Makes up what is missing above these pods, once they have their own controllers. Returns the notes."""
    objects, missing = saved.objects, list[tuple[PodInfo, Owner, str]]()
    for pod in pods:
        chain = chain_of(pod, objects)
        made_up = chain[0].body if chain and chain[0].owner.kind not in saved.kinds else None
        if made_up and not controller_of(made_up) and (above := _named_by_labels(pod)):
            made_up["metadata"]["ownerReferences"] = [_reference_to(*above, pod.namespace, saved)]
            chain = chain_of(pod, objects)
        for link in chain:
            if link.body is None and not link.adapter and (kind := gang_kind_of(link.owner, objects)):
                resource = f"{kind.kind.plural}.{link.owner.group}"
                if kind_name(link.owner.group, link.owner.kind) in saved.kinds:
                    objects.note_search(resource, pod.namespace)
                elif kind.must_be_read:
                    missing.append((pod, link.owner, resource))
    if not missing:
        return []
    index = GangIndex(saved.ledger, objects)
    needed = {(pod.namespace, owner, resource) for pod, owner, resource in missing if index.of(pod)}
    for namespace, owner, _ in needed:
        meta = {"name": owner.name, "namespace": namespace, "uid": owner.uid}
        spec = {"shutdownAfterJobFinishes": True}  # only a RayJob needs a field in order to be restarted
        objects.add({"apiVersion": owner.api_version, "kind": owner.kind, "metadata": meta, "spec": spec})
    return [
        f"The file has no {resource}; assumed that each runs, and gets over a restart. "
        f"Add them: kubectl get -A -o json {resource} >> cluster.json"
        for resource in sorted({resource for _, _, resource in needed})
    ]


def _named_by_labels(pod: PodInfo) -> tuple[Kind, str] | None:
    """Returns the kind and the name of the owner of the pod's controller, if the pod's labels tell them."""
    if pod.owner and pod.owner.kind == "StatefulSet" and (name := pod.labels.get(LWS_NAME_LABEL)):
        # The workers' StatefulSet has the name of their leader, which owns it.
        return (LeaderWorkerSet.kind if pod.owner.name == name else POD), pod.owner.name
    if pod.owner and pod.owner.kind == "Job":
        return next(
            ((kind, pod.labels[key]) for key, kind in _ABOVE_A_JOB.items() if key in pod.labels), None
        )
    return None


def _reference_to(kind: Kind, name: str, namespace: str, saved: SavedCluster) -> Json:
    others = (other.owner for other in saved.ledger.pods_in(namespace).values())
    known = (o.uid for o in others if o and (o.kind, o.name) == (kind.kind, name))
    body = saved.objects.get(kind.kind, name, namespace)
    uid = body["metadata"].get("uid", "") if body else next(known, f"{namespace}/{name}")
    return {"apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": uid, "controller": True}
