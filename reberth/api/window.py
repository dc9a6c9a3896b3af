"""A time window that recurs by local time, for the resources that act only at certain hours."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field

from reberth.api.base import Model, rules

TimeOfDay = Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$", max_length=5)]


class Day(StrEnum):
    """In the order of `datetime.weekday`."""

    MONDAY = "Monday"
    TUESDAY = "Tuesday"
    WEDNESDAY = "Wednesday"
    THURSDAY = "Thursday"
    FRIDAY = "Friday"
    SATURDAY = "Saturday"
    SUNDAY = "Sunday"


class Window(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "timestamp('2000-01-01T00:00:00Z').getHours(self.timeZone) >= 0",
                "timeZone must be a name from the IANA database, such as Europe/Berlin",
            )
        )
    )

    days: list[Day] | None = Field(
        None, min_length=1, max_length=7, json_schema_extra={"x-kubernetes-list-type": "set"}
    )
    """The days on which it opens. Unset: every day."""
    start: TimeOfDay
    """When it opens, as HH:MM."""
    end: TimeOfDay
    """When it closes, as HH:MM. If that is not after start, it closes on the next day."""
    time_zone: Annotated[str, Field(pattern=r"^[A-Za-z][-+A-Za-z0-9_/]*$", max_length=64)] = "UTC"
    """A name from the IANA database, such as Europe/Berlin."""

    def is_open(self, now: float) -> bool:
        """True if `now` is in the window. An unknown time zone raises LookupError, ValueError or OSError."""
        local, week = datetime.fromtimestamp(now, ZoneInfo(self.time_zone)), tuple(Day)
        clock, days = f"{local:%H:%M}", self.days or week
        opened_today = week[local.weekday()] in days and self.start <= clock
        if self.start < self.end:
            return opened_today and clock < self.end
        return opened_today or (week[local.weekday() - 1] in days and clock < self.end)

    def why_closed(self, now: float) -> tuple[str, str] | None:
        """Returns the reason and the message for a condition, or None if the window is open."""
        try:
            if self.is_open(now):
                return None
        except (LookupError, ValueError, OSError):
            message = f"There is no time zone {self.time_zone}. Use an IANA name, such as Europe/Berlin."
            return "UnknownTimeZone", message
        days = f"on {', '.join(self.days)}" if self.days else "every day"
        return "OutsideWindow", f"It opens at {self.start} {self.time_zone}, {days}"
