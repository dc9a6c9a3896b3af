"""Simulates, in a snapshot, the nodes that a cluster autoscaler can still add."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo, Taint
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, PODS, from_thousandths, is_gpu, parse_quantity
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot, Undo

_HOSTNAME = "kubernetes.io/hostname"
_POD_SLOTS = 110  # the kubelet's default

Counts = Mapping[int, int]
"""A number of nodes for each shape, by the shape's position."""


def node_of(shape: NodeShape) -> NodeInfo:
    room = {key: from_thousandths(key, parse_quantity(amount)) for key, amount in shape.allocatable.items()}
    taints = tuple(Taint(taint.key, taint.value or "", taint.effect) for taint in shape.taints or ())
    return NodeInfo(name="", labels=shape.labels, allocatable={PODS: _POD_SLOTS, **room}, taints=taints)


def nodes_left(shape: NodeShape, ledger: Ledger) -> int:
    wanted = shape.labels.items()
    return max(shape.max_nodes - sum(wanted <= slot.node.labels.items() for slot in ledger.slots.values()), 0)


class ScaleUp:
    def __init__(self, snapshot: Snapshot, shapes: Sequence[NodeShape]) -> None:
        self._snapshot, self._shapes = snapshot, shapes
        self._nodes = [node_of(shape) for shape in shapes]
        self._serial = count(1)
        self.added: dict[str, int] = {}
        """The position of the shape of each simulated node, by the node's name."""
        self._undo: dict[str, Undo] = {}

    def most_for(self, pods: Sequence[PodInfo], *, useless_too: bool = False) -> dict[int, int]:
        """Returns how many new nodes of each shape the pods could use, within `maxNodes`, largest first."""
        snapshot, shapes = self._snapshot, self._shapes
        left = [nodes_left(shape, snapshot.ledger) for shape in shapes]
        sorts = [(snapshot.shape(pod), frozenset(pod.requests.items())) for pod in pods] if any(left) else []
        examples, sizes = dict(zip(sorts, pods, strict=False)), Counter(sorts)
        most = {}
        for shape in sorted(range(len(shapes)), key=self._size, reverse=True):
            node, labels = self._nodes[shape], shapes[shape].labels.items()
            users = sum(
                sizes[sort]
                for sort, pod in examples.items()
                if not shortfall(pod.requests, node.allocatable) and not snapshot.fixed_misfit(pod, node)
            )
            charged = [position for position, other in enumerate(shapes) if other.labels.items() <= labels]
            if number := min(users or int(useless_too), *(left[position] for position in charged)):
                most[shape] = number
                for position in charged:
                    left[position] -= number
        return most

    def add(self, counts: Counts) -> list[str]:
        names = []
        for shape, number in counts.items():
            node = self._nodes[shape]
            for _ in range(number):
                names.append(name := f"new node {next(self._serial)}")
                self.added[name] = shape
                labels = {**node.labels, _HOSTNAME: name}
                self._undo[name] = self._snapshot.put_node(replace(node, name=name, labels=labels))
        return names

    def drop_empty(self, names: Iterable[str]) -> None:
        """Removes the named simulated nodes that got no pod, as they would count in every topology spread."""
        for name in names:
            if not self._snapshot.ledger.pods_on(name):
                del self.added[name]
                self._undo.pop(name)()

    def _size(self, shape: int) -> tuple[int, int]:
        room = self._nodes[shape].allocatable
        return sum(amount for resource, amount in room.items() if is_gpu(resource)), room.get(CPU, 0)
