"""Searches locally: places every pod, overfilling nodes, then moves and swaps pods until none is overfull.

A node that stays overfull counts for more and more, which drives the search out of local minima. It finds
placements that backtracking would take long to reach, and proves nothing.
"""

from collections.abc import Sequence
from itertools import count
from random import Random

import numpy as np

from reberth.solver.packing.hard.table import Table
from reberth.solver.packing.portfolio import Work
from reberth.solver.packing.problem import Packed

_MOST_CANDIDATES = 8
"""How many of one node's pods are considered in one round."""
_CELLS_A_STEP = 4_000
_GROWTH = 2.0
"""The factor by which a node's weight grows each time that no move lessens its excess."""
_DECAY = 0.8
_ROUNDS_TO_DECAY = 100
_TABU_ROUNDS = 2
"""A pod that was moved is not swapped back until so many rounds have passed."""
_FLAT = 0.3
"""What being overfull at all costs, in average pods. It gathers the excess on few nodes."""


def repair(table: Table, start: Sequence[list[int]] = ()) -> Work[Packed | None]:
    """Packs by moving and swapping pods until no node is overfull. `start` has the first pods' nodes."""
    if not table.takes.any(axis=1).all():
        return None
    search = _Repair(table)
    yield from search.place_all([node for nodes in start for node in nodes])
    yield from search.remove_excess()
    homes = np.split(search.home[: search.pods], np.cumsum(table.counts)[:-1])
    return table.placement([nodes.tolist() for nodes in homes])


class _Repair:
    """The local search's state. Each node has a blank pod with no needs; a swap with it is a plain move."""

    def __init__(self, table: Table) -> None:
        width, nodes = table.rooms.shape
        self.pods = int(table.counts.sum())
        self.home = np.concatenate([np.zeros(self.pods, np.int64), np.arange(nodes)])
        blanks = np.full(nodes, len(table.shapes))
        self._shape = np.concatenate([np.repeat(np.arange(len(table.shapes)), table.counts), blanks])
        self._needs = np.hstack([table.needs, np.zeros((width, 1))]).take(self._shape, axis=1)
        self._barred = np.vstack([~table.takes, np.zeros(nodes, np.bool_)])
        self._excess = np.ascontiguousarray(-table.rooms, np.float64)
        self._unit = np.maximum(self._needs.sum(axis=1, keepdims=True), 1) / self.pods
        self._weights = np.ones((width, nodes)) / self._unit

    def place_all(self, start: list[int]) -> Work[None]:
        """Puts each pod beyond `start` where it fits most tightly, or else where it adds the least excess."""
        for pod in range(self.pods):
            after = (self._excess + self._needs[:, pod, None]) * self._weights
            added = (np.maximum(after, 0) - np.maximum(self._excess, 0) * self._weights).sum(axis=0)
            slack = np.maximum(-after, 0).sum(axis=0)
            cost = np.where(added > 0, added, -1 / (1 + slack))
            cost[self._barred[self._shape[pod]]] = np.inf
            self.home[pod] = node = start[pod] if pod < len(start) else cost.argmin()
            self._excess[:, node] += self._needs[:, pod]
            yield 1 + after.size // _CELLS_A_STEP

    def remove_excess(self) -> Work[None]:
        home, needs, excess, weights, shape = self.home, self._needs, self._excess, self._weights, self._shape
        random = Random(0).random
        tabu_until = np.zeros(len(home), np.int64)
        flat = self._unit * _FLAT
        for now in count(1):
            overfull = np.logical_or.reduce(excess > 0).nonzero()[0]
            if not len(overfull):
                return
            node = overfull[int(random() * len(overfull))]
            here = home == node
            candidates = here.nonzero()[0][:-1]
            if len(candidates) > _MOST_CANDIDATES:
                candidates = candidates[[int(random() * len(candidates)) for _ in range(_MOST_CANDIDATES)]]

            # By resource, mover and partner: what this node would gain in the swap, and the other lose.
            gained = needs[:, None, :] - needs.take(candidates, axis=1)[:, :, None]
            theirs, their_weights = excess.take(home, axis=1), weights.take(home, axis=1)
            mine = excess[:, node, None, None] + gained
            other = theirs[:, None] - gained
            after = (mine + flat[:, None]) * (mine > 0) * weights[:, node, None, None]
            after += (other + flat[:, None]) * (other > 0) * their_weights[:, None]
            before = ((theirs + flat) * (theirs > 0) * their_weights).sum(axis=0)
            change = after.sum(axis=0) - before
            moving = shape[candidates]
            ruled_out = self._barred[moving].take(home, axis=1) | (moving[:, None] == shape)
            ruled_out |= here | self._barred[:, node].take(shape) | (tabu_until > now)
            change[ruled_out] = np.inf

            row, partner = divmod(int(change.argmin()), len(home))
            if change[row, partner] < before[candidates[0]]:
                candidate, target = candidates[row], home[partner]
                excess[:, node] += gained[:, row, partner]
                excess[:, target] -= gained[:, row, partner]
                home[candidate] = target
                tabu_until[candidate] = now + _TABU_ROUNDS
                if partner < self.pods:
                    home[partner] = node
            else:
                weights[excess[:, node] > 0, node] *= _GROWTH
            if not now % _ROUNDS_TO_DECAY:
                weights[:] = np.minimum(weights, 1e6 / self._unit) * _DECAY + (1 - _DECAY) / self._unit
            yield 2 + gained.size // _CELLS_A_STEP
