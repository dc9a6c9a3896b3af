"""The search for devices agrees with trying every assignment."""

import itertools
import random

import pytest

from reberth.model.dra.layout import Device, Layout, members
from reberth.model.dra.slice_content import SliceDevice
from reberth.placement.rules.dra.search import Agreement, Option, Wanted, find_devices


def draw(dice):
    size, counters = dice.randint(2, 6), [("memory", dice.randint(2, 5)), ("memory", dice.randint(2, 5))]
    uses = [dice.choice([(), ((0, 1),), ((0, 2),), ((1, 1),), ((1, 3),)]) for _ in range(size)]
    layout = Layout(
        [Device("d", 0, SliceDevice(str(at)), 0, use, {}) for at, use in enumerate(uses)], counters, ()
    )

    def option():
        return Option(
            dice.getrandbits(size) | dice.getrandbits(size), dice.randint(1, 2), (0,) * (dice.random() < 0.4)
        )

    def claim():
        agreement = Agreement(
            tuple(dice.choice("aab") if dice.random() < 0.9 else None for _ in uses), dice.random() < 0.3
        )
        requests = (
            tuple(option() for _ in range(dice.choice([1, 1, 2]))) for _ in range(dice.choice([1, 1, 2]))
        )
        return Wanted(tuple(requests), (agreement,))

    return layout, [claim() for _ in range(dice.randint(1, 2))]


def ways(claim):
    """Returns every set of devices that meets the claim."""
    found, [agreement] = set(), claim.agreements
    choices = [
        [
            (option, chosen)
            for option in options
            for chosen in itertools.combinations(members(option.eligible), option.amount)
        ]
        for options in claim.requests
    ]
    for picks in itertools.product(*choices):
        devices = [at for _, chosen in picks for at in chosen]
        values = [agreement.values[at] for option, chosen in picks if option.constraints for at in chosen]
        agrees = None not in values and (
            len({*values}) == len(values) if agreement.distinct else len({*values}) < 2
        )
        if agrees and len({*devices}) == len(devices):
            found.add(sum(1 << at for at in devices))
    return found


def fit_together(sets, layout):
    is_disjoint = sum(sets).bit_count() == sum(each.bit_count() for each in sets)
    return is_disjoint and min(layout.counters_left(sum(sets))) >= 0


@pytest.mark.parametrize("seed", range(4))
def test_devices_are_found_exactly_when_some_assignment_works(seed):
    dice, answers = random.Random(seed), []
    for _ in range(250):
        layout, claims = draw(dice)
        possible = [sets for sets in itertools.product(*map(ways, claims)) if fit_together(sets, layout)]
        found = find_devices(claims, layout, 0)
        assert tuple(found) in possible if found else not possible
        answers.append(bool(found))
        most = max(
            count
            for count in range(len(layout.devices) + 1)
            if count == 0 or find_devices([Wanted(((Option(layout.everything, count),),))], layout, 0)
        )
        layout.named = {"device": layout.everything}
        assert layout.capacity()["device"] >= most
    assert 50 < sum(answers) < 200
