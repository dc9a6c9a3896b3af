"""Searches for devices for several claims at once, on integers, as exhaustively as kube-scheduler."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import or_
from typing import NamedTuple

from reberth.model.dra.claim_spec import MOST_DEVICES
from reberth.model.dra.layout import Layout, members

_MOST_STEPS = 20_000


class Option(NamedTuple):
    """One way to meet a request: so many of these devices."""

    eligible: int
    amount: int
    constraints: tuple[int, ...] = ()


class Agreement(NamedTuple):
    """A claim's constraint, with each device's value of its attribute."""

    values: tuple[Hashable, ...]
    distinct: bool


@dataclass(frozen=True, eq=False)
class Wanted:
    """A claim, in terms of one node's devices."""

    requests: tuple[tuple[Option, ...], ...]
    agreements: tuple[Agreement, ...] = ()


class GaveUp(Exception):
    """The search has neither found devices nor ruled them out within its steps."""


def find_devices(claims: Sequence[Wanted], layout: Layout, taken: int, barred: int = 0) -> list[int] | None:
    """Returns a set of devices for each claim, none of them taken or barred, or None. Raises GaveUp."""
    left, taken = layout.counters_left(taken), taken | barred
    if not _are_enough(claims, taken):
        return None
    order = sorted(range(len(claims)), key=lambda position: _fewest_eligible(claims[position], taken))
    found = _Search([claims[position] for position in order], layout, left).claims_from(0, taken)
    return found and [devices for _, devices in sorted(zip(order, found, strict=True))]


def may_deprive(first: Wanted, later: Wanted, layout: Layout) -> bool:
    """True unless every way to meet the first claim leaves the later one equally well off."""
    for ones, others in product(first.requests, later.requests):
        given, needed = _union(ones), _union(others)
        if given & layout.partitions and needed & layout.partitions:
            return True
        is_count = len(ones) == len(others) == 1 and not others[0].constraints
        if given & needed and not (is_count and given | needed == needed):
            return True
    return False


def _fewest_eligible(claim: Wanted, taken: int) -> int:
    return min(((_union(options) & ~taken).bit_count() for options in claim.requests), default=0)


def _are_enough(claims: Sequence[Wanted], taken: int) -> bool:
    """False if some set of free devices is too small for the requests that can have no others."""
    needed = Counter[int]()
    for options in (options for claim in claims for options in claim.requests):
        needed[_union(options) & ~taken] += min((option.amount for option in options), default=1)
    return all(
        sum(count for some, count in needed.items() if not some & ~free) <= free.bit_count()
        for free in needed
    )


def _least_drawn(claim: Wanted, layout: Layout) -> Counter[str]:
    """Returns how much the claim takes at the least of the counters of each name, whichever set has them."""
    drawn = Counter[str]()
    for options in claim.requests:
        uses = [_by_name(layout, at) for at in members(_union(options))]
        least = min(option.amount for option in options)
        drawn.update({name: least * min(use[name] for use in uses) for name in uses[0]})
    return drawn


def _union(options: Sequence[Option]) -> int:
    return reduce(or_, (option.eligible for option in options), 0)


def _by_name(layout: Layout, at: int) -> Counter[str]:
    uses = Counter[str]()
    for counter, amount in layout.devices[at].consumes:
        uses[layout.counters[counter][0]] += amount
    return uses


_Agreed = dict[int, tuple[Hashable, ...]]
"""By a constraint's position, the values of the devices that it has been applied to."""


class _Search:
    """Depth first, in the given order of claims, requests and `firstAvailable` options."""

    def __init__(self, claims: Sequence[Wanted], layout: Layout, left: list[int]) -> None:
        self._claims, self._devices, self._left, self._steps = claims, layout.devices, left, 0
        self._dead_ends: set[tuple[int, int]] = set()
        distinct = dict.fromkeys(claims)
        sets = {option.eligible for claim in distinct for options in claim.requests for option in options}
        values = {agreement.values for claim in distinct for agreement in claim.agreements}
        self._kind = [
            (device.consumes, *(some >> at & 1 for some in sets), *(each[at] for each in values))
            for at, device in enumerate(layout.devices)
        ]
        """Equal for devices that the claims cannot tell apart."""
        self._layout, self._eligible = layout, reduce(or_, sets, 0)
        self._drawn = {claim: _least_drawn(claim, layout) for claim in distinct if layout.partitions}

    def claims_from(self, position: int, taken: int) -> list[int] | None:
        if position == len(self._claims):
            return []
        if self._drawn and not self._have_counters(self._claims[position:], taken):
            return None
        for own in self._requests(self._claims[position], 0, taken, 0, {}):
            if (position, taken | own) not in self._dead_ends:
                if (rest := self.claims_from(position + 1, taken | own)) is not None:
                    return [own, *rest]
                self._dead_ends.add((position, taken | own))
        return None

    def _have_counters(self, claims: Sequence[Wanted], taken: int) -> bool:
        """False if the claims need more of like counters than free devices can still draw on."""
        left, available = self._left, Counter[str]()
        uses = [self._devices[at].consumes for at in members(self._eligible & ~taken)]
        self._steps += len(uses) // 4
        for counter in {c for own in uses if all(n <= left[c] for c, n in own) for c, _ in own}:
            available[self._layout.counters[counter][0]] += left[counter]
        return sum(map(self._drawn.__getitem__, claims), Counter[str]()) <= available

    def _requests(self, claim: Wanted, position: int, taken: int, own: int, agreed: _Agreed) -> Iterator[int]:
        """Yields the claim's devices for each way to meet its remaining requests, with the counters drawn."""
        if position == len(claim.requests):
            yield own
            return
        for option in claim.requests[position]:
            if own.bit_count() + option.amount <= MOST_DEVICES:
                free = option.eligible & ~(taken | own)
                for chosen, now in self._choices(claim, option, free, option.amount, agreed):
                    yield from self._requests(claim, position + 1, taken, own | chosen, now)

    def _choices(
        self, claim: Wanted, option: Option, free: int, amount: int, agreed: _Agreed
    ) -> Iterator[tuple[int, _Agreed]]:
        if not amount:
            yield 0, agreed
            return
        tried, left = set(), self._left
        # A large MIG device at the end of its GPU rules out fewer small ones than at the start.
        for at in sorted(members(free), reverse=bool(free & self._layout.partitions)):
            if free.bit_count() < amount:
                return
            free ^= 1 << at
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise GaveUp
            consumes = self._devices[at].consumes
            if self._kind[at] in tried or any(n > left[counter] for counter, n in consumes):
                continue
            tried.add(self._kind[at])
            if (now := _with_device(claim, option, at, agreed)) is None:
                continue
            self._draw(consumes, 1)
            for rest, after in self._choices(claim, option, free, amount - 1, now):
                yield rest | 1 << at, after
            self._draw(consumes, -1)

    def _draw(self, consumes: Sequence[tuple[int, int]], sign: int) -> None:
        for counter, amount in consumes:
            self._left[counter] -= sign * amount


def _with_device(claim: Wanted, option: Option, at: int, agreed: _Agreed) -> _Agreed | None:
    """Returns the constraints' values with this device's added, or None if it breaks one."""
    for position in option.constraints:
        agreement, earlier = claim.agreements[position], agreed.get(position, ())
        value = agreement.values[at]
        if value is None or (earlier and (value in earlier) == agreement.distinct):
            return None
        agreed = agreed | {position: (*earlier, value)}
    return agreed
