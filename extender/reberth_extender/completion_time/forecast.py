"""Forecasts when each GPU will be free, from the ledger and the durations that running pods state."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from math import inf
from operator import add, is_not, sub
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reberth.api.base import epoch
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY, PODS, Resources
from reberth.placement.rules.all_rules import node_misfit
from reberth.placement.scoring.completion import Fleet, next_recheck, remaining
from reberth.placement.scoring.completion.steps import Steps
from reberth.placement.speeds import duration_at, expected_duration
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import Profiles

_BESIDE_GPUS = (CPU, MEMORY, PODS)
_MOST_GPUS = 256
"""The most GPUs of one node that are planned. With time-slicing, further ones are seen as these fill."""
_MOST_SHAPES = 1024
_SOONEST = 1e-9
"""A busy GPU is never free in 0 seconds, which would mean now."""
_UNREAD = object()


class Occupant(NamedTuple):
    """A pod that has a node's GPUs, or is about to, and that should end in `left` seconds."""

    pod: PodInfo
    node: str
    left: float
    counted: bool
    """Whether the ledger has taken its room already."""
    late: bool = False
    """Whether it should have ended. If so, `left` grows with time."""
    recheck: float = inf
    """Seconds until its end must be estimated again."""


class Occupants(NamedTuple):
    running_on: Callable[[str], Iterable[Occupant]]
    """Returns the occupants of a node that the ledger has counted."""
    arriving: Iterable[Occupant] = ()


class Hosts:
    """The nodes that have one GPU resource, numbered for use in arrays. Valid until a node changes.

    Each node's row of the forecast is kept, and computed again only when its pods change or overrun.
    """

    def __init__(self, ledger: Ledger, resource: str) -> None:
        """Starts with no nodes; `load` reads them."""
        self._ledger, self._resource = ledger, resource
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self._nodes: list[NodeInfo] = []
        self._open: dict[Hashable, NDArray[np.bool_]] = {}
        self._valid_until = np.zeros(0)

    def load(self) -> Steps[None]:
        slots, models = self._ledger.slots.copy(), []
        gpus, sizes = np.zeros(len(slots)), np.zeros((len(_BESIDE_GPUS), len(slots)))
        for name in sorted(slots):
            node, host = slots[name].node, len(self.names)
            if count := node.allocatable.get(self._resource):
                self.names.append(name)
                self._nodes.append(node)
                models.append(self._ledger.model_of(node))
                self.numbers[name], gpus[host], sizes[:, host] = host, count, _amounts(node.allocatable)
            yield
        count = len(self.names)
        self.models = sorted(set(models))
        self.model_numbers = np.array(list(map(self.models.index, models)), dtype=np.intp)
        self._gpus, self._sizes = gpus[:count], sizes[:, :count]
        self._width = min(int(self._gpus.max(initial=1)), _MOST_GPUS)
        self._read_from: list[object] = [_UNREAD] * count
        self._read_at, self._valid_until = np.zeros(count), np.zeros(count)
        self._due_in = np.zeros((count, self._width))  # from `_read_at`; negative if late, and 0 if idle
        self._room, self._room_later = np.zeros((2, count, len(_BESIDE_GPUS)))

    def model(self, host: int) -> str:
        return self.models[int(self.model_numbers[host])]

    def mask(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """Returns, for each node, whether it is one of these."""
        mask = np.zeros(len(self.names) + 1, dtype=np.bool_)  # the last stands for all unknown names
        mask[np.fromiter(map(self.numbers.get, names, repeat(-1)), np.intp)] = True
        return mask[:-1]

    def open_to(self, pod: PodInfo, closed: Collection[str] = ()) -> Steps[NDArray[np.bool_]]:
        """Returns a mask of the nodes that could take the pod if empty, less those named in `closed`."""
        shape = pod.tolerations, *pod.node_selector.items(), pod.node_affinity
        if (mask := self._open.get(shape)) is None:
            if len(self._open) >= _MOST_SHAPES:
                self._open.clear()
            mask = np.zeros(len(self.names), dtype=np.bool_)
            for host, node in enumerate(self._nodes):
                mask[host] = not node_misfit(pod, node)
                yield
            self._open[shape] = mask
        mask = mask & (self._gpus >= float(pod.requests[self._resource]))
        mask &= (self._sizes >= needs(pod)[:, None]).all(axis=0)
        return mask & ~self.mask(closed) if closed else mask

    def fleet(
        self, occupants: Occupants, wanted: NDArray[np.bool_], avoided: Collection[str], now: float
    ) -> Steps[Fleet]:
        """Returns how soon each GPU of the `wanted` nodes is free, and their other room, as arrays.

        A busy GPU is expected back only if one of `occupants` has it. The `avoided` nodes are left out while
        another node has a free GPU.
        """
        arriving: dict[str, list[Occupant]] = {}
        for occupant in occupants.arriving:
            arriving.setdefault(occupant.node, []).append(occupant)
        slots = map(self._ledger.slots.get, self.names)
        changed = np.fromiter(map(is_not, slots, self._read_from), np.bool_, len(self.names))
        for host in np.flatnonzero(changed | (self._valid_until <= now) | self.mask(arriving)).tolist():
            name = self.names[host]
            bound = self._ledger.pods_on(name)  # perhaps since the first step
            unbound = (each for each in arriving.get(name, ()) if each.pod.uid not in bound)
            self._read(host, [*occupants.running_on(name), *unbound], now)
            yield
        left = np.abs(self._due_in - (now - self._read_at)[:, None])
        free_in = np.where(self._due_in == 0, 0, np.maximum(left, _SOONEST))
        free_in[~wanted] = inf
        if avoided:
            sound = np.where(self.mask(avoided)[:, None], inf, free_in)
            free_in = sound if (sound == 0).any() else free_in
        yield
        return Fleet(self.model_numbers, free_in, np.maximum(self._room, 0), np.maximum(self._room_later, 0))

    def next_recheck(self) -> float:
        """Returns when a running pod next overruns so far that the last `fleet` is wrong."""
        return float(self._valid_until.min(initial=inf))

    def _read(self, host: int, occupants: list[Occupant], now: float) -> None:
        """Computes a node's row of the forecast. If it is overfull, the first pods to end free no GPU."""
        slot = self._ledger.slots.get(self.names[host])
        free = slot.free if slot else {}
        idle, room = free.get(self._resource, 0), _amounts(free)
        # Only where GPUs are free could they be kept for a pod that will never fit.
        returned = [0.0 if idle > 0 else inf] * len(room)
        ends: list[float] = []
        for each in occupants:
            gpus = each.pod.requests.get(self._resource, 0)
            ends += [-each.left if each.late else each.left] * min(gpus, self._width) if slot else []
            if not each.counted:
                idle, room = idle - gpus, list(map(sub, room, _amounts(each.pod.requests)))
            if each.left < inf:
                returned = list(map(add, returned, _amounts(each.pod.requests)))
        times = [0.0] * min(idle, self._width) + sorted(ends, key=abs)[max(-idle, 0) :]
        self._due_in[host] = (times + [inf] * self._width)[: self._width]
        self._room[host], self._room_later[host] = room, list(map(add, room, returned))
        lasts = idle >= 0 and all(each.counted for each in occupants)
        self._read_from[host], self._read_at[host] = slot if lasts else _UNREAD, now
        self._valid_until[host] = now + min((each.recheck for each in occupants), default=inf)


def _amounts(resources: Resources) -> list[float]:
    return [resources.get(name, 0) for name in _BESIDE_GPUS]


def needs(pod: PodInfo) -> NDArray[np.float64]:
    return np.array(_amounts(pod.requests), dtype=np.float64)


@dataclass(slots=True)
class _Run:
    pod: PodInfo
    since: float
    stated: float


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
                self._runs[pod.uid] = _Run(pod, since, stated)
                return old is not None and old.stated != stated
        return old is not None

    def forget(self, uid: str) -> None:
        self._runs.pop(uid, None)

    def on(self, node: str, now: float) -> Iterator[Occupant]:
        """Yields the node's pods that stated a duration, each with the time that it should have left."""
        if (slot := self._ledger.slots.get(node)) is None:
            return
        model = self._ledger.model_of(slot.node)
        for run in filter(None, map(self._runs.get, slot.pods)):
            profile = self._profiles.of(run.pod)
            expected = duration_at(run.stated, (profile.guess_on(model) if profile else 0) or 1.0)
            elapsed = max(now - run.since, 0)
            if (left := remaining(expected, elapsed)) == inf:
                message = "It has run for three times its expected duration. No pod waits for its GPUs now."
                self._events.post_once(run.pod, "DurationExceeded", message)
            yield Occupant(run.pod, node, left, True, elapsed >= expected, next_recheck(expected, elapsed))
