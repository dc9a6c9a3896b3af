"""Finds the controllers above a pod, and the workloads that it belongs to."""

from collections.abc import Collection, Hashable, Sequence

from reberth.api.workload_ref import WorkloadRef
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects, controller_of
from reberth.model.pod import Owner, PodInfo
from reberth.model.selectors import Labels
from reberth.workloads.adapters import adapter_for
from reberth.workloads.base import OwnerLink, Templates
from reberth.workloads.gangs.kinds.all_kinds import built_in_kind, gang_kind_of
from reberth.workloads.gangs.kinds.ray import possible_jobs
from reberth.workloads.stateful_set import REVISION_LABEL

_LONGEST = 6  # owner references can form a cycle
_GPU_RESERVATIONS = ("kai-resource-reservation", "runai-reservation")


def chain_of(pod: PodInfo, objects: Objects) -> list[OwnerLink]:
    """Returns the pod's controller, then that one's, and so on for as far as they can be read."""
    return list(objects.derived(("chain", pod.namespace, pod.owner), lambda: _chain_of(pod, objects)))


def _chain_of(pod: PodInfo, objects: Objects) -> list[OwnerLink]:
    chain: list[OwnerLink] = []
    owner = pod.owner
    while owner and len(chain) < _LONGEST:
        adapter = adapter_for(owner.group, owner.kind)
        body = objects.resolve(owner, pod.namespace) if adapter or gang_kind_of(owner, objects) else None
        chain.append(OwnerLink(owner, adapter, body))
        owner = controller_of(body) if body else None
    return chain


def templates_of(pod: PodInfo, chain: list[OwnerLink], objects: Objects) -> Templates:
    """Returns the templates of the pod and of its replacement, as far as its controller shows them."""
    if chain and (adapter := chain[0].adapter) and (body := chain[0].body) is not None:
        return objects.derived(
            ("templates", pod.uid), lambda: adapter.templates(body, pod, chain[1:], objects)
        )
    return Templates()


def revision_of(labels: Labels) -> str | None:
    """Returns the revision of a StatefulSet's pod. Other controllers have one template."""
    return labels.get(REVISION_LABEL)


def source_of(pod: PodInfo) -> Hashable:
    """Returns a key that is equal for pods of one template, which are replaced alike."""
    known = pod.owner and adapter_for(pod.owner.group, pod.owner.kind)
    return (pod.namespace, pod.owner, revision_of(pod.labels)) if known else pod.uid


def workloads_from(namespace: str, name: str, owner: Owner | None, labels: Labels) -> list[WorkloadRef]:
    """Returns a pod's controller (or itself, if bare), then any Deployment that its name and labels imply."""
    if owner is None:
        return [WorkloadRef(namespace, "", "Pod", name)]
    own, adapter = owner.ref(namespace), adapter_for(owner.group, owner.kind)
    parent = adapter.parent(own, labels) if adapter else None
    return [own, parent] if parent else [own]


def workloads_of(pod: PodInfo) -> list[WorkloadRef]:
    return workloads_from(pod.namespace, pod.name, pod.owner, pod.labels)


def with_possible(workloads: list[WorkloadRef]) -> list[WorkloadRef]:
    """Returns a pod's workloads, then the RayJobs that may have made its cluster, by that one's name."""
    return workloads + possible_jobs(workloads[0])


def possible_workloads(pod: PodInfo) -> list[WorkloadRef]:
    """Returns the workloads in which the pod could replace another."""
    return with_possible(workloads_of(pod))


def belongs_to(pod: PodInfo, workload: WorkloadRef) -> bool:
    return any(map(workload.matches, possible_workloads(pod)))


def keeps_pod_names(workload: WorkloadRef) -> bool:
    """True if a replacement gets the old pod's name. Other operators' StatefulSets do that too."""
    kind = built_in_kind(workload.group, workload.kind)
    return workload.kind in ("Pod", "StatefulSet") or bool(kind and kind.keeps_pod_names)


def belongs_to_node(pod: PodInfo) -> bool:
    """True for a pod that a drain ignores: a mirror pod, or a DaemonSet's of any API group, as in kubectl.

    So is the pod with which KAI or Run:ai reserves a shared GPU. That one is deleted after its last sharer.
    """
    if "kubernetes.io/config.mirror" in pod.annotations:
        return True
    if pod.owner is None:
        return pod.namespace in _GPU_RESERVATIONS or pod.labels.get("app") in _GPU_RESERVATIONS
    return pod.owner.kind == "DaemonSet"


def ends_by_itself(pod: PodInfo, chain: Sequence[OwnerLink]) -> bool:
    """True if the pod runs to completion, so that a wait for it can end."""
    return pod.restart_policy != "Always" or any(link.owner.kind.endswith("Job") for link in chain)


def pods_of(ledger: Ledger, keys: Collection[str]) -> frozenset[str]:
    """Returns the UIDs of the pods whose outermost workload has one of these keys."""
    pods = (pod for ns in {key.partition("/")[0] for key in keys} for pod in ledger.pods_in(ns).values())
    return frozenset(pod.uid for pod in pods if workloads_of(pod)[-1].key in keys)
