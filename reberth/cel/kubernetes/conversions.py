"""The conversions, and the arithmetic on times, in which cel-go differs from Google's C++ library."""

import math
import re
from decimal import Decimal
from typing import NoReturn

from reberth.cel import conversions, times
from reberth.cel import values as v
from reberth.cel.overloads import Overloads
from reberth.cel.programs import Meter
from reberth.cel.values import Aborted, CelError, Duration, Timestamp

_SIGNED, _UNSIGNED = re.compile("[-+]?[0-9]+"), re.compile("[0-9]+")
_FINITE = re.compile(r"[-+]?(?:[0-9.]++(?:e[-+]?[0-9]++)?|0x[0-9a-f.]++p[-+]?[0-9]++)", re.IGNORECASE)
_NOT_FINITE = re.compile("[-+]?inf(?:inity)?|nan", re.IGNORECASE)
_TIMESTAMP = re.compile(r"[-0-9]{10}T[0-9:.]++(?:Z|[-+][0-9]{2}:[0-9]{2})")


def _integer(form: re.Pattern[str], text: str) -> int:
    if not form.fullmatch(text):
        raise CelError(f"cannot convert {text[:40]!r} to an integer")
    return conversions.parse_integer(text)


def _truncated(number: float) -> int:
    return v.as_int(conversions.truncate(number, 1 - 2**63))


def _double(text: str) -> float:
    number = conversions.parse_double(text)
    if not (_FINITE if math.isfinite(number) else _NOT_FINITE).fullmatch(text):
        raise CelError(f"cannot convert {text[:40]!r} to a double")
    return number


def _bool(text: str) -> bool:
    return conversions.parse_bool(text.lower() if text in ("T", "F") else text)


def _format_double(number: float) -> str:
    text = conversions.format_double(number)
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}.get(text, text)


def _duration(nanos: int) -> Duration:
    return Duration(v.as_int(nanos))


def _parse_duration(meter: Meter, text: str) -> Duration:
    meter.spend(2 * len(text))
    return _duration(times.parse_duration(re.sub("[\xb5\u03bc]s", "us", text)).nanos)


def _format_duration(duration: Duration) -> str:
    return f"{Decimal(repr(duration.nanos / v.SECOND)).normalize():f}s"


def _parse_timestamp(meter: Meter, text: str) -> Timestamp:
    meter.spend(5)
    if not _TIMESTAMP.fullmatch(text):
        raise CelError(f"{text[:40]!r} is not a timestamp such as '2026-01-31T08:00:00Z'")
    return times.parse_timestamp(text)


def _format_timestamp(_: Timestamp) -> NoReturn:
    """Fails, since cel-go shows the offset with which a timestamp was written, and a Timestamp has none."""
    raise Aborted("string() of a timestamp is not supported")


def _no_int(_: bool) -> NoReturn:
    raise CelError("cannot convert a bool to an integer")


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("int", (v.STRING,), v.INT, lambda text: v.as_int(_integer(_SIGNED, text)))
_define("int", (v.DOUBLE,), v.INT, _truncated)
_define("int", (v.DURATION,), v.INT, lambda span: span.nanos)
_define("int", (v.BOOL,), v.INT, _no_int, declared=False)
_define("uint", (v.STRING,), v.UINT, lambda text: v.as_uint(_integer(_UNSIGNED, text)))
_define("double", (v.STRING,), v.DOUBLE, _double)
_define("bool", (v.STRING,), v.BOOL, _bool)
_define("string", (v.DOUBLE,), v.STRING, _format_double)
_define("string", (v.DURATION,), v.STRING, _format_duration)
_define("string", (v.TIMESTAMP,), v.STRING, _format_timestamp, declared=False)
_define("duration", (v.STRING,), v.DURATION, _parse_duration, metered=True)
_define("timestamp", (v.STRING,), v.TIMESTAMP, _parse_timestamp, metered=True)
_define(".getMilliseconds", (v.DURATION,), v.INT, lambda span: int(Decimal(span.nanos).scaleb(-6)))
_define("+", (v.DURATION, v.DURATION), v.DURATION, lambda one, other: _duration(one.nanos + other.nanos))
for _kind in v.DURATION, v.TIMESTAMP:
    _define("-", (_kind, _kind), v.DURATION, lambda one, other: _duration(one.nanos - other.nanos))
