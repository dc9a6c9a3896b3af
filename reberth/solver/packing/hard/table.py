"""Turns the problem into arrays, without the nodes that take no pod and the resources that never run out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reberth.solver.packing.bounds import demands_of
from reberth.solver.packing.problem import Nodes, Packed, Shape

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_MOST_CELLS = 2_000_000
"""The limit on shapes times nodes times resources. It bounds memory, and the time between deadline checks."""
_MOST_PODS = 2_000
_LARGEST_TOTAL = 2**50
"""Below this, sums are exact in floating point, and a total for each of the pods fits in 64 bits."""


@dataclass(frozen=True, slots=True)
class Table:
    shapes: list[Shape]
    """The shapes, the largest first."""
    counts: Ints
    needs: Ints
    """The need of one pod, by resource and shape."""
    nodes: Ints
    """The index that each node here has in the problem."""
    rooms: Ints
    """The free room, by resource and node."""
    takes: Flags
    """By shape and node: whether the pod is allowed there, and fits if it is alone."""

    def placement(self, homes: list[list[int]]) -> Packed:
        """Returns the node of every pod, given the nodes chosen for each set of identical pods."""
        targets: dict[int, int] = {}
        for shape, nodes in zip(self.shapes, homes, strict=True):
            targets.update(zip(shape.pods, sorted(self.nodes[nodes].tolist()), strict=True))
        return Packed(tuple(targets[pod] for pod in range(len(targets))))


def table_of(nodes: Nodes, shapes: list[Shape]) -> Table | None:
    """Returns the problem as arrays, or None if it, or one of its numbers, is too large."""
    demand = demands_of(shapes)[0]
    width = len(demand.total)
    cells = len(shapes) * len(nodes.rooms) * width
    if not 0 < cells <= _MOST_CELLS or demand.pods > _MOST_PODS or max(demand.total) > _LARGEST_TOTAL:
        return None
    trimmed = {room: tuple(map(min, demand.usable(room)[1], demand.total)) for room in set(nodes.rooms)}
    rooms = np.array([trimmed[room] for room in nodes.rooms], np.int64).T
    needs = np.array([shape.need for shape in shapes], np.int64).T
    counts = np.array([len(shape.pods) for shape in shapes], np.int64)

    takes: Flags = np.logical_and.reduce(needs[:, :, None] <= rooms[:, None, :])
    masks: dict[frozenset[int], Flags] = {}
    for row, shape in zip(takes, shapes, strict=True):
        if shape.allowed is not None:
            if shape.allowed not in masks:
                masks[shape.allowed] = np.zeros(len(row), np.bool_)
                masks[shape.allowed][list(shape.allowed)] = True
            row &= masks[shape.allowed]

    useful = np.flatnonzero(takes.any(axis=0))
    scarce = (rooms[:, useful] < np.array(demand.total)[:, None]).any(axis=1)
    needs, rooms = needs[scarce], rooms[scarce][:, useful]
    pooled = np.maximum(rooms.sum(axis=1, dtype=np.float64), 1)
    order = np.argsort(-(needs / pooled[:, None]).sum(axis=0), kind="stable")
    return Table(
        shapes=[shapes[shape] for shape in order],
        counts=counts[order],
        needs=needs[:, order],
        nodes=useful,
        rooms=rooms,
        takes=takes[order][:, useful],
    )
