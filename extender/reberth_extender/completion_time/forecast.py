"""Forecasts when each GPU will be free, from the ledger and the durations that running pods state."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reberth.api.base import epoch
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, Resources
from reberth.placement.rules.all_rules import node_misfit
from reberth.placement.scoring.completion import Fleet, next_recheck, remaining
from reberth.placement.speeds import duration_at, expected_duration
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import Profiles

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
    """The nodes that have one GPU resource, numbered for use in arrays. Valid until a node changes."""

    def __init__(self, ledger: Ledger, resource: str) -> None:
        self._ledger, self._resource = ledger, resource
        self.names = sorted(name for name, s in ledger.slots.items() if s.node.allocatable.get(resource))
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
        """Returns a mask of the nodes that could take the pod if empty, less those named in `closed`."""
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
        """Returns how soon each GPU of the `wanted` nodes is free, and their other room, as arrays.

        A busy GPU is expected back only if one of `occupants` has it. The `avoided` nodes are left out while
        another node has a free GPU.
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
        """Returns the seconds until each GPU of a node is free. If overfull, the first to end free none."""
        times = [0.0] * min(idle, self._width) + sorted(ends)[max(-idle, 0) :]
        return (times + [inf] * self._width)[: self._width]

    def _numbers_of(self, names: Collection[str]) -> list[int]:
        return [self.numbers[name] for name in names if name in self.numbers]


def _table(rooms: Iterable[Resources]) -> NDArray[np.float64]:
    return np.array([[room.get(name, 0) for name in _BESIDE_GPUS] for room in rooms], dtype=np.float64)


def needs(pod: PodInfo) -> NDArray[np.float64]:
    return np.array([pod.requests.get(name, 0) for name in _BESIDE_GPUS], dtype=np.float64)


@dataclass(slots=True)
class _Run:
    pod: PodInfo
    node: str
    since: float
    stated: float
    expected: float | None = None
    """Its duration on its node's model of GPU, computed when first needed."""


class RunningPods:
    """Estimates when the running pods that stated a duration will end."""

    def __init__(self, ledger: Ledger, profiles: Profiles, events: PodEvents) -> None:
        self._ledger, self._profiles, self._events = ledger, profiles, events
        self._runs: dict[str, _Run] = {}

    def note(self, pod: PodInfo, now: float) -> bool:
        """Records when a running GPU pod began, and its duration. True if an earlier estimate is now void."""
        old = self._runs.pop(pod.uid, None)
        has_gpus = any(map(pod.requests.get, self._ledger.gpu_resources))
        with suppress(ValueError):
            if has_gpus and pod.node and not pod.finished and (stated := expected_duration(pod)):
                since = old.since if old else now
                # The kubelet's time is rounded down to the second, so ours is the better if they agree.
                if pod.started and not 0 <= since - (started := epoch(pod.started)) < 1:
                    since = started
                self._runs[pod.uid] = _Run(pod, pod.node, since, stated)
                return old is not None and old.stated != stated
        return old is not None

    def forget(self, uid: str) -> None:
        self._runs.pop(uid, None)

    def speeds_changed(self) -> None:
        for run in self._runs.values():
            run.expected = None

    def node_changed(self, name: str) -> None:
        for uid in self._ledger.pods_on(name):
            if run := self._runs.get(uid):
                run.expected = None

    def occupants(self, now: float) -> Iterator[Occupant]:
        for run in self._runs.values():
            left = remaining(self._expected(run), max(now - run.since, 0))
            if left == inf:
                message = "It has run for three times its expected duration. No pod waits for its GPUs now."
                self._events.post_once(run.pod, "DurationExceeded", message)
            yield Occupant(run.pod, run.node, left, counted=True)

    def next_recheck(self, now: float) -> float:
        rechecks = (next_recheck(self._expected(run), now - run.since) for run in self._runs.values())
        return now + min(rechecks, default=inf)

    def _expected(self, run: _Run) -> float:
        if run.expected is None:
            slot, profile = self._ledger.slots.get(run.node), self._profiles.of(run.pod)
            speed = profile.guess_on(self._ledger.model_of(slot.node)) if slot and profile else 1.0
            run.expected = duration_at(run.stated, speed or 1.0)
        return run.expected
