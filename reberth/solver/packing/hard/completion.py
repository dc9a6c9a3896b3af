"""Backtracking that fills a whole node at a time, pruned by weighing the pods.

Give the pods any weights. No node carries more than the heaviest filling of its kind, so those maxima must
add up to the weight of all the pods. What they have to spare is all that a placement can waste, which rules
out every filling that falls shorter than that. The relaxation suggests the weights that prune best.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from reberth.solver.packing.hard.endgame import play_out
from reberth.solver.packing.hard.patterns import Fillings, fillings_of, kinds_of
from reberth.solver.packing.hard.relaxation import relax
from reberth.solver.packing.hard.repair import repair
from reberth.solver.packing.hard.table import Flags, Floats, Ints, Table
from reberth.solver.packing.portfolio import Work
from reberth.solver.packing.problem import Impossible, Packed

_FIRST_PATIENCE = 8
"""Dead ends before the first restart."""
_MOST_DEAD_ENDS = 20_000
_FEW_FILLINGS = 8_000
_TRIES = 600
"""With few fillings left, bit sets get so many tries to settle a branch before it is split."""
_ROOT_BONUS = 8
_SURE = 0.99
"""From this amount on, the relaxation counts as using a filling whole."""
_MOST_BITS = 2**28
"""Bounds the memory for the stack, which holds a bit for each filling at each filled node."""
_MOST_ROWS = 500
"""Shapes and kinds of node together. The relaxation holds a square of that side."""


def complete_nodes(table: Table) -> Work[Packed | Impossible | None]:
    """Decide the problem if its fillings can be listed. If not, place or refute its largest pods first."""
    kinds, shapes = kinds_of(table), len(table.shapes)
    if not kinds:
        return Impossible()
    if shapes + len(kinds) > _MOST_ROWS:
        return None
    while (fillings := (yield from fillings_of(table, kinds, shapes))) is None:
        shapes = shapes * 7 // 8
        if not shapes:
            return None

    # No placement uses more nodes than there are pods.
    supply = [min(len(nodes), int(table.counts.sum())) for nodes in kinds]
    if len(fillings) * min(sum(supply), int(table.counts.sum())) > _MOST_BITS:
        return None
    left = np.array([*table.counts[:shapes], *supply, 0], np.int64)
    chosen = yield from _Search(fillings, table.needs[:, :shapes]).run(left)
    if chosen is None:
        return Impossible()
    homes: list[list[int]] = [[] for _ in range(shapes)]
    for column in chosen:
        kind, *pods = fillings.uses[:, column].tolist()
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
    """A bit for each filling that may still be used."""
    likely: Ints
    """The fillings that the last relaxation used."""


class _Search:
    def __init__(self, fillings: Fillings, needs: Ints) -> None:
        self._fillings = fillings
        self._needs = needs
        self._shapes = needs.shape[1]
        self._blame = np.ones(self._shapes)
        """How much each shape has had to do with dead ends."""
        self._bold = True
        """Whether to take a filling at once when the relaxation uses it whole."""

    def run(self, left: Ints) -> Work[tuple[int, ...] | None]:
        """Use the advised filling, or else never use it. Start again now and then, with what was learnt."""
        everything = np.packbits(np.ones(len(self._fillings), np.bool_))
        root = _Branch(left, (), everything, np.zeros(0, np.int64))
        dead_ends: set[bytes] = set()
        stack = [root]
        patience = until_restart = _FIRST_PATIENCE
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
            # A filling is closed only once it is proven useless, so this holds however the state is reached.
            if len(dead_ends) == _MOST_DEAD_ENDS:
                dead_ends.clear()
            dead_ends.add(state)
            until_restart -= 1
            if stack and not until_restart:
                patience = until_restart = patience * 3 // 2
                stack, self._bold = [root], False
        return None

    def _split(self, branch: _Branch) -> Work[list[_Branch]]:
        """The branches below this one, the more promising last."""
        left = branch.left
        columns = np.unpackbits(branch.open).view(np.bool_).nonzero()[0]
        fillings = self._fillings.only(columns)
        keep = fillings.within(left).nonzero()[0]
        columns, fillings = columns[keep], fillings.only(keep)
        yield 1 + 2 * fillings.steps
        for weights in self._needs:
            waste, spare = _waste(fillings, left, weights)
            keep = (waste <= spare).nonzero()[0]
            yield 1 + fillings.steps
            if len(keep) < len(columns):
                columns, fillings = columns[keep], fillings.only(keep)
        if not len(columns):
            return []

        likely = np.searchsorted(columns, branch.likely).clip(max=len(columns) - 1)
        advice = yield from relax(fillings, left, self._shapes, likely)
        waste, spare = _waste(fillings, left, advice.weights)
        useful = waste <= spare
        yield 2 + fillings.steps
        if not useful.any():
            self._blame += advice.weights * (left[: self._shapes] > 0) / max(advice.weights.max(), 1)
            return []
        if not self._bold and useful.sum() <= _FEW_FILLINGS:
            order = np.argsort(waste, kind="stable")[: useful.sum()]
            tries = _TRIES * (1 if branch.chosen else _ROOT_BONUS)
            ending = yield from play_out(fillings.only(order), left, self._shapes, waste[order], spare, tries)
            if isinstance(ending, Impossible):
                return []
            if ending is not None:
                chosen = (*branch.chosen, *columns[order[ending]].tolist())
                return [replace(branch, left=np.zeros_like(left), chosen=chosen)]

        amounts = np.zeros(len(columns))
        amounts[advice.columns] = advice.amounts
        best = self._advised(fillings, useful, amounts)
        used = np.bincount(fillings.uses[:, best], minlength=len(left))
        used[-1] = 0

        still_open = np.zeros(len(self._fillings), np.bool_)
        still_open[columns[useful]] = True
        column, likely = int(columns[best]), columns[advice.columns]
        using = _Branch(left - used, (*branch.chosen, column), np.packbits(still_open), likely)
        # If the rest cannot be placed after this filling, then neither can it after a part of it.
        still_open[columns[fillings.within(used)]] = False
        yield 2 + 3 * fillings.steps
        return [_Branch(left, branch.chosen, np.packbits(still_open), likely), using]

    def _advised(self, fillings: Fillings, useful: Flags, amounts: Floats) -> int:
        """The filling to decide on next, topped up with whatever other pods still fit."""
        best = int(np.where(useful, amounts, -1).argmax())
        if amounts[best] < _SURE or not self._bold:
            # Settle the pod with the fewest choices and the most blame: a mistake there shows soonest.
            choices = np.bincount(fillings.uses[:, useful].ravel(), minlength=self._shapes)[: self._shapes]
            shape = np.where(choices > 0, choices / self._blame, np.inf).argmin()
            best = int(np.where(useful & (fillings.uses == shape).any(axis=0), amounts, -1).argmax())
        entries = fillings.uses[:, best][fillings.copy[:, best] > 0]
        fuller = useful.nonzero()[0]
        for entry, copies in Counter(entries.tolist()).items():
            fuller = fuller[(fillings.uses.take(fuller, axis=1) == entry).sum(axis=0) >= copies]
        return int(fuller[(fillings.copy.take(fuller, axis=1) > 0).sum(axis=0).argmax()])


def _waste(fillings: Fillings, left: Ints, weights: Ints) -> tuple[Ints, int]:
    """How far each filling falls short of the heaviest of its kind, and how much there is to spare in all."""
    padded = np.zeros(len(left), np.int64)
    padded[: len(weights)] = weights
    carried = np.zeros(len(fillings), np.int64)
    for entries in fillings.uses[1:]:
        carried += padded.take(entries)
    kind = fillings.uses[0]
    heaviest = np.zeros(len(left), np.int64)
    np.maximum.at(heaviest, kind, carried)
    # The sum may not fit in 64 bits, and no placement wastes as much as the cap.
    return heaviest.take(kind) - carried, min(sum(((heaviest - padded) * left).tolist()), 2**62)
