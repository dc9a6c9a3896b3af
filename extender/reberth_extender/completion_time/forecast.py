"""Turns the ledger into the arrays that the Dispatcher works on, for one kind of GPU."""

from collections.abc import Collection, Hashable, Iterable
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, Resources
from reberth.placement.rules.all_rules import node_misfit
from reberth.placement.scoring.completion import Fleet

_BESIDE_GPUS = (CPU, MEMORY, PODS)
_MOST_GPUS = 256
"""The most GPUs of one node that are planned. With time-slicing, further ones are seen as these fill."""
_MOST_SHAPES = 1024


class Occupant(NamedTuple):
    """A pod that has a node's GPUs, or is about to, and that should end in `left` seconds."""

    pod: PodInfo
    node: str
    left: float
    counted: bool
    """Whether the ledger has taken its room already."""


class Hosts:
    """Numbers the nodes that have this kind of GPU. It is valid until a node changes."""

    def __init__(self, ledger: Ledger, resource: str) -> None:
        self._ledger, self._resource = ledger, resource
        self.names = sorted(
            name for name, slot in ledger.slots.items() if slot.node.allocatable.get(resource)
        )
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self._nodes = nodes = [ledger.slots[name].node for name in self.names]
        self.models = sorted({ledger.model_of(node) for node in nodes})
        self.model_numbers = np.array([self.models.index(ledger.model_of(n)) for n in nodes], dtype=np.intp)
        self._width = min(max((node.allocatable[resource] for node in nodes), default=1), _MOST_GPUS)
        self._gpus = np.array([node.allocatable[resource] for node in nodes], dtype=np.float64)
        self._sizes = _table(node.allocatable for node in nodes).T.copy()
        self._open: dict[Hashable, NDArray[np.bool_]] = {}

    def model(self, host: int) -> str:
        return self._ledger.model_of(self._nodes[host])

    def open_to(self, pod: PodInfo, closed: Collection[str] = ()) -> NDArray[np.bool_]:
        """Returns a mask of the hosts that could take the pod if they were empty, less the `closed`."""
        shape = pod.tolerations, *pod.node_selector.items(), pod.node_affinity
        if (mask := self._open.get(shape)) is None:
            if len(self._open) >= _MOST_SHAPES:
                self._open.clear()
            fits = [not node_misfit(pod, node) for node in self._nodes]
            mask = self._open[shape] = np.array(fits, dtype=np.bool_)
        mask = mask & (self._gpus >= float(pod.requests[self._resource]))
        mask &= (self._sizes >= needs(pod)[:, None]).all(axis=0)
        mask[self._numbers_of(closed)] = False
        return mask

    def fleet(
        self, occupants: Iterable[Occupant], wanted: NDArray[np.bool_], avoided: Collection[str]
    ) -> Fleet:
        """Returns when each GPU of the wanted hosts will be free. Only occupants' GPUs are expected back.

        The avoided nodes are left out while another host has a free GPU.
        """
        rooms = [self._ledger.slots[name].free for name in self.names]
        idle, room = [room.get(self._resource, 0) for room in rooms], _table(rooms)
        ends: list[list[float]] = [[] for _ in rooms]
        # Only where GPUs are free could they be kept for a pod that will never fit.
        leaving: dict[int, list[Resources]] = {host: [] for host, gpus in enumerate(idle) if gpus > 0}
        for pod, node, left, counted in occupants:
            if (host := self.numbers.get(node)) is None:
                continue
            gpus = pod.requests.get(self._resource, 0)
            ends[host] += [left] * min(gpus, self._width)
            if not counted:
                idle[host] -= gpus
                room[host] -= needs(pod)
            if left < inf and host in leaving:
                leaving[host].append(pod.requests)
        returned = np.full(room.shape, inf)
        for host, requests in leaving.items():
            returned[host] = [sum(each.get(name, 0) for each in requests) for name in _BESIDE_GPUS]
        free_in = np.array(list(map(self._row, idle, ends)))
        free_in[~wanted] = inf
        sound = free_in.copy()
        sound[self._numbers_of(avoided)] = inf
        free_in = sound if (sound == 0).any() else free_in
        return Fleet(self.model_numbers, free_in, np.maximum(room, 0), np.maximum(room + returned, 0))

    def _row(self, idle: int, ends: list[float]) -> list[float]:
        """Returns when each GPU of a host is free. If it has lost GPUs, the first pods to end free none."""
        times = [0.0] * min(idle, self._width) + sorted(ends)[max(-idle, 0) :]
        return (times + [inf] * self._width)[: self._width]

    def _numbers_of(self, names: Collection[str]) -> list[int]:
        return [self.numbers[name] for name in names if name in self.numbers]


def _table(rooms: Iterable[Resources]) -> NDArray[np.float64]:
    return np.array([[room.get(name, 0) for name in _BESIDE_GPUS] for room in rooms], dtype=np.float64)


def needs(pod: PodInfo) -> NDArray[np.float64]:
    return np.array([pod.requests.get(name, 0) for name in _BESIDE_GPUS], dtype=np.float64)
