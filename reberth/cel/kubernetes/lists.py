"""The functions on lists and sets: Kubernetes' own, and cel-go's extensions.

The API server of 1.34 refuses cel-go's functions on lists, such as `sort` and `slice`, in a new selector.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from reberth.cel import values as v
from reberth.cel.functions import STANDARD
from reberth.cel.kubernetes.cost import spend_on
from reberth.cel.kubernetes.values import equal
from reberth.cel.overloads import A, Overloads
from reberth.cel.programs import Meter
from reberth.cel.values import CelError, Value

ZEROS = {v.INT: 0, v.UINT: v.Uint(0), v.DOUBLE: 0.0, v.DURATION: v.Duration(0)}
"""The sum of an empty list, by the type of its members."""

_ORDERED = (*v.NUMBERS, v.BOOL, v.STRING, v.BYTES, v.DURATION, v.TIMESTAMP)

Items = list[Value]


def sorted_by(meter: Meter, items: Items, keys: Items) -> Items:
    spend_on(meter, [keys])
    kinds = set(map(v.type_of, keys))
    if len(kinds) > 1 or not kinds.issubset(_ORDERED):
        raise CelError("only values of one type that has an order can be sorted")
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__)]


def _operate(name: str, one: Value, other: Value) -> Value:
    return STANDARD.choose(name, (v.type_of(one), v.type_of(other))).apply(one, other)


def _ordered(name: str, one: Value, other: Value) -> bool:
    """Returns `one < other` or `one > other`. Kubernetes takes values of different types for neither."""
    kinds = {v.type_of(one), v.type_of(other)}
    if not kinds.issubset(_ORDERED):
        raise CelError("the list's members have no order")
    return (len(kinds) == 1 or kinds.issubset(v.NUMBERS)) and bool(_operate(name, one, other))


def _extreme(beats: str, meter: Meter, items: Items) -> Value:
    meter.spend(2 * len(items))
    if not items:
        raise CelError("an empty list has no least or greatest member")
    best = items[0]
    for item in items:
        best = item if _ordered(beats, item, best) else best
    return best


def _is_sorted(meter: Meter, items: Items) -> bool:
    meter.spend(2 * len(items))
    return not any(_ordered(">", *pair) for pair in pairwise([*items[:1], *items]))


def _sum(items: Items) -> Value:
    total = ZEROS.get(v.type_of(items[0]), 0) if items else 0
    for item in items:
        total = _operate("+", total, item)
    return total


def _position(order: Callable[[range], Sequence[int]], items: Items, wanted: Value) -> int:
    return next((index for index in order(range(len(items))) if equal(items[index], wanted)), -1)


def _among(meter: Meter, items: Items, wanted: Value) -> bool:
    spend_on(meter, [items])
    return any(equal(wanted, item) for item in items)


def _contains(meter: Meter, items: Items, wanted: Items) -> bool:
    return all(_among(meter, items, item) for item in wanted)


def _equivalent(meter: Meter, one: Items, other: Items) -> bool:
    return _contains(meter, one, other) and _contains(meter, other, one)


def _intersects(meter: Meter, one: Items, other: Items) -> bool:
    return any(_among(meter, other, item) for item in one)


def _distinct(meter: Meter, items: Items) -> Items:
    kept: Items = []
    for item in items:
        if not _among(meter, kept, item):
            kept.append(item)
    return kept


def _slice(items: Items, start: int, end: int) -> Items:
    if not 0 <= start <= end <= len(items):
        raise CelError(f"cannot slice a list of {len(items)} from {start} to {end}")
    return items[start:end]


def _flatten(meter: Meter, items: Items, depth: int = 1) -> Items:
    if depth < 0:
        raise CelError("cannot flatten to a negative depth")
    while depth and any(isinstance(item, list) for item in items):
        meter.spend(len(items))
        items = [inner for item in items for inner in (item if isinstance(item, list) else [item])]
        depth -= 1
    return items


def _range(meter: Meter, count: int) -> Items:
    meter.spend(max(count, 0))
    return list(range(count))


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_LIST = v.list_of(A)
for _kind in _ORDERED:
    _define(".isSorted", (v.list_of(_kind),), v.BOOL, _is_sorted, metered=True)
    _define(".min", (v.list_of(_kind),), _kind, partial(_extreme, "<"), metered=True)
    _define(".max", (v.list_of(_kind),), _kind, partial(_extreme, ">"), metered=True)
for _kind in ZEROS:
    _define(".sum", (v.list_of(_kind),), _kind, _sum)
_define(".indexOf", (_LIST, A), v.INT, partial(_position, lambda indexes: indexes))
_define(".lastIndexOf", (_LIST, A), v.INT, partial(_position, lambda indexes: indexes[::-1]))
_define("sets.contains", (_LIST, _LIST), v.BOOL, _contains, metered=True)
_define("sets.equivalent", (_LIST, _LIST), v.BOOL, _equivalent, metered=True)
_define("sets.intersects", (_LIST, _LIST), v.BOOL, _intersects, metered=True)
_define(".distinct", (_LIST,), _LIST, _distinct, metered=True)
_define(".flatten", (v.list_of(_LIST),), _LIST, _flatten, metered=True)
_define(".flatten", (_LIST, v.INT), v.list_of(v.DYN), _flatten, metered=True)
_define(".reverse", (_LIST,), _LIST, lambda items: items[::-1])
_define(".slice", (_LIST, v.INT, v.INT), _LIST, _slice)
_define(".sort", (_LIST,), _LIST, lambda meter, items: sorted_by(meter, items, items), metered=True)
_define("lists.range", (v.INT,), v.list_of(v.INT), _range, metered=True)
