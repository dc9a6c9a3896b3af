"""Reads and writes CEL's durations and timestamps."""

import re
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

from reberth.cel.values import SECOND, CelError, Duration, Timestamp

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}

_EPOCH = datetime.fromtimestamp(0, UTC)
_PART = re.compile(r"([0-9]{1,20}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(ns|us|ms|s|m|h)")
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+]\d\d(?::?\d\d)?)", re.ASCII)
_OFFSET = re.compile(r"([-+]?)([0-9]{1,2}):([0-9]{1,2})")


def parse_duration(text: str) -> Duration:
    parts = text[1:] if text.startswith(("-", "+")) else text
    if parts != "0" and (not parts or _PART.sub("", parts)):
        raise CelError(f"{text[:40]!r} is not a duration such as '1h30m'")
    nanos = int(sum(Fraction(count) * UNITS[unit] for count, unit in _PART.findall(parts)))
    return Duration(-nanos if text.startswith("-") else nanos)


def parse_timestamp(text: str) -> Timestamp:
    try:
        if found := _RFC_3339.fullmatch(text.strip().upper()):
            seconds = (datetime.fromisoformat(found[1] + found[3]) - _EPOCH) // timedelta(seconds=1)
            return Timestamp(seconds * SECOND + int((found[2] or "")[:9].ljust(9, "0")))
    except ValueError:
        pass
    raise CelError(f"{text[:40]!r} is not a timestamp such as '2026-01-31T08:00:00Z'")


def format_duration(duration: Duration) -> str:
    seconds, nanos = divmod(abs(duration.nanos), SECOND)
    return f"{'-' if duration.nanos < 0 else ''}{seconds}{_fraction(nanos)}s"


def format_timestamp(timestamp: Timestamp) -> str:
    whole = local_time(timestamp).replace(tzinfo=None).isoformat(timespec="seconds")
    return f"{whole}{_fraction(timestamp.nanos % SECOND)}Z"


def local_time(timestamp: Timestamp, zone: str = "") -> datetime:
    """Returns the time in a zone that is given by name or as an offset, such as `-08:00`."""
    try:
        moment = _EPOCH + timedelta(microseconds=timestamp.nanos // 1000)
        if found := _OFFSET.fullmatch(zone):
            offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
            return moment.astimezone(timezone(-offset if found[1] == "-" else offset))
        return moment.astimezone(ZoneInfo(zone)) if zone else moment
    except (ValueError, KeyError, OSError, OverflowError):
        raise CelError(f"cannot tell the time in the zone {zone[:40]!r}") from None


def _fraction(nanos: int) -> str:
    return re.sub(r"(000)+$", "", f".{nanos:09}").rstrip(".")
