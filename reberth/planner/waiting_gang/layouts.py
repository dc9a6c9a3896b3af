"""Lists the ways to give each colocated part of a gang one topology domain, the most promising first."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from reberth.planner.waiting_gang.lower_bound import LowerBound
from reberth.planner.waiting_gang.topology import Colocation
from reberth.solver.min_moves.problem import PodNeeds
from reberth.solver.min_moves.rows import NEVER

_MOST_COMBINED = 64
"""How many combinations are listed if several parts each have a choice of domains."""


class Layout(NamedTuple):
    bound: int
    """No plan within these domains costs less."""
    needs: Sequence[PodNeeds]
    """For each member, with its nodes narrowed to the chosen domains."""


class Layouts(NamedTuple):
    listed: list[Layout]
    """Cheapest bound first, without those that are ruled out."""
    rest: int
    """A bound on the layouts that are not listed. NEVER if there are none."""

    @property
    def bound(self) -> int:
        return min([self.rest, *(layout.bound for layout in self.listed[:1])])


def layouts_of(needs: Sequence[PodNeeds], parts: Sequence[Colocation], bounds: LowerBound) -> Layouts:
    ranked = []
    for part in parts:
        own = [needs[position] for position in part.members]
        costs = [(bounds.of(within(own, range(len(own)), domain)), domain) for domain in part.domains]
        ranked.append(sorted((pair for pair in costs if pair[0] < NEVER), key=lambda pair: pair[0]))
    if not all(ranked):
        return Layouts([], NEVER)
    most = (
        max([_MOST_COMBINED, *map(len, ranked)])
        if sum(len(one) > 1 for one in ranked) < 2
        else _MOST_COMBINED
    )
    domains = [[domain for _, domain in choices] for choices in ranked]
    found = list(islice(_combinations(needs, parts, domains), most + 1))
    rest = max([bounds.of(needs), *(choices[0][0] for choices in ranked)]) if found[most:] else NEVER
    listed = (Layout(bounds.of(narrowed), narrowed) for narrowed in found[:most])
    return Layouts(sorted((one for one in listed if one.bound < NEVER), key=lambda one: one.bound), rest)


def _combinations(
    needs: Sequence[PodNeeds], parts: Sequence[Colocation], domains: Sequence[Sequence[frozenset[int]]]
) -> Iterator[Sequence[PodNeeds]]:
    """Yields the members' needs for each choice of domains. A domain that an earlier part has comes last."""
    stack: list[tuple[Sequence[PodNeeds], tuple[frozenset[int], ...]]] = [(needs, ())]
    while stack:
        narrowed, chosen = stack.pop()
        if chosen:
            members = parts[len(chosen) - 1].members
            narrowed = within(narrowed, members, chosen[-1])
            if not all(narrowed[position].allowed for position in members):
                continue
        if len(chosen) == len(parts):
            yield narrowed
        else:
            in_order = sorted(domains[len(chosen)], key=chosen.__contains__)
            stack += [(narrowed, (*chosen, domain)) for domain in reversed(in_order)]


def within(needs: Sequence[PodNeeds], positions: Collection[int], domain: frozenset[int]) -> list[PodNeeds]:
    """Returns the needs, with those at these positions narrowed to the domain."""
    narrowed = {own: PodNeeds(own.size, domain & (own.allowed or frozenset())) for own in set(needs)}
    return [narrowed[own] if position in positions else own for position, own in enumerate(needs)]
