"""Finds what Reberth has left in a cluster, such as holds, fences and gates, and how to remove each."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from reberth.actions.bare_pods import StoredPod, discard, is_expired, is_untouched, restore
from reberth.actions.cordon import cordoned_by, release_node
from reberth.actions.detach import reattach, replica_set_of
from reberth.actions.evict import evict
from reberth.actions.fence import is_fenced, is_guarded, lift_fence
from reberth.actions.finalizer import has_finalizer, set_finalizer
from reberth.actions.gate import ungate
from reberth.actions.hold_claims import delete_hold
from reberth.actions.maintenance import awaited_by, is_asked_for, maintained_for, steer_away, withdraw_ready
from reberth.actions.suspend import Suspendable, find_suspended, resume, suspendable_owners
from reberth.actions.unhealthy import label_unhealthy
from reberth.api import kinds, names
from reberth.api.base import timestamp
from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import NODE, POD, SECRET, Kind
from reberth.api.moves import FINAL_PHASES
from reberth.api.nodedrain import Cordon, OnDelete
from reberth.api.resources import RESOURCES
from reberth.cleanup.gangs import start_again, status_of, stopped_gangs
from reberth.cleanup.transfers import is_undecided, withdraw
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import NotFound
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth.workloads.deployment import detached_from
from reberth.workloads.gangs.kinds.all_kinds import suspendable_kinds

_OPERATIONS = (kinds.NODE_DRAIN, kinds.DEFRAG)
_CANCELLED_BY_DELETION = (kinds.NODE_ROLLOUT, *_OPERATIONS)
_POLICIES = (kinds.DEFRAG_POLICY, kinds.BALANCE_POLICY, kinds.REPAIR_POLICY)


class NotYet(Exception):
    """Raised when cleanup cannot remove an object yet. The text says what it waits for."""


CleanupStep = tuple[str, str, str]
"""A kind, a name and what is done to that object."""


@dataclass(frozen=True)
class Leftover:
    kind: str
    name: str
    action: str
    remove: Callable[[], Awaitable[object]]

    @property
    def step(self) -> CleanupStep:
        return self.kind, self.name, self.action


async def find_leftovers(
    api: Api, namespace: str, described: Sequence[DescribedKind] = ()
) -> list[list[Leftover]]:
    """Returns all that cleanup must remove, in ordered stages. Holds precede gates, to free their room."""
    webhook = await _deletion(api, kinds.WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
    webhook += await _deletion(api, kinds.VALIDATING_WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
    resources = {kind: await _list(api, kind) for kind in _custom_kinds()}
    nodes = await api.list(NODE)
    pods = list((await ClusterCache(api).load()).pods.values())
    secrets = await api.list(SECRET, namespace, labels=names.STORED_LABEL)
    key = await _deletion(api, SECRET, names.WEBHOOK_SECRET, namespace)
    operations = [body for kind in _OPERATIONS for body in resources[kind]]
    gangs = [stopped for body in operations if _is_under_way(body) for stopped in stopped_gangs(body)]
    keys = ", ".join(stopped.gang.key for stopped in gangs)
    return [
        webhook,
        [Leftover("Gang", keys, "start again", partial(start_again, api, namespace, gangs))] if gangs else [],
        [_on_pod(p, "end its surge", partial(_end_surge, api, p)) for p in pods if detached_from(p)],
        [_on_pod(p, "delete the hold", partial(delete_hold, api, p)) for p in pods if is_hold(p, namespace)],
        [
            *_on_nodes(api, nodes, resources[kinds.NODE_DRAIN]),
            *_of_rollouts(api, nodes, resources[kinds.NODE_ROLLOUT]),
        ],
        [_on_pod(p, "lift the gate", partial(ungate, api, p)) for p in pods if names.GATE in p.gates],
        [
            Leftover(
                found.kind.kind, f"{found.namespace}/{found.name}", "resume", partial(resume, api, found)
            )
            for found in await _suspended(api, described, operations)
        ],
        [found for secret in secrets if (found := await _stored(api, namespace, secret))],
        list(_on_resources(api, resources, nodes)),
        [
            Leftover(kind.kind, name, "end its pause", partial(_pause, api, kind, name, None))
            for kind in _POLICIES
            for name in (body["metadata"]["name"] for body in resources[kind] if _is_paused(body))
        ],
        key,
    ]


async def _suspended(
    api: Api, described: Sequence[DescribedKind], operations: Sequence[Json]
) -> list[Suspendable]:
    """Lists what Reberth has suspended, of the kinds that are built in, described, or named in a status."""
    gangs = (gang for body in operations if dig(body, "status", "gangs") for gang in status_of(body).gangs)
    owners = (owner for gang in gangs for owner in suspendable_owners(gang.namespace, gang.owners))
    every = [*suspendable_kinds(described), *((owner.kind, owner.field) for owner in owners)]
    found = await each(dict.fromkeys(every), lambda kind: find_suspended(api, *kind))
    return list({target.uid: target for some in found for target in some}.values())


async def under_way(api: Api) -> list[tuple[Kind, Json]]:
    found = [(kind, body) for kind in _CANCELLED_BY_DELETION for body in await _list(api, kind)]
    transfers = [
        (kinds.JOB_TRANSFER, body) for body in await _list(api, kinds.JOB_TRANSFER) if is_undecided(body)
    ]
    return [(kind, body) for kind, body in found if _is_under_way(body)] + transfers


def title(meta: Json) -> str:
    return "/".join(filter(None, (meta.get("namespace"), meta["name"])))


async def pause_policies(api: Api, until: float) -> None:
    """Pauses every policy until that time, so that an uninstall that is broken off leaves none paused."""
    for kind in _POLICIES:
        for policy in await _list(api, kind):
            await _pause(api, kind, policy["metadata"]["name"], timestamp(until))


async def _pause(api: Api, kind: Kind, policy: str, until: str | None) -> None:
    change = {"metadata": {"annotations": {names.PAUSED_UNTIL_ANNOTATION: until}}}
    with suppress(NotFound):
        await api.patch(kind, policy, change)


def _is_paused(policy: Json) -> bool:
    return names.PAUSED_UNTIL_ANNOTATION in dig(policy, "metadata", "annotations", default={})


def _is_under_way(drain: Json) -> bool:
    return dig(drain, "status", "phase") not in FINAL_PHASES and not dig(drain, "spec", "dryRun")


def _reopens(drain: Json) -> bool:
    """True if the controller would uncordon this NodeDrain's nodes on finding it cancelled."""
    unfinished, spec = _is_under_way(drain), drain["spec"]
    if "rolloutStep" in spec:  # a node that is to stay closed has the rollout's cordon too
        return True
    if spec.get("onDelete") == OnDelete.UNCORDON:
        return unfinished or "deletionTimestamp" in drain["metadata"]
    return unfinished and spec.get("cordon") == Cordon.WHEN_PLANNED


async def _deletion(api: Api, kind: Kind, name: str, namespace: str | None = None) -> list[Leftover]:
    """Returns a list with the cleanup step that deletes this object, or an empty one if it does not exist."""
    found, delete = await api.find(kind, name, namespace), partial(api.delete, kind, name, namespace)
    return [Leftover(kind.kind, title(found["metadata"]), "delete", delete)] if found else []


def _on_pod(pod: PodInfo, action: str, remove: Callable[[], Awaitable[object]]) -> Leftover:
    return Leftover(POD.kind, pod.key, action, remove)


def _on_nodes(api: Api, nodes: list[Json], drains: list[Json]) -> Iterator[Leftover]:
    reopening = {drain["metadata"]["uid"] for drain in drains if _reopens(drain)}
    for node in nodes:
        name = node["metadata"]["name"]
        if is_fenced(node) or is_guarded(node):
            action = "lift the fence" if is_fenced(node) else "lift the guard"
            yield Leftover(NODE.kind, name, action, partial(lift_fence, api, name))
        if uid := dig(node, "metadata", "labels", names.DRAINING_LABEL):
            unlabel = partial(release_node, api, name, uid, uncordon=False)
            yield Leftover(NODE.kind, name, "remove the draining label", unlabel)
        if dig(node, "metadata", "labels", names.UNHEALTHY_LABEL) is not None:
            yield Leftover(
                NODE.kind, name, "remove the unhealthy label", partial(label_unhealthy, api, name, False)
            )
        for uid in (uid for uid in cordoned_by(node) if uid in reopening):
            reopen = partial(release_node, api, name, uid, uncordon=True)
            yield Leftover(NODE.kind, name, "take back the drain's cordon", reopen)


def _of_rollouts(api: Api, nodes: list[Json], rollouts: list[Json]) -> Iterator[Leftover]:
    """Yields the marks of rollouts. A node whose maintenance may have begun keeps its cordon."""
    uids = {rollout["metadata"]["uid"] for rollout in rollouts}
    for node in nodes:
        name, asking = node["metadata"]["name"], maintained_for(node)
        if (uid := awaited_by(node)) is not None:
            yield Leftover(
                NODE.kind, name, "remove the rollout's taint", partial(steer_away, api, name, uid, False)
            )
        if asking and is_asked_for(node):
            action = "remove the label ready, and leave it cordoned"
            yield Leftover(NODE.kind, name, action, partial(withdraw_ready, api, name, asking))
        for uid in set(cordoned_by(node)).intersection({*uids, awaited_by(node)}) - {asking}:
            reopen = partial(release_node, api, name, uid, uncordon=True)
            yield Leftover(NODE.kind, name, "take back the rollout's cordon", reopen)


def _on_resources(api: Api, resources: dict[Kind, list[Json]], nodes: list[Json]) -> Iterator[Leftover]:
    async def release(kind: Kind, body: Json, cancel: bool) -> None:
        meta = body["metadata"]
        # Once the drain has gone, nothing says that its cordon was to be lifted.
        for node in nodes if kind == kinds.NODE_DRAIN and _reopens(body) else ():
            if meta["uid"] in cordoned_by(node):
                await release_node(api, node["metadata"]["name"], meta["uid"], uncordon=True)
        if cancel:
            await api.delete(kind, meta["name"], uid=meta["uid"])
        await set_finalizer(api, kind, meta, False)

    for kind, bodies in resources.items():
        for body in bodies:
            meta = body["metadata"]
            cancellable = kind in _CANCELLED_BY_DELETION and "deletionTimestamp" not in meta
            cancel = cancellable and _is_under_way(body)
            if kind == kinds.JOB_TRANSFER and is_undecided(body):
                yield Leftover(kind.kind, title(meta), "withdraw", partial(withdraw, api, body))
            elif cancel or has_finalizer(body):
                action = "cancel" if cancel else "remove the finalizer"
                yield Leftover(kind.kind, title(meta), action, partial(release, kind, body, cancel))


async def _end_surge(api: Api, pod: PodInfo) -> None:
    """Reattaches a detached pod, or evicts it if its ReplicaSet is gone. Raises NotYet if it must stay."""
    name = pod.annotations[names.DETACHED_FROM_ANNOTATION]
    replica_set = await replica_set_of(api, pod)
    deployment = await api.find(kinds.DEPLOYMENT, name, pod.namespace)
    available = dig(deployment, "status", "availableReplicas", default=0)
    needed = available < dig(deployment, "spec", "replicas", default=0)
    if needed and not dig(replica_set, "spec", "replicas"):  # a rollout has passed it by
        raise NotYet(f"it serves until Deployment {name} has all of its pods available")
    if replica_set:
        await reattach(api, pod, replica_set)
    else:
        await evict(api, pod.namespace, pod.name, pod.uid)


async def _stored(api: Api, namespace: str, secret: Json) -> Leftover | None:
    name = title(secret["metadata"])

    async def bring_back() -> None:
        stored = StoredPod.read(secret)
        pod = await restore(api, namespace, stored)
        if pod is None or pod["metadata"]["uid"] == stored.uid:
            raise NotYet(f"{stored.namespace}/{stored.name} is still terminating")

    try:
        stored = StoredPod.read(secret)
    except ValueError:  # `bring_back` reports it
        return Leftover(SECRET.kind, name, "create its pod again", bring_back)
    if not is_untouched(await api.find(POD, stored.name, stored.namespace), stored.uid):
        return Leftover(SECRET.kind, name, f"create {stored.namespace}/{stored.name} again", bring_back)
    if is_expired(secret, time.time()):
        return Leftover(SECRET.kind, name, "delete", partial(discard, api, namespace, stored.uid))
    return None


def _custom_kinds() -> list[Kind]:
    """Returns the kinds that can have leftovers. A TransferReview has none, and may not be readable."""
    with_status = (resource.kind for resource in RESOURCES if "status" in resource.model_fields)
    return [kind for kind in with_status if kind != kinds.TRANSFER_REVIEW]


async def _list(api: Api, kind: Kind) -> list[Json]:
    try:
        return await api.list(kind)
    except NotFound:  # its CRD has been deleted
        return []
