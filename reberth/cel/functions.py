"""CEL's operators and standard functions, each with the types that it takes and gives."""

import math
import operator
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NoReturn

from reberth.cel import conversions, regex, times
from reberth.cel import values as v
from reberth.cel.overloads import A, B, Overloads
from reberth.cel.values import CelError, Duration, Timestamp, Type, Value

STANDARD = Overloads()
_define = STANDARD.define


def _quotient(dividend: int, divisor: int) -> int:
    if divisor == 0:
        raise CelError("divide by zero")
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _remainder(dividend: int, divisor: int) -> int:
    quotient = _quotient(dividend, divisor)
    return dividend - divisor * (v.as_int(quotient) if dividend < 0 else quotient)


def _divide_doubles(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _needs_a_unit(_: Value) -> NoReturn:
    raise CelError("an int has no unit; write duration('90s'), or job.waited.getSeconds()")


def element(items: list[Value], index: float) -> Value:
    if not 0 <= index < len(items) or index != int(index):
        raise CelError(f"there is no index {index} in a list of {len(items)}")
    return items[int(index)]


def look_up(entries: dict[object, Value], key: Value) -> Value:
    if v.to_key(key) not in entries:
        raise CelError(f'Key not found in map : "{key}"')
    return entries[v.to_key(key)]


def _define_arithmetic() -> None:
    def then(result: Callable[[int], Value], apply: Callable[[int, int], int], a: Value, b: Value) -> Value:
        return result(apply(*(x if isinstance(x, int) else x.nanos for x in (a, b))))

    common = {"+": operator.add, "-": operator.sub, "*": operator.mul}
    for name, apply in {**common, "/": _quotient, "%": _remainder}.items():
        _define(name, (v.INT, v.INT), v.INT, partial(then, v.as_int, apply))
        _define(name, (v.UINT, v.UINT), v.UINT, partial(then, v.as_uint, apply))
    for name, apply in {**common, "/": _divide_doubles}.items():
        _define(name, (v.DOUBLE, v.DOUBLE), v.DOUBLE, apply)
    for name in "+-":
        _define(name, (v.DURATION, v.DURATION), v.DURATION, partial(then, Duration, common[name]))
        _define(name, (v.TIMESTAMP, v.DURATION), v.TIMESTAMP, partial(then, Timestamp, common[name]))
    _define("+", (v.DURATION, v.TIMESTAMP), v.TIMESTAMP, partial(then, Timestamp, operator.add))
    _define("-", (v.TIMESTAMP, v.TIMESTAMP), v.DURATION, partial(then, Duration, operator.sub))
    for kind in (v.STRING, v.BYTES, v.list_of(A)):
        _define("+", (kind, kind), kind, operator.add)
    _define("-", (v.INT,), v.INT, lambda number: v.as_int(-number))
    _define("-", (v.DOUBLE,), v.DOUBLE, operator.neg)


def _define_comparisons() -> None:
    def across(compare: Callable[[Value, Value], bool], one: Value, other: Value) -> bool:
        return compare(*v.comparable(one, other))

    _define("!", (v.BOOL,), v.BOOL, operator.not_)
    _define("==", (A, A), v.BOOL, v.equal)
    _define("!=", (A, A), v.BOOL, lambda one, other: not v.equal(one, other))
    for name, compare in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
        for kind in (*v.NUMBERS, v.BOOL, v.STRING, v.BYTES, v.DURATION, v.TIMESTAMP):
            _define(name, (kind, kind), v.BOOL, compare)
        for pair in ((one, other) for one in v.NUMBERS for other in v.NUMBERS if one != other):
            _define(name, pair, v.BOOL, partial(across, compare), declared=False)


def _define_containers() -> None:
    items, entries = v.list_of(A), v.map_of(A, B)
    for kind in v.NUMBERS:
        _define("[]", (items, kind), A, element, declared=kind == v.INT)
    _define("[]", (entries, A), B, look_up)
    _define("in", (A, items), v.BOOL, lambda item, among: any(v.equal(item, other) for other in among))
    _define("in", (A, entries), v.BOOL, lambda key, among: v.to_key(key) in among)
    for kind in (v.STRING, v.BYTES, items, entries):
        _define("size .size", (kind,), v.INT, len)
    _define(".contains", (v.STRING, v.STRING), v.BOOL, operator.contains)
    _define(".startsWith", (v.STRING, v.STRING), v.BOOL, str.startswith)
    _define(".endsWith", (v.STRING, v.STRING), v.BOOL, str.endswith)
    _define("matches .matches", (v.STRING, v.STRING), v.BOOL, regex.matches)


def _define_conversions() -> None:
    table: dict[Type, dict[Type, Callable[[Value], Value]]] = {
        v.BOOL: {v.STRING: conversions.parse_bool},
        v.BYTES: {v.STRING: str.encode},
        v.DOUBLE: {v.INT: float, v.UINT: float, v.STRING: conversions.parse_double},
        v.DURATION: {v.STRING: times.parse_duration, v.INT: _needs_a_unit},
        v.INT: {
            v.UINT: v.as_int,
            v.DOUBLE: lambda number: v.as_int(conversions.truncate(number, -(2**63))),
            v.STRING: lambda text: v.as_int(conversions.parse_integer(text)),
            v.TIMESTAMP: lambda time: time.nanos // v.SECOND,
            v.DURATION: _needs_a_unit,
        },
        v.STRING: {
            v.BOOL: lambda truth: str(truth).lower(),
            v.BYTES: conversions.decode,
            v.DOUBLE: conversions.format_double,
            v.DURATION: times.format_duration,
            v.INT: str,
            v.TIMESTAMP: times.format_timestamp,
            v.UINT: str,
        },
        v.TIMESTAMP: {v.STRING: times.parse_timestamp, v.INT: lambda seconds: Timestamp(seconds * v.SECOND)},
        v.UINT: {
            v.INT: v.as_uint,
            v.DOUBLE: lambda number: v.as_uint(conversions.truncate(number, 0)),
            v.STRING: lambda text: v.as_uint(conversions.parse_integer(text)),
        },
    }
    for gives, sources in table.items():
        for takes, convert in {**sources, gives: lambda same: same}.items():
            _define(gives.name.rpartition(".")[2].lower(), (takes,), gives, convert)
    _define("int", (v.BOOL,), v.INT, int, declared=False)
    _define("dyn", (A,), v.DYN, lambda same: same)
    _define("type", (A,), v.TYPE, v.type_of)


def _define_times() -> None:
    def local(read: Callable[[datetime], int], time: Timestamp, zone: str = "") -> int:
        return read(times.local_time(time, zone))

    def whole(unit: str, duration: Duration) -> int:
        return _quotient(duration.nanos, times.UNITS[unit])

    parts: dict[str, Callable[[datetime], int]] = {
        ".getFullYear": lambda time: time.year,
        ".getMonth": lambda time: time.month - 1,
        ".getDayOfYear": lambda time: time.timetuple().tm_yday - 1,
        ".getDayOfMonth": lambda time: time.day - 1,
        ".getDate": lambda time: time.day,
        ".getDayOfWeek": lambda time: time.isoweekday() % 7,
        ".getHours": lambda time: time.hour,
        ".getMinutes": lambda time: time.minute,
        ".getSeconds": lambda time: time.second,
        ".getMilliseconds": lambda time: time.microsecond // 1000,
    }
    for name, read in parts.items():
        _define(name, (v.TIMESTAMP,), v.INT, partial(local, read))
        _define(name, (v.TIMESTAMP, v.STRING), v.INT, partial(local, read))
    for name, unit in {".getHours": "h", ".getMinutes": "m", ".getSeconds": "s"}.items():
        _define(name, (v.DURATION,), v.INT, partial(whole, unit))
    _define(".getMilliseconds", (v.DURATION,), v.INT, lambda span: _remainder(whole("ms", span), 1000))


_define_arithmetic()
_define_comparisons()
_define_containers()
_define_conversions()
_define_times()
