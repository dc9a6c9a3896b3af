"""The comparisons, as Kubernetes has them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from reberth.cel import values as v
from reberth.cel.functions import STANDARD
from reberth.cel.kubernetes.values import SEMVER, equal
from reberth.cel.overloads import A, B, Overloads, no_overload
from reberth.cel.values import Aborted, CelError, Value


def among_constants(item: Value, constants: Sequence[Value]) -> bool:
    """Returns `item in [...]` for a list of literals, which cel-go turns into a set."""
    _require_hashable(item)
    return _in_list(item, constants)


def _require_hashable(value: Value) -> None:
    if v.type_of(value) == SEMVER:  # Go panics
        raise Aborted("a version cannot be looked up among plain values; compare it with semver('1.2.3')")


def _in_list(item: Value, items: Sequence[Value]) -> bool:
    return any(equal(item, other) for other in items)


def _in_map(key: Value, entries: dict[object, Value]) -> bool:
    _require_hashable(key)
    return isinstance(key, str | int | float) and v.to_key(key) in entries


def _equals(one: Value, other: Value) -> bool:
    if (verdict := equal(one, other)) is None:
        raise CelError(no_overload("==", (v.type_of(one), v.type_of(other))))
    return verdict


def _compare_numbers(compare: Callable[..., bool], one: float, other: float) -> bool:
    if math.isnan(one) or math.isnan(other):
        raise CelError("NaN has no order")
    return compare(one, other)


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("==", (A, A), v.BOOL, _equals)
_define("!=", (A, A), v.BOOL, lambda one, other: not equal(one, other))
_define("in", (A, v.list_of(A)), v.BOOL, _in_list)
_define("in", (A, v.map_of(A, B)), v.BOOL, _in_map)
for _name, _pair in product(("<", "<=", ">", ">="), product(v.NUMBERS, repeat=2)):
    _define(_name, _pair, v.BOOL, partial(_compare_numbers, STANDARD.choose(_name, _pair).apply))
