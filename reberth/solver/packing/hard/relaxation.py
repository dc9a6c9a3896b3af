"""Solves the packing's linear relaxation, in which pods may be split among nodes, to guide the search."""

from dataclasses import dataclass

import numpy as np

from reberth.solver.packing.hard.patterns import Patterns
from reberth.solver.packing.hard.table import Floats, Ints
from reberth.solver.packing.portfolio import Work

_POD_WORTH = 200.0
"""The gain for placing a pod. A node costs 1, so all pods are placed first, and then on the fewest nodes."""
_NEW_COLUMNS = 300
_PIVOTS_A_ROW = 40
_TOLERANCE = 1e-6
_CELLS_A_STEP = 8_000


@dataclass(frozen=True, slots=True)
class LpSolution:
    weights: Ints
    """For each shape, how hard its pods are to place."""
    columns: Ints
    amounts: Floats
    """How often the relaxation uses each of `columns`."""


def relax(patterns: Patterns, left: Ints, shapes: int, likely: Ints) -> Work[LpSolution]:
    """Solves the packing as a linear program. Returns how hard each pod is to place, and the columns used.

    It runs the revised simplex method on a pool of columns, which starts as `likely` and gains the best.
    """
    rows = len(left) - 1
    # A use's gain is its worth less its dual price, so a column's reduced cost is the sum over its uses.
    worth = np.concatenate([np.full(shapes, _POD_WORTH), np.full(rows - shapes, -1.0), [0.0]])
    gain = worth.copy()
    # By column of the inverse basis; then zeros for the padding, and last the values of the basis.
    inverse = np.eye(rows + 2, rows)
    values = inverse[-1]
    values[:] = left[:-1] + 1e-7 * (1 + np.arange(rows) * 0.618 % 1)  # Uneven, so that it does not cycle.
    basis = np.full(rows, -1)
    pool, pivots = likely, _PIVOTS_A_ROW * rows

    while True:
        uses = patterns.uses.take(pool, axis=1).astype(np.int64)
        while len(pool) and pivots:
            reduced, unused = gain.take(uses).sum(axis=0), gain - worth
            best, slack = reduced.argmax(), unused.argmax()
            if unused[slack] > max(reduced[best], _TOLERANCE):
                entering, profit, direction = -1, unused[slack], inverse[slack].copy()
            elif reduced[best] > _TOLERANCE:
                entering, profit = pool[best], reduced[best]
                direction = inverse.take(uses[:, best], axis=0).sum(axis=0)
            else:
                break
            ratios = np.where(direction > 1e-7, values / np.maximum(direction, 1e-7), np.inf)
            leaving = ratios.argmin()
            if ratios[leaving] == np.inf:
                pivots = 0
                break
            row = inverse[:, leaving] / direction[leaving]
            inverse -= row[:, None] * direction
            inverse[:, leaving] = row
            gain -= profit * row[:-1]
            basis[leaving] = entering
            pivots -= 1
            yield 1 + (inverse.size + uses.size) // _CELLS_A_STEP

        reduced = gain.take(patterns.uses[0])
        for entries in patterns.uses[1:]:
            reduced += gain.take(entries)
        yield patterns.steps
        better = (reduced > 2 * _TOLERANCE).nonzero()[0]
        if not len(better) or not pivots:
            weights = np.clip(np.nan_to_num(gain[:shapes]), 0, _POD_WORTH) * 2**24
            return LpSolution(weights.astype(np.int64), basis[basis >= 0], values[basis >= 0])
        pool = np.concatenate([pool[-3 * _NEW_COLUMNS :], basis[basis >= 0], _best(better, reduced[better])])
        pivots -= 1


def _best(columns: Ints, scores: Floats) -> Ints:
    """Returns the top-scoring column of each run of `columns`: the best overall mostly share their pods."""
    each = -(-len(columns) // _NEW_COLUMNS)
    groups = -(-len(columns) // each)
    padded = np.zeros(groups * each)
    padded[: len(scores)] = scores
    best: Ints = columns[padded.reshape(groups, each).argmax(axis=1) + each * np.arange(groups)]
    return best
