"""CEL's types, and its values as Python holds them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Value = Any
"""None, bool, int, Uint, float, str, bytes, Duration, Timestamp, Type, list, or dict keyed by `to_key`.

An extension's value names its type in the attribute `cel_type`.
"""

SECOND = 10**9


class CelError(ValueError):
    """An expression does not compile, or has no value. Its text is one line."""


class Aborted(CelError):
    """An error that ends the evaluation. Unlike others, `&&` and `||` do not pass over it."""


class TooCostly(Aborted):
    """An evaluation has passed a limit."""


class Type(NamedTuple):
    name: str
    parameters: tuple["Type", ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name


BOOL, INT, UINT, DOUBLE, STRING, BYTES = map(Type, ("bool", "int", "uint", "double", "string", "bytes"))
NULL, TYPE, DYN = map(Type, ("null_type", "type", "dyn"))
DURATION, TIMESTAMP = Type("google.protobuf.Duration"), Type("google.protobuf.Timestamp")
NUMBERS = (INT, UINT, DOUBLE)


def list_of(element: Type) -> Type:
    return Type("list", (element,))


def map_of(key: Type, value: Type) -> Type:
    return Type("map", (key, value))


class Uint(int):
    pass


@dataclass(frozen=True, order=True)
class Duration:
    nanos: int

    def __post_init__(self) -> None:
        if abs(self.nanos) // SECOND > 315_576_000_000:
            raise CelError("a duration is at most 10,000 years")


@dataclass(frozen=True, order=True)
class Timestamp:
    nanos: int

    def __post_init__(self) -> None:
        if not -62_135_596_800 <= self.nanos // SECOND <= 253_402_300_799:
            raise CelError("a timestamp must be in the years 1 to 9999")


TYPES: dict[type, Type] = {
    type(None): NULL,
    bool: BOOL,
    int: INT,
    Uint: UINT,
    float: DOUBLE,
    str: STRING,
    bytes: BYTES,
    Duration: DURATION,
    Timestamp: TIMESTAMP,
    Type: TYPE,
    list: Type("list"),
    dict: Type("map"),
}


def type_of(value: Value) -> Type:
    return TYPES.get(type(value)) or value.cel_type


def common_type(one: Type, other: Type) -> Type | None:
    """Returns the type that covers both, or None if the checker keeps them apart."""
    if one == other:
        return one
    if DYN in (one, other):
        return DYN
    if NULL in (one, other) and {one, other} & {DURATION, TIMESTAMP}:
        return other if one == NULL else one
    parameters = [common_type(a, b) for a, b in zip(one.parameters, other.parameters, strict=False)]
    known = tuple(filter(None, parameters))
    return Type(one.name, known) if one.name == other.name and len(known) == len(parameters) else None


def as_int(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise CelError("integer overflow")
    return int(number)


def as_uint(number: int) -> Uint:
    if not 0 <= number < 2**64:
        raise CelError("unsigned integer overflow")
    return Uint(number)


def to_key(value: Value) -> object:
    """Returns a map's key for the value. A bool is wrapped, since Python takes True for 1."""
    if type_of(value) not in (BOOL, STRING, *NUMBERS):
        raise CelError(f"a {type_of(value)} cannot be the key of a map")
    return (value,) if isinstance(value, bool) else value


def from_key(key: object) -> Value:
    return key[0] if isinstance(key, tuple) else key


def comparable(one: Value, other: Value) -> tuple[Value, Value]:
    """Returns two numbers as doubles if either is one, and else as they are."""
    return (float(one), float(other)) if float in (type(one), type(other)) else (one, other)


def equal(one: Value, other: Value) -> bool:
    if type_of(one) in NUMBERS and type_of(other) in NUMBERS:
        one, other = comparable(one, other)
    elif type(one) is not type(other):
        return False
    elif isinstance(one, list):
        return len(one) == len(other) and all(map(equal, one, other))
    elif isinstance(one, dict):
        return one.keys() == other.keys() and all(equal(value, other[key]) for key, value in one.items())
    return bool(one == other)
