"""Small worlds, planned with more in the spec."""

import itertools

from msgspec.structs import replace

from reberth.planner.drain import plan_drain
from tests.unit.planner import small_worlds as small

UPGRADED = {"matchLabels": {"upgraded": "yes"}}
PARTIAL = {"allowPartial": True}
FEWEST = {"objective": "FewestNodes"}
PREFERRED = {"targets": {"preferred": UPGRADED}}
REQUIRED = {"targets": {"required": UPGRADED}}


def upgraded(node):
    return replace(node, labels={**node.labels, **UPGRADED["matchLabels"]})


request_for = small.request_for


def plan(nodes, pods, options, *, looks=10**9):
    """Time runs out after so many looks at the clock."""
    clock = itertools.count()
    return plan_drain(
        small.snapshot_of(nodes, pods), request_for(nodes, options), lambda: next(clock) >= looks
    )
