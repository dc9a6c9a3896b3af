"""The values that only a selector has, and equality as cel-go defines it."""

from dataclasses import dataclass
from typing import ClassVar

from reberth.cel import values as v
from reberth.cel.values import CelError, Type, Value

DEVICE, QUANTITY, SEMVER = map(Type, ("kubernetes.DRADevice", "kubernetes.Quantity", "kubernetes.Semver"))
OPTIONAL = Type("optional_type")

DEVICE_FIELDS = {
    "driver": v.STRING,
    "attributes": v.map_of(v.STRING, v.map_of(v.STRING, v.DYN)),
    "capacity": v.map_of(v.STRING, v.map_of(v.STRING, QUANTITY)),
    "allowMultipleAllocations": v.BOOL,
}


def optional_of(kind: Type) -> Type:
    return Type(OPTIONAL.name, (kind,))


class Domains(dict[object, Value]):
    """A device's attributes or capacities by domain. Looking up any other domain gives an empty map."""

    cel_type = v.TYPES[dict]


@dataclass(frozen=True)
class Option:
    """CEL's optional: one value, or none."""

    cel_type: ClassVar[Type] = OPTIONAL
    present: bool
    value: Value = None


NONE = Option(False)


@dataclass(frozen=True)
class Failed:
    """Stands for a value that could not be had. It is an error only once it is read."""

    reason: str

    @property
    def cel_type(self) -> Type:
        raise CelError(self.reason)


def read(value: Value) -> Value:
    if type(value) is Failed:
        raise CelError(value.reason)
    return value


def equal(one: Value, other: Value) -> bool | None:
    """Returns whether two values are equal, or None if a quantity or a version is asked about another type.

    Only `==` makes an error of None. `!=` and `in` take it for unequal, and a list or a map for equal.
    """
    kind, other_kind = v.type_of(one), v.type_of(other)
    if kind != other_kind:
        return None if kind in (QUANTITY, SEMVER) and other is not None else v.equal(one, other)
    if kind in (QUANTITY, SEMVER):
        return bool(one.rank == other.rank)
    if isinstance(one, Option):
        return (
            equal(one.value, other.value) if one.present and other.present else one.present == other.present
        )
    if isinstance(one, list):
        return len(one) == len(other) and False not in map(equal, one, other)
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(equal(one[key], other[key]) is not False for key in one)
    return bool(one == other)
