"""Small worlds, planned with more in the spec."""

import itertools
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.nodedrain import NodeDrainSpec
from reberth.planner.drain import plan_drain
from tests.unit.planner import small_worlds as small

UPGRADED = {"matchLabels": {"upgraded": "yes"}}
PARTIAL = {"allowPartial": True}
FEWEST = {"objective": "FewestNodes"}
PREFERRED = {"targets": {"preferred": UPGRADED}}
REQUIRED = {"targets": {"required": UPGRADED}}


def upgraded(node):
    return replace(node, labels={**node.labels, **UPGRADED["matchLabels"]})


def request_for(nodes, options):
    request = small.request_for(nodes)
    return with_fields(request, spec=NodeDrainSpec.model_validate(request.spec.to_json() | options))


def plan(nodes, pods, options, *, looks=10**9):
    """Time runs out after so many looks at the clock."""
    clock = itertools.count()
    return plan_drain(small.world_of(nodes, pods), request_for(nodes, options), lambda: next(clock) >= looks)
