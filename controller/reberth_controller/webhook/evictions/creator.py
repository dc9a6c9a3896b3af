"""Puts the pods whose evictions were asked for into one NodeDrain for their node, in the background."""

import asyncio
import hashlib
from dataclasses import dataclass, field
from itertools import count

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.kinds import NODE_DRAIN
from reberth.api.nodedrain import MOST_REQUESTERS, Cordon, SelectedPod
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError, Conflict
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth_controller.runtime.reconciler import Reconciler
from reberth_controller.webhook.evictions.drains import InterceptedDrains

_BATCH = 0.25
"""Seconds for which pods are collected for one write. The leader waits for the rest of a burst."""
_AFTER_DENIAL = 30.0
_LONGEST_NODE_NAME = 200


@dataclass
class PendingPod:
    """A pod that is yet to be put in a NodeDrain."""

    pod: PodInfo
    since: float
    users: set[str] = field(default_factory=set)
    error: str = ""


class DrainCreator(Reconciler):
    """Creates or extends each node's NodeDrain, keyed by the node's name. Every replica runs one.

    A node's drains are numbered, so replicas that are asked at once agree on the name, and one creates it.
    """

    def __init__(self, api: Api, drains: InterceptedDrains, options: Json) -> None:
        super().__init__()
        self._api, self._drains, self._options = api, drains, options
        self._pending: dict[str, dict[str, PendingPod]] = {}  # by node, then UID

    def pending(self, pod: PodInfo) -> PendingPod | None:
        return self._pending.get(pod.node or "", {}).get(pod.uid)

    def request(self, pod: PodInfo, user: str, since: float) -> None:
        on_node = self._pending.setdefault(node := pod.node or "", {})
        if user not in (pending := on_node.setdefault(pod.uid, PendingPod(pod, since))).users:
            pending.users.add(user)
            self.enqueue(node)

    def withdraw(self, node: str, uid: str | None = None) -> None:
        """Forgets one of the node's pending pods, or all."""
        on_node = self._pending.get(node, {})
        for key in [uid] if uid else list(on_node):
            on_node.pop(key, None)

    async def reconcile(self, key: str) -> float | None:
        await asyncio.sleep(_BATCH)
        on_node = self._pending.get(key, {})
        if batch := {uid: _selected(pending) for uid, pending in on_node.items()}:
            try:
                await self._drains.confirm(await self._write(key, list(batch.values())))
            except ApiError as error:
                if error.temporary:
                    raise
                for pending in on_node.values():
                    pending.error = error.one_line
                return _AFTER_DENIAL
        for uid in [uid for uid, pending in on_node.items() if batch.get(uid) == _selected(pending)]:
            del on_node[uid]
        if not on_node:
            self._pending.pop(key, None)
        return None

    async def _write(self, node: str, pods: list[SelectedPod]) -> str:
        """Adds the pods to the node's running drain, or else creates its next one. Returns the name."""

        def extend(live: Json) -> Json | None:
            return {"spec": {"pods": _merged(live["spec"]["pods"], pods)}} if _takes_pods(live) else None

        for name in (drain_name(node, number) for number in count(self._drains.last_number(node))):
            if (live := await edit(self._api, NODE_DRAIN, name, None, extend)) is None:
                try:
                    live = await self._api.create(NODE_DRAIN, self._new_drain(name, node, pods))
                except Conflict:
                    live = await edit(self._api, NODE_DRAIN, name, None, extend)
            if live and _takes_pods(live):
                return name
        raise AssertionError("the numbers never end")

    def _new_drain(self, name: str, node: str, pods: list[SelectedPod]) -> Json:
        metadata = {
            "name": name,
            "labels": {names.INTERCEPTED_LABEL: "true"},
            "annotations": {names.REQUESTED_BY_ANNOTATION: (pods[0].requested_by or [""])[0]},
        }
        own = {"nodeNames": [node], "pods": _merged([], pods), "cordon": Cordon.EXTERNAL.value}
        return {"metadata": metadata, "spec": {**self._options, **own, "reason": "intercepted evictions"}}


def drain_name(node: str, number: int) -> str:
    if len(node) > _LONGEST_NODE_NAME:
        node = f"{node[:_LONGEST_NODE_NAME].rstrip('.-')}-{hashlib.sha256(node.encode()).hexdigest()[:8]}"
    return f"evict-{node}-{number}"


def _takes_pods(drain: Json) -> bool:
    """True for a drain of intercepted evictions that is not stopping."""
    ending = dig(drain, "metadata", "deletionTimestamp") or dig(drain, "status", "failure")
    own = dig(drain, "metadata", "labels", names.INTERCEPTED_LABEL) and dig(drain, "spec", "pods")
    return bool(own) and not (ending or dig(drain, "status", "finishedAt"))


def _selected(pending: PendingPod) -> SelectedPod:
    return SelectedPod(
        namespace=pending.pod.namespace,
        name=pending.pod.name,
        uid=pending.pod.uid,
        requested_by=sorted(pending.users)[:MOST_REQUESTERS],
        requested_at=timestamp(pending.since),
    )


def _merged(stored: list[Json], pods: list[SelectedPod]) -> list[Json]:
    """Returns the stored list with these pods. One that is there already only gains users."""
    by_uid = {entry["uid"]: entry for entry in stored}
    for pod in pods:
        entry = by_uid.get(pod.uid) or pod.to_json()
        users = dict.fromkeys([*entry.get("requestedBy", ()), *(pod.requested_by or ())])
        by_uid[pod.uid] = {**entry, "requestedBy": list(users)[-MOST_REQUESTERS:]}
    return list(by_uid.values())
