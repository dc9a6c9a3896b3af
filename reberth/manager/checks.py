"""Validates the Python API's arguments, and returns them in the form that is stored."""

from collections.abc import Iterable
from math import inf
from numbers import Integral, Real
from typing import TypeVar

from reberth.manager.errors import InvalidInput, WrongType

T = TypeVar("T")

_MOST_EXTRA_MOVES = 64
"""The same limit as a NodeDrain's. It is not imported, because that would load pydantic."""


def checked_name(kind: str, name: object) -> str:
    if not isinstance(name, str):
        raise WrongType(f"a {kind}'s name must be a string, not {name!r}")
    if not name.strip():
        raise InvalidInput(f"a {kind}'s name must not be empty")
    return name


def checked_size(owner: str, field: str, size: object) -> int:
    """Returns a resource amount as an int. Raises if it is negative, a bool or no integer; NumPy's pass."""
    if isinstance(size, bool) or not isinstance(size, int | Integral):
        way_out = "; for fractions use a smaller unit, such as millicores" if isinstance(size, float) else ""
        raise WrongType(f"{owner}: {field} must be an integer, not {size!r}{way_out}")
    if int(size) < 0:
        raise InvalidInput(f"{owner}: {field} must not be negative, and is {size}")
    return int(size)


def checked_seconds(time_limit: object) -> float:
    if time_limit is None:
        return inf
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real):
        raise WrongType(f"time_limit must be a number of seconds or None, not {time_limit!r}")
    if not float(time_limit) >= 0:
        raise InvalidInput(f"time_limit must be 0 or more seconds, not {time_limit}")
    return float(time_limit)


def checked_moves(max_extra_moves: object) -> int:
    if isinstance(max_extra_moves, bool) or not isinstance(max_extra_moves, int | Integral):
        raise WrongType(f"max_extra_moves must be an integer, not {max_extra_moves!r}")
    if not 0 <= int(max_extra_moves) <= _MOST_EXTRA_MOVES:
        raise InvalidInput(f"max_extra_moves must be from 0 to {_MOST_EXTRA_MOVES}, not {max_extra_moves}")
    return int(max_extra_moves)


def checked_items(what: str, items: object, kind: type[T]) -> tuple[T, ...]:
    if not isinstance(items, Iterable):
        raise WrongType(f"{what} must be an iterable of {kind.__name__}, not {type(items).__name__}")
    found = tuple(items)
    for item in found:
        if not isinstance(item, kind):
            raise WrongType(f"{what} must hold only {kind.__name__} objects, and holds {item!r}")
    return found


def check_unique(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InvalidInput(f"two {what} are named {name!r}; give each its own name")
        seen.add(name)
