"""Works out which resource a DeviceClass's devices count as, from a tally that is kept layout by layout."""

from collections import Counter
from typing import NamedTuple

from reberth.model.dra.layout import Layout
from reberth.model.dra.objects import DeviceClass
from reberth.model.dra.selectors import Matcher, SelectorError, reads_uuid


class Matched(NamedTuple):
    """A class's devices in one layout."""

    named: frozenset[str] = frozenset()
    """The resources that some of them are named after."""
    shared: frozenset[str] = frozenset()
    """The resources that each of them counts as."""
    fewest: int = 1


def matched(device_class: DeviceClass, layout: Layout) -> Counter[Matched]:
    """Returns a tally of the one layout, which is empty if it has no device of the class."""
    # A selector of UUIDs only takes devices away, which leaves the others' resource as it is.
    selectors = [text for text in device_class.selectors if not reads_uuid([text], layout)]
    if device_class.selectors and not selectors:  # nothing then tells even whose driver's they are
        return Counter([Matched()])
    try:
        devices = Matcher().matching(selectors, layout)
    except SelectorError:
        return Counter([Matched()])
    if not devices:
        return Counter()
    named = frozenset(name for name, own in layout.named.items() if own & devices)
    shared = frozenset(name for name, own in layout.by_resource().items() if not devices & ~own)
    is_exact = len(selectors) == len(device_class.selectors)
    return Counter([Matched(named, shared, devices.bit_count() if is_exact else 1)])


def resource_of(tally: Counter[Matched]) -> tuple[str, int] | None:
    """Returns a resource that all the devices count as, and the fewest that a node has, if there is one."""
    if not tally or not (shared := frozenset.intersection(*(one.shared for one in tally))):
        return None
    named = frozenset[str]().union(*(one.named for one in tally))
    return min(shared & named or shared), min(one.fewest for one in tally)
