"""Adapters for Deployments and ReplicaSets, and the pods that a surge detaches from them."""

from collections.abc import Sequence

from msgspec.structs import replace

from reberth.api import names
from reberth.api.kinds import DEPLOYMENT, REPLICA_SET
from reberth.api.workload_ref import WorkloadRef
from reberth.model.objects import Json, Objects, controller_of, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Labels
from reberth.workloads.base import Adapter, OwnerLink, Templates, with_label

TEMPLATE_HASH_LABEL = "pod-template-hash"


class DeploymentAdapter(Adapter):
    kind, revisions = DEPLOYMENT, REPLICA_SET


class ReplicaSetAdapter(Adapter):
    kind = REPLICA_SET

    def parent(self, own: WorkloadRef, pod_labels: Labels) -> WorkloadRef | None:
        template_hash = pod_labels.get(TEMPLATE_HASH_LABEL)
        if not (template_hash and own.name.endswith(f"-{template_hash}")):
            return None
        return own._replace(kind=DEPLOYMENT.kind, name=own.name.removesuffix(f"-{template_hash}"))

    def templates(self, body: Json, pod: PodInfo, above: Sequence[OwnerLink], objects: Objects) -> Templates:
        own = dig(body, "spec", "template", default={})
        if not above:  # its template can be edited, and leaves no history
            return Templates(None, own)
        deployment = above[0].body if isinstance(above[0].adapter, DeploymentAdapter) else None
        return _during_rollout(own, deployment, objects) if deployment else Templates(own)

    def owes_pod(self, body: Json, pods: Sequence[PodInfo], evicted: str) -> bool:
        own = [pod for pod in pods if pod.owner and pod.owner.uid == body["metadata"]["uid"]]
        return super().owes_pod(body, own, evicted)


def deployment_of(pod: PodInfo, chain: Sequence[OwnerLink]) -> Json | None:
    """Returns the pod's Deployment, if taking off the pod's hash label would make its ReplicaSet let go."""
    if [link.adapter and link.adapter.kind for link in chain[:2]] != [REPLICA_SET, DEPLOYMENT]:
        return None
    expected = f"{chain[1].owner.name}-{pod.labels.get(TEMPLATE_HASH_LABEL)}"
    return chain[1].body if chain[0].owner.name == expected else None


def detached_from(pod: PodInfo | None) -> str | None:
    """Returns the name of the Deployment that a surge has detached the pod from, unless it is terminating."""
    if pod is None or not pod.surging or pod.owner or pod.terminating or TEMPLATE_HASH_LABEL in pod.labels:
        return None
    return pod.annotations.get(names.DETACHED_FROM_ANNOTATION) if names.DETACHED_LABEL in pod.labels else None


def as_detached(pod: PodInfo) -> PodInfo:
    """Returns the pod as selectors will see it once it is detached."""
    labels = {names.DETACHED_LABEL if k == TEMPLATE_HASH_LABEL else k: v for k, v in pod.labels.items()}
    return replace(pod, labels=labels, owner=None, surging=True)


def _during_rollout(own: Json, deployment: Json, objects: Objects) -> Templates:
    """Returns the ReplicaSet's pod template, and in a rollout the newest: a replacement may use either."""
    newest = dig(deployment, "spec", "template", default=own)
    if deployment["spec"].get("paused") or _alike(own, newest):
        return Templates(own)
    for replica_set in objects.all(REPLICA_SET.kind, deployment["metadata"].get("namespace", "")).values():
        parent, template = controller_of(replica_set), dig(replica_set, "spec", "template", default={})
        if parent and parent.uid == deployment["metadata"].get("uid") and _alike(template, newest):
            return Templates(own, template, either=True)
    return Templates(own, with_label(newest, TEMPLATE_HASH_LABEL, Templates.NEXT_REVISION), either=True)


def _alike(one: Json, other: Json) -> bool:
    def without_hash(template: Json) -> tuple[object, ...]:
        labels = {**dig(template, "metadata", "labels", default={}), TEMPLATE_HASH_LABEL: ""}
        return labels, dig(template, "metadata", "annotations", default={}), template.get("spec")

    return without_hash(one) == without_hash(other)
