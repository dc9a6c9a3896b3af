"""Detached pods that no move looks after any more: the move has ended, or its drain has vanished.

Such a pod goes back to its ReplicaSet while its replacement has no node. After that it serves on until its
Deployment can do without it. All of that is read from the pod, so it needs no status.
"""

import logging
from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Move, MoveState
from reberth.api.workload_ref import WorkloadRef
from reberth.cleanup.writes import evict, reattach
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import DEPLOYMENT, POD, REPLICA_SET
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.deployment import detached_from
from reberth.workloads.owners import belongs_to
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_SURPLUS_TIMEOUT = 5.0


def strays(context: Context, pods: Iterable[PodInfo]) -> list[PodInfo]:
    found = [pod for pod in pods if pod.owner is None and detached_from(pod)]
    if not found:
        return []
    tended = {m.uid for m in context.moves() if m.surge and (m.in_flight or m.state == MoveState.HELD)}
    return [pod for pod in found if pod.uid not in tended]


async def give_back(context: Context, pods: Iterable[PodInfo]) -> None:
    """Those of the pods that are strays, if their ReplicaSets would delete a pod with no node for them."""
    async with context.giving_back:  # even with none to give, since callers count on a return being over
        for stray in strays(context, pods):
            pod = await context.cache.confirm_pod(stray.namespace, stray.name, stray.uid)
            if not (pod and detached_from(pod)) or pod.finished:
                continue
            try:
                owner = await _replica_set(context, pod)
                if owner and sum(bool(p.node) for p in _pods_of(context, owner)) < owner["spec"]["replicas"]:
                    await _return(context, pod, owner)
            except ApiError as error:
                if error.temporary:
                    raise
                log.warning(
                    "Cannot give %s back to its ReplicaSet: %s", pod.key, error, extra={"pod": pod.key}
                )


async def let_go_if_spare(context: Context, pod: PodInfo) -> bool:
    """Removes a detached pod if its Deployment has all that it wants without it. Raises as evicting does."""
    name = pod.annotations[names.DETACHED_FROM_ANNOTATION]
    replica_set = await _replica_set(context, pod)
    owner = await context.api.find(DEPLOYMENT, name, pod.namespace) or replica_set
    wanted = dig(owner, "spec", "replicas", default=0)
    # The owner's count knows of minReadySeconds, but it can be old enough to include this pod.
    available = min(dig(owner, "status", "availableReplicas", default=0), _ready(context, pod, name))
    if not context.cache.fresh or (available < wanted and not pod.finished):
        return False
    if wanted == 0 and replica_set:
        # A budget may keep a last pod from eviction for ever. It has no say in a scale-down.
        await _return(context, pod, replica_set)
    else:
        await evict(context.api, Move(namespace=pod.namespace, pod=pod.name, uid=pod.uid, source_node=""))
        _tell(context, pod, "Evicted", f"Evicted, since Deployment {name} no longer needs it")
    return True


async def sweep_strays(context: Context) -> None:
    pods = context.ledger.pods
    found = strays(context, pods.values())
    await give_back(context, found)
    for pod in strays(context, [pods[stray.uid] for stray in found if stray.uid in pods]):
        try:
            await let_go_if_spare(context, pod)
        except ApiError as error:  # one pod's budget must not hold up the sweep
            log.info("Cannot evict the detached pod %s yet: %s", pod.key, error, extra={"pod": pod.key})


async def _return(context: Context, pod: PodInfo, owner: Json) -> None:
    await reattach(context.api, pod, owner)
    await context.cache.confirm_pod(pod.namespace, pod.name, pod.uid)
    _tell(context, pod, "Reattached", f"Given back to ReplicaSet {owner['metadata']['name']}")
    # The replacement keeps its gate until it is deleted: with no room held, it might preempt.
    replicas = owner["spec"]["replicas"]
    await context.cache.until(lambda: len(_pods_of(context, owner)) <= replicas, _SURPLUS_TIMEOUT)


async def _replica_set(context: Context, pod: PodInfo) -> Json | None:
    name = f"{pod.annotations[names.DETACHED_FROM_ANNOTATION]}-{pod.labels[names.DETACHED_LABEL]}"
    found = await context.api.find(REPLICA_SET, name, pod.namespace)
    return None if dig(found, "metadata", "deletionTimestamp") else found


def _pods_of(context: Context, owner: Json) -> list[PodInfo]:
    meta = owner["metadata"]
    return [
        pod
        for pod in context.ledger.pods_in(meta["namespace"]).values()
        if pod.owner and pod.owner.uid == meta["uid"] and not pod.terminating and not pod.finished
    ]


def _ready(context: Context, stray: PodInfo, deployment: str) -> int:
    workload = WorkloadRef(stray.namespace, DEPLOYMENT.group, DEPLOYMENT.kind, deployment)
    return sum(
        belongs_to(pod, workload)
        for pod in context.ledger.pods_in(stray.namespace).values()
        if pod.owner and pod.ready and not pod.terminating
    )


def _tell(context: Context, pod: PodInfo, reason: str, message: str) -> None:
    context.events.post(reference(POD, pod.name, pod.uid, pod.namespace), reason, message)
