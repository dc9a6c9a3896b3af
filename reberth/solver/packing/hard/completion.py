"""Solves by bin completion: backtracking that gives a whole node its pattern (its set of pods) at a time.

It prunes by weights on the pods. No node carries more than the heaviest pattern of its kind, so those
maxima must add up to the weight of all pods. Their surplus, the slack, is all that a placement can waste,
which rules out each pattern that wastes more. The linear relaxation suggests the weights that prune best.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from reberth.solver.packing.hard.bit_sets import search_bit_sets
from reberth.solver.packing.hard.patterns import Patterns, kinds_of, patterns_of
from reberth.solver.packing.hard.relaxation import relax
from reberth.solver.packing.hard.repair import repair
from reberth.solver.packing.hard.table import Flags, Floats, Ints, Table
from reberth.solver.packing.portfolio import Work
from reberth.solver.packing.problem import Packed
from reberth.solver.result import Unsolved

_FIRST_RESTART = 8
"""Dead ends before the first restart."""
_MOST_DEAD_ENDS = 20_000
_FEW_PATTERNS = 8_000
_TRIES = 600
"""With few patterns left, bit sets get so many tries to settle a branch before it is split."""
_ROOT_BONUS = 8
_WHOLE = 0.99
"""From this amount on, the relaxation counts as using a pattern whole."""
_MOST_BITS = 2**28
"""Bounds the memory for the stack, which holds a bit for each pattern at each filled node."""
_MOST_ROWS = 500
"""Shapes and kinds of node together. The relaxation holds a square of that side."""


def complete_nodes(table: Table) -> Work[Packed | Unsolved | None]:
    """Packs by filling a whole node at a time. Returns a placement, INFEASIBLE, or None on giving up.

    If too many sets of pods fit a node to list, it does so for the largest pods, then searches locally.
    """
    kinds, shapes = kinds_of(table), len(table.shapes)
    if not kinds:
        return Unsolved.INFEASIBLE
    if shapes + len(kinds) > _MOST_ROWS:
        return None
    while (patterns := (yield from patterns_of(table, kinds, shapes))) is None:
        shapes = shapes * 7 // 8
        if not shapes:
            return None

    # No placement uses more nodes than there are pods.
    supply = [min(len(nodes), int(table.counts.sum())) for nodes in kinds]
    if len(patterns) * min(sum(supply), int(table.counts.sum())) > _MOST_BITS:
        return None
    left = np.array([*table.counts[:shapes], *supply, 0], np.int64)
    chosen = yield from _PatternSearch(patterns, table.needs[:, :shapes]).run(left)
    if chosen is None:
        return Unsolved.INFEASIBLE
    homes: list[list[int]] = [[] for _ in range(shapes)]
    for column in chosen:
        kind, *pods = patterns.uses[:, column].tolist()
        node = kinds[kind - shapes].pop(0)
        for shape in pods:
            if shape < shapes:
                homes[shape].append(node)
    return table.placement(homes) if shapes == len(table.shapes) else (yield from repair(table, homes))


@dataclass(frozen=True, slots=True)
class _Branch:
    left: Ints
    """The pods and nodes that `chosen` has not used."""
    chosen: tuple[int, ...]
    open: NDArray[np.uint8]
    """A bit for each pattern that may still be used."""
    likely: Ints
    """The patterns that the last relaxation used."""


class _PatternSearch:
    def __init__(self, patterns: Patterns, needs: Ints) -> None:
        self._patterns = patterns
        self._needs = needs
        self._shapes = needs.shape[1]
        self._conflicts = np.ones(self._shapes)
        """A score for each shape, which rises when it is involved in a dead end."""
        self._diving = True
        """Whether to take a pattern at once when the relaxation uses it whole. A restart ends that."""

    def run(self, left: Ints) -> Work[tuple[int, ...] | None]:
        """Returns a pattern (set of pods) for each node used, or None if the pods cannot all be placed."""
        everything = np.packbits(np.ones(len(self._patterns), np.bool_))
        root = _Branch(left, (), everything, np.zeros(0, np.int64))
        dead_ends: set[bytes] = set()
        stack = [root]
        interval = until_restart = _FIRST_RESTART
        while stack:
            branch = stack.pop()
            if not branch.left[: self._shapes].any():
                return branch.chosen
            state = branch.left.astype(np.int16).tobytes()
            if state in dead_ends:
                continue
            if below := (yield from self._split(branch)):
                stack += below
                continue
            # A pattern is closed only once it is proven useless, so this holds however the state is reached.
            if len(dead_ends) == _MOST_DEAD_ENDS:
                dead_ends.clear()
            dead_ends.add(state)
            until_restart -= 1
            if stack and not until_restart:
                interval = until_restart = interval * 3 // 2
                stack, self._diving = [root], False
        return None

    def _split(self, branch: _Branch) -> Work[list[_Branch]]:
        """Returns two branches that forbid and use one set of pods for a node; none at a dead end."""
        left = branch.left
        columns = np.unpackbits(branch.open).view(np.bool_).nonzero()[0]
        patterns = self._patterns.only(columns)
        keep = patterns.within(left).nonzero()[0]
        columns, patterns = columns[keep], patterns.only(keep)
        yield 1 + 2 * patterns.steps
        for weights in self._needs:
            waste, slack = _waste(patterns, left, weights)
            keep = (waste <= slack).nonzero()[0]
            yield 1 + patterns.steps
            if len(keep) < len(columns):
                columns, patterns = columns[keep], patterns.only(keep)
        if not len(columns):
            return []

        likely = np.searchsorted(columns, branch.likely).clip(max=len(columns) - 1)
        relaxed = yield from relax(patterns, left, self._shapes, likely)
        waste, slack = _waste(patterns, left, relaxed.weights)
        useful = waste <= slack
        yield 2 + patterns.steps
        if not useful.any():
            self._conflicts += relaxed.weights * (left[: self._shapes] > 0) / max(relaxed.weights.max(), 1)
            return []
        if not self._diving and useful.sum() <= _FEW_PATTERNS:
            order = np.argsort(waste, kind="stable")[: useful.sum()]
            tries = _TRIES * (1 if branch.chosen else _ROOT_BONUS)
            ending = yield from search_bit_sets(
                patterns.only(order), left, self._shapes, waste[order], slack, tries
            )
            if isinstance(ending, Unsolved):
                return []
            if ending is not None:
                chosen = (*branch.chosen, *columns[order[ending]].tolist())
                return [replace(branch, left=np.zeros_like(left), chosen=chosen)]

        amounts = np.zeros(len(columns))
        amounts[relaxed.columns] = relaxed.amounts
        best = self._branching_pattern(patterns, useful, amounts)
        used = np.bincount(patterns.uses[:, best], minlength=len(left))
        used[-1] = 0

        still_open = np.zeros(len(self._patterns), np.bool_)
        still_open[columns[useful]] = True
        column, likely = int(columns[best]), columns[relaxed.columns]
        using = _Branch(left - used, (*branch.chosen, column), np.packbits(still_open), likely)
        # If the rest cannot be placed after this pattern, then neither can it after a part of it.
        still_open[columns[patterns.within(used)]] = False
        yield 2 + 3 * patterns.steps
        return [_Branch(left, branch.chosen, np.packbits(still_open), likely), using]

    def _branching_pattern(self, patterns: Patterns, useful: Flags, amounts: Floats) -> int:
        """Returns the index of the set of pods to try on a node next, topped up with others that fit."""
        best = int(np.where(useful, amounts, -1).argmax())
        if amounts[best] < _WHOLE or not self._diving:
            # Settle the pod with the fewest choices and the most conflicts: a mistake there shows soonest.
            choices = np.bincount(patterns.uses[:, useful].ravel(), minlength=self._shapes)[: self._shapes]
            shape = np.where(choices > 0, choices / self._conflicts, np.inf).argmin()
            best = int(np.where(useful & (patterns.uses == shape).any(axis=0), amounts, -1).argmax())
        entries = patterns.uses[:, best][patterns.copy[:, best] > 0]
        fuller = useful.nonzero()[0]
        for entry, copies in Counter(entries.tolist()).items():
            fuller = fuller[(patterns.uses.take(fuller, axis=1) == entry).sum(axis=0) >= copies]
        return int(fuller[(patterns.copy.take(fuller, axis=1) > 0).sum(axis=0).argmax()])


def _waste(patterns: Patterns, left: Ints, weights: Ints) -> tuple[Ints, int]:
    """Returns how much less each pattern (one node's pods) weighs than the most, and the total to spare."""
    padded = np.zeros(len(left), np.int64)
    padded[: len(weights)] = weights
    carried = np.zeros(len(patterns), np.int64)
    for entries in patterns.uses[1:]:
        carried += padded.take(entries)
    kind = patterns.uses[0]
    heaviest = np.zeros(len(left), np.int64)
    np.maximum.at(heaviest, kind, carried)
    # The sum may not fit in 64 bits, and no placement wastes as much as the cap.
    return heaviest.take(kind) - carried, min(sum(((heaviest - padded) * left).tolist()), 2**62)
