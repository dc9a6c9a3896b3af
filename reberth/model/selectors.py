"""Label and node selectors, with the matching rules of Kubernetes."""

import re
from collections.abc import Mapping

from msgspec import Struct

Labels = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?[0-9]+")


class Requirement(Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0])):
                    return False
                have, bound = int(value), int(self.values[0])
                return have > bound if self.operator == "Gt" else have < bound
        return False


class Selector(Struct, frozen=True):
    """A label selector. All requirements must hold, so the empty selector matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, labels: Labels) -> "Selector":
        return cls(tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items())))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - a hot path, and twice as fast as all()
            if not requirement.matches(labels):
                return False
        return True

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(self.requirements + other.requirements)


class NodeTerm(Struct, frozen=True, rename="camel"):
    """One alternative of a node affinity. Unlike a selector, an empty term matches nothing."""

    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, name: str, labels: Labels) -> bool:
        return (
            bool(self.match_expressions or self.match_fields)
            and all(requirement.matches(labels) for requirement in self.match_expressions)
            and all(requirement.matches({"metadata.name": name}) for requirement in self.match_fields)
        )
