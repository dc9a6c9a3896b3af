"""Lists the patterns: every set of pods that one node could take, once for all nodes that are alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reberth.solver.packing.hard.table import Flags, Ints, Table
from reberth.solver.packing.portfolio import Work

_MOST_CELLS = 2_400_000
"""Bounds the memory for patterns, to a few tens of megabytes."""
_MOST_PODS_ON_A_NODE = 64
_CELLS_A_STEP = 12_000


@dataclass(frozen=True, slots=True)
class Patterns:
    """The sets of pods that one node could take, as columns: a kind of node, and then its pods' shapes.

    Shapes and kinds are numbered together, shapes first. The number after them all pads short columns.
    """

    uses: NDArray[np.int16]
    copy: NDArray[np.int8]
    """Which copy of its shape or kind each entry is within the column, from 1. It is 0 for padding."""

    def __len__(self) -> int:
        return int(self.uses.shape[1])

    @property
    def steps(self) -> int:
        """The work, in solver steps, of one pass over these arrays."""
        return 1 + self.uses.size // _CELLS_A_STEP

    def only(self, columns: Ints) -> "Patterns":
        return Patterns(self.uses.take(columns, axis=1), self.copy.take(columns, axis=1))

    def within(self, left: Ints) -> Flags:
        """Returns a flag for each set of pods: whether `left` still has its pods and its kind of node."""
        possible = np.ones(len(self), np.bool_)
        most = np.minimum(left, _MOST_PODS_ON_A_NODE).astype(np.int8)
        for uses, copy in zip(self.uses, self.copy, strict=True):
            possible &= most.take(uses) >= copy
        return possible


def kinds_of(table: Table) -> list[list[int]]:
    """Returns the nodes, grouped so that those of one group take the same sets of pods."""
    kinds: dict[tuple[bytes, bytes], list[int]] = {}
    for node, (room, takes) in enumerate(zip(table.rooms.T, table.takes.T, strict=True)):
        kinds.setdefault((room.tobytes(), takes.tobytes()), []).append(node)
    return list(kinds.values())


def patterns_of(table: Table, kinds: list[list[int]], shapes: int) -> Work[Patterns | None]:
    """Lists each set of pods, of the first `shapes` sizes, that fits a kind of node. None if too many."""
    samples = [nodes[0] for nodes in kinds]
    takes, rooms = table.takes[:, samples], table.rooms[:, samples]
    uses = np.arange(shapes, shapes + len(kinds), dtype=np.int16)[None]
    levels = [Patterns(uses, np.ones(uses.shape, np.int8))]
    total = 0
    while len(level := levels[-1]):
        if len(levels) > _MOST_PODS_ON_A_NODE:
            return None
        # Pods join in the order of their shapes, so a level is sorted by its last pod.
        last = level.uses[-1] if len(levels) > 1 else np.full(len(level), -1)
        starts = np.searchsorted(last, np.arange(shapes + 1)).tolist()
        kind = level.uses[0].astype(np.int64) - shapes
        parents = []
        for shape in range(shapes):
            start, end = starts[shape], starts[shape + 1]
            fits = takes[shape].take(kind[:end])
            for room, need in zip(rooms, table.needs[:, shape], strict=True):
                fits &= room[:end] >= need
            fits[start:] &= level.copy[-1, start:end] < table.counts[shape]
            parents.append(fits.nonzero()[0])
            total += len(parents[-1])
            if total * (len(levels) + 1 + len(rooms)) > _MOST_CELLS:
                return None
            yield 1 + end // _CELLS_A_STEP
        parent = np.concatenate(parents)
        added = np.repeat(np.arange(shapes, dtype=np.int16), [len(each) for each in parents])
        grown = level.only(parent)
        copy = (grown.copy[-1] * (grown.uses[-1] == added) + 1).astype(np.int8)
        levels.append(Patterns(np.vstack([grown.uses, added]), np.vstack([grown.copy, copy])))
        rooms = rooms.take(parent, axis=1) - table.needs.take(added, axis=1)
        yield 2 * levels[-1].steps

    size = (len(levels) - 1, total)
    merged = Patterns(np.full(size, shapes + len(kinds), np.int16), np.zeros(size, np.int8))
    start = 0
    for level in levels[1:-1]:
        place = np.s_[: len(level.uses), start : start + len(level)]
        merged.uses[place], merged.copy[place] = level.uses, level.copy
        start += len(level)
    return merged.only(np.argsort(merged.uses[0], kind="stable"))
