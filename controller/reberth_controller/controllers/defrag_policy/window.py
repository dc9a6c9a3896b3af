"""Tells whether a DefragPolicy's time window is open, by local time, also across daylight saving changes."""

from datetime import datetime
from zoneinfo import ZoneInfo

from reberth.api.defrag_policy import Day, Window

_DAYS = tuple(Day)


def is_open(window: Window, now: float) -> bool:
    """True if `now` is in the window. An unknown time zone raises LookupError, ValueError or OSError."""
    local = datetime.fromtimestamp(now, ZoneInfo(window.time_zone))
    clock, days = f"{local:%H:%M}", window.days or _DAYS
    opened_today = _DAYS[local.weekday()] in days and window.start <= clock
    if window.start < window.end:
        return opened_today and clock < window.end
    return opened_today or (_DAYS[local.weekday() - 1] in days and clock < window.end)
