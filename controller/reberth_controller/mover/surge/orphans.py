"""Handles detached pods that no move looks after: the move has ended, or its drain has vanished.

Such a pod goes back to its ReplicaSet while its replacement has no node. After that it serves on until its
Deployment can do without it. All of that is read from the pod, so it needs no status.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from reberth.actions.detach import reattach, replica_set_of
from reberth.actions.evict import evict
from reberth.api import names
from reberth.api.kinds import DEPLOYMENT, POD
from reberth.api.moves import MoveState
from reberth.api.workload_ref import WorkloadRef
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.events import reference
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.deployment import detached_from
from reberth.workloads.owners import belongs_to
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.runtime.context import Context

_SURPLUS_TIMEOUT = 5.0


def orphans(coordinator: Coordinator, pods: Iterable[PodInfo]) -> list[PodInfo]:
    """Returns those of the pods that are detached, and that no move is looking after."""
    found = [pod for pod in pods if pod.owner is None and detached_from(pod)]
    moves = coordinator.moves() if found else ()
    tended = {move.uid for move in moves if move.surge and (move.in_flight or move.state == MoveState.HELD)}
    return [pod for pod in found if pod.uid not in tended]


async def give_back(coordinator: Coordinator, pods: Iterable[PodInfo]) -> None:
    """Reattaches detached pods that no move tends, if the ReplicaSet would then delete an unbound pod."""
    context = coordinator.context
    async with coordinator.reattaching:  # even with none to give, since callers count on a return being over
        for orphan in orphans(coordinator, pods):
            pod = await context.cache.confirm_pod(orphan.namespace, orphan.name, orphan.uid)
            if pod and detached_from(pod) and not pod.finished:
                with _reporting(context, pod, "given back to its ReplicaSet", retried=True):
                    owner = await _replica_set(context, pod)
                    if (
                        owner
                        and sum(bool(p.node) for p in _pods_of(context, owner)) < owner["spec"]["replicas"]
                    ):
                        await _reattach(context, pod, owner)


async def remove_if_spare(context: Context, pod: PodInfo) -> None:
    """Evicts a detached pod that its Deployment can spare; at zero replicas, reattaches it to be deleted.

    Raises the eviction's errors.
    """
    name = pod.annotations[names.DETACHED_FROM_ANNOTATION]
    replica_set = await _replica_set(context, pod)
    owner = await context.api.find(DEPLOYMENT, name, pod.namespace) or replica_set
    wanted = dig(owner, "spec", "replicas", default=0)
    # The owner's count knows of minReadySeconds, but it can be old enough to include this pod.
    available = min(dig(owner, "status", "availableReplicas", default=0), _ready(context, pod, name))
    if not context.cache.fresh or (available < wanted and not pod.finished):
        return
    if wanted == 0 and replica_set:
        # A budget may keep a last pod from eviction for ever. It has no say in a scale-down.
        await _reattach(context, pod, replica_set)
    else:
        await evict(context.api, pod.namespace, pod.name, pod.uid)
        _tell(context, pod, "Evicted", f"Evicted, since Deployment {name} no longer needs it")


async def sweep_orphans(coordinator: Coordinator) -> None:
    context, pods = coordinator.context, coordinator.context.ledger.pods
    found = orphans(coordinator, pods.values())
    await give_back(coordinator, found)
    for pod in orphans(coordinator, [pods[orphan.uid] for orphan in found if orphan.uid in pods]):
        with _reporting(context, pod, "evicted yet"):
            await remove_if_spare(context, pod)


@contextmanager
def _reporting(context: Context, pod: PodInfo, what: str, *, retried: bool = False) -> Iterator[None]:
    """Turns an error in the block into an Event on the pod. With `retried`, a temporary one is raised."""
    try:
        yield
    except Exception as error:  # its owner can edit its marks into anything
        if retried and isinstance(error, KubeError) and error.temporary:
            raise
        about = reference(POD, pod.name, pod.uid, pod.namespace)
        message = f"The detached pod {pod.key} cannot be {what}: {error}"
        context.events.report_once(about, "StillDetached", message)


async def _reattach(context: Context, pod: PodInfo, owner: Json) -> None:
    await reattach(context.api, pod, owner)
    await context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)
    _tell(context, pod, "Reattached", f"Given back to ReplicaSet {owner['metadata']['name']}")
    # The replacement keeps its gate until it is deleted: with no room held, it might preempt.
    replicas = owner["spec"]["replicas"]
    await context.cache.until(lambda: len(_pods_of(context, owner)) <= replicas, _SURPLUS_TIMEOUT)


async def _replica_set(context: Context, pod: PodInfo) -> Json | None:
    found = await replica_set_of(context.api, pod)
    return None if dig(found, "metadata", "deletionTimestamp") else found


def _pods_of(context: Context, owner: Json) -> list[PodInfo]:
    meta = owner["metadata"]
    live = (
        p for p in context.ledger.pods_in(meta["namespace"]).values() if not (p.terminating or p.finished)
    )
    return [pod for pod in live if pod.owner and pod.owner.uid == meta["uid"]]


def _ready(context: Context, orphan: PodInfo, deployment: str) -> int:
    workload = WorkloadRef(orphan.namespace, DEPLOYMENT.group, DEPLOYMENT.kind, deployment)
    pods = context.ledger.pods_in(orphan.namespace).values()
    return sum(belongs_to(pod, workload) for pod in pods if pod.ready and not pod.terminating)


def _tell(context: Context, pod: PodInfo, reason: str, message: str) -> None:
    context.events.post(reference(POD, pod.name, pod.uid, pod.namespace), reason, message)
