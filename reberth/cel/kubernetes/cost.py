"""Prices a selector's work. The unit is one tree node evaluated, which takes a microsecond or two."""

from collections.abc import Iterable

from reberth.cel.kubernetes.values import Option
from reberth.cel.parser import Node
from reberth.cel.programs import Meter
from reberth.cel.values import Value

MOST_COST = 25_000
"""Of one evaluation."""

CHARACTERS_PER_UNIT = 16


def tree_size(tree: Node) -> int:
    nodes = [tree]
    for node in nodes:
        nodes += node.children
    return len(nodes)


def spend_on(meter: Meter, values: Iterable[Value]) -> None:
    """Spends what it costs to visit all that the values hold. A part that is held twice counts twice."""
    pending = list(values)
    for value in pending:
        if isinstance(value, str | bytes):
            meter.spend(len(value) // CHARACTERS_PER_UNIT)
        elif isinstance(value, list):
            meter.spend(len(value))
            pending += value
        elif isinstance(value, dict):
            meter.spend(2 * len(value))
            pending += (*value, *value.values())
        elif isinstance(value, Option):
            meter.spend(1)
            pending.append(value.value)
