"""Finds, without evaluating a selector, the attributes whose values it may read.

It follows the device and the maps that lead to attributes through fields, indexes and `cel.bind`. If one of
them goes anywhere else, such as into a loop or a comparison, any attribute may be read.
"""

from collections.abc import Mapping
from enum import Enum, auto

from reberth.cel.kubernetes.macros import is_bind
from reberth.cel.parser import Node


class _Holds(Enum):
    """What an expression gives, perhaps inside an optional."""

    DEVICE = auto()
    DOMAINS = auto()
    ATTRIBUTES = auto()
    OTHER = auto()


class _CannotTell(Exception):
    pass


_Names = Mapping[str, _Holds]


def attributes_read(tree: Node) -> frozenset[str] | None:
    """Returns the attributes' names without their domains, or None if they cannot be told."""
    finder = _Finder()
    try:
        finder.use(tree, {"device": _Holds.DEVICE, ".device": _Holds.DEVICE})
    except _CannotTell:
        return None
    return frozenset(finder.found)


class _Finder:
    def __init__(self) -> None:
        self.found: set[str] = set()

    def use(self, node: Node, names: _Names) -> None:
        """Visits an expression of which every part may be read."""
        if self._follow(node, names) is not _Holds.OTHER:
            raise _CannotTell

    def _follow(self, node: Node, names: _Names) -> _Holds:
        # A loop's variable may hide one of `names`. Overlooking that can only add to what is found.
        if is_bind(node):
            _, name, bound, body = node.children
            return self._follow(body, {**names, name.value: self._follow(bound, names)})
        match node.kind, node.value, node.children:
            case "name", name, _:
                return names.get(name, _Holds.OTHER)
            case "field", name, (owner,):
                return self._member(self._follow(owner, names), name)
            case "call", "[]" | "[?]", (owner, key):
                self.use(key, names)
                return self._member(self._follow(owner, names), key.value if key.kind == "constant" else None)
            case "call", "has", (field,):
                self._follow(field.children[0], names)
            case "call", "in", (key, owner):
                self.use(key, names)
                self._follow(owner, names)
            case "method", "hasValue", (owner,):
                self._follow(owner, names)
            case "method", "value" | "orValue" | "or", (owner, *others):
                for other in others:
                    self.use(other, names)
                return self._follow(owner, names)
            case _:
                for child in node.children:
                    self.use(child, names)
        return _Holds.OTHER

    def _member(self, owner: _Holds, name: object) -> _Holds:
        if owner is _Holds.OTHER:
            return _Holds.OTHER
        if owner is _Holds.DOMAINS:
            return _Holds.ATTRIBUTES
        if not isinstance(name, str):
            raise _CannotTell
        if owner is _Holds.ATTRIBUTES:
            self.found.add(name)
        return _Holds.DOMAINS if (owner, name) == (_Holds.DEVICE, "attributes") else _Holds.OTHER
