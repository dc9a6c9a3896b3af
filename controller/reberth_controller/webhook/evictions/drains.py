"""Watches the NodeDrains of intercepted evictions, by which each replica knows what all were asked."""

from collections import defaultdict
from dataclasses import replace

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import Move
from reberth.api.nodedrain import NodeDrain
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth_controller.webhook.evictions.verdict import RequestedPod

PodKey = tuple[str, str]
"""A namespace and a name."""


class InterceptedDrains:
    def __init__(self, api: Api) -> None:
        self.watch = Watch(api, NODE_DRAIN, Json, self._put, self._remove, labels=names.INTERCEPTED_LABEL)
        self._drains: dict[str, NodeDrain] = {}  # by UID, as are the innermost keys below
        self._by_pod: defaultdict[PodKey, dict[str, RequestedPod]] = defaultdict(dict)
        self._by_node: defaultdict[str, dict[str, NodeDrain]] = defaultdict(dict)
        self._reopened: set[str] = set()
        self._under_way: dict[str, Move] = {}  # by the pod's UID

    def latest(self, pod: PodKey, user: str | None = None) -> RequestedPod | None:
        """Returns what the newest drain says of a pod of this name. With `user`, only theirs count."""
        listed = (one for one in self._by_pod.get(pod, {}).values() if user is None or user in one.users)
        found = max(listed, key=_age_order, default=None)
        if found and found.move is None and (move := self._under_way.get(found.uid)):
            return replace(found, move=move)  # with its gang, by the drain of another node
        return found

    def last_number(self, node: str) -> int:
        """Returns the highest number that ends the name of one of the node's drains, or 1."""
        return max(map(_number, self._by_node.get(node, {}).values()), default=1)

    def note_reopened(self, node: str) -> None:
        """Notes that the node is open, so that what its drains have found holds for no later cordon."""
        for drain in list(self._by_node.get(node, {}).values()):
            if drain.metadata.uid not in self._reopened:
                self._reopened.add(drain.metadata.uid)
                self._index(drain)

    async def confirm(self, name: str) -> None:
        """Reads one drain ahead of the watch."""
        await self.watch.read({"metadata.name": name}, list)

    def _put(self, body: Json) -> None:
        drain = NodeDrain.model_validate(body)
        if drain.spec.node_names:
            self._index(drain)

    def _index(self, drain: NodeDrain) -> None:
        uid, node = drain.metadata.uid, _node(drain)
        self._unindex(uid)
        self._drains[uid] = self._by_node[node][uid] = drain
        moves = {move.uid: move for move in drain.status.moves}
        self._under_way |= {uid: move for uid, move in moves.items() if move.pending or move.in_flight}
        blockers = {(found.namespace, found.pod): found for found in reversed(drain.status.blockers)}
        for pod in drain.spec.pods or ():
            self._by_pod[pod.namespace, pod.name][uid] = RequestedPod(
                pod.uid,
                node,
                frozenset(pod.requested_by or ()),
                epoch(pod.requested_at or drain.metadata.creation_timestamp),
                drain,
                moves.get(pod.uid),
                blockers.get((pod.namespace, pod.name)),
                reopened=uid in self._reopened,
            )

    def _remove(self, uid: str) -> None:
        self._reopened.discard(uid)
        self._unindex(uid)

    def _unindex(self, uid: str) -> None:
        if (drain := self._drains.pop(uid, None)) is None:
            return
        for move in drain.status.moves:
            if self._under_way.get(move.uid) is move:
                del self._under_way[move.uid]
        del self._by_node[node := _node(drain)][uid]
        if not self._by_node[node]:
            del self._by_node[node]
        for key in {(pod.namespace, pod.name) for pod in drain.spec.pods or ()}:
            del self._by_pod[key][uid]
            if not self._by_pod[key]:
                del self._by_pod[key]


def _node(drain: NodeDrain) -> str:
    return (drain.spec.node_names or [""])[0]


def _number(drain: NodeDrain) -> int:
    last = drain.metadata.name.rpartition("-")[2]
    return int(last) if last.isdecimal() else 1


def _age_order(pod: RequestedPod) -> tuple[str, float, int]:
    assert pod.drain
    return pod.drain.metadata.creation_timestamp, pod.since, _number(pod.drain)
