"""Packs a whole node at a time using bit sets, which is far cheaper once few sets of pods remain to try."""

from bisect import bisect_right

import numpy as np

from reberth.solver.packing.hard.patterns import Patterns
from reberth.solver.packing.hard.table import Ints
from reberth.solver.packing.portfolio import Work
from reberth.solver.result import Unsolved

_TRIES_A_STEP = 4


def search_bit_sets(
    patterns: Patterns, left: Ints, shapes: int, waste: Ints, slack: int, tries: int
) -> Work[list[int] | Unsolved | None]:
    """Returns the patterns (each one node's pods) that place all pods left, wasting at most `slack`.

    It returns INFEASIBLE if none do, and None after `tries` tries. `patterns` must be sorted by waste.
    """
    # `over[entry][n]` has a bit for each pattern that uses more than n of that shape or kind.
    over: list[list[int]] = []
    for entry in range(len(left) - 1):
        copies = (patterns.uses == entry).sum(axis=0)
        flags = copies > np.arange(min(left[entry], len(patterns.uses)) + 1)[:, None]
        over.append(
            [int.from_bytes(row.tobytes(), "little") for row in np.packbits(flags, axis=1, bitorder="little")]
        )
        yield entry % 2
    wastes: list[int] = waste.tolist()

    everything = (1 << len(patterns)) - 1
    stack: list[tuple[list[int], int, int, list[int]]] = [(left[:-1].tolist(), everything, slack, [])]
    for attempt in range(tries):
        if not stack:
            return Unsolved.INFEASIBLE
        counts, usable, slack, chosen = stack.pop()
        choices = [usable & over[shape][0] for shape in range(shapes) if counts[shape]]
        if not choices:
            return chosen
        if fewest := min(choices, key=int.bit_count):
            lowest = fewest & -fewest
            column = lowest.bit_length() - 1
            if fewest != lowest:
                stack.append((counts, usable ^ lowest, slack, chosen))
            counts, slack = counts.copy(), slack - wastes[column]
            usable &= (1 << bisect_right(wastes, slack)) - 1
            for entry in patterns.uses[:, column].tolist():
                if entry < len(counts):
                    counts[entry] -= 1
                    if counts[entry] < len(over[entry]):
                        usable &= ~over[entry][counts[entry]]
            stack.append((counts, usable, slack, [*chosen, column]))
        if not attempt % _TRIES_A_STEP:
            yield 1
    return None
