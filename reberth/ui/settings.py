"""The flags of `reberth ui`, as a value."""

from dataclasses import dataclass

from reberth.views.source import Source


@dataclass(frozen=True)
class Settings:
    source: Source
    port: int = 0
    read_only: bool = False
    namespace: str | None = None
    pool_label: str | None = None
    allow_recreate: bool = False
    planning_seconds: float | None = None
    assume_consent: bool = False
