"""Counts and lists in messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Returns `1 pod` or `2 pods`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    """Returns `a`, `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def and_more(count: int) -> str:
    """Returns ` (and 2 more)`, to follow the first of three things, and nothing for one or none."""
    return f" (and {count - 1} more)" if count > 1 else ""
