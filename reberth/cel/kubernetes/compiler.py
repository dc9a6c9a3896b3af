"""Compiles a device selector: standard CEL with Kubernetes' syntax and functions, all work metered."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from reberth.cel import values as v
from reberth.cel.compiler import Compiler
from reberth.cel.functions import STANDARD
from reberth.cel.kubernetes import (
    conversions,
    lists,
    operators,
    optionals,
    quantities,
    regex_search,
    semvers,
    strings,
)
from reberth.cel.kubernetes.cost import CHARACTERS_PER_UNIT, spend_on, tree_size
from reberth.cel.kubernetes.macros import find_macro
from reberth.cel.kubernetes.values import DEVICE, DEVICE_FIELDS, OPTIONAL, optional_of, read
from reberth.cel.overloads import Overloads, no_overload
from reberth.cel.parser import Node
from reberth.cel.programs import Program, Scope
from reberth.cel.values import CelError, Type, Value

_LIBRARIES = (operators, conversions, optionals, quantities, regex_search, semvers, strings, lists)
_NAMESPACES = ("optional", "sets", "lists", "strings", "ip", "format")
_CONSTANT_TIME = {"size", ".size", "dyn", "type", "optional.of", ".hasValue", ".value", ".first", ".last"}
_ZONE_COST = 100  # of looking for a time zone's file
_LARGEST_TYPE = 12  # names in it; each cel.bind can double a type


class SelectorCompiler(Compiler):
    functions = Overloads(STANDARD, *(library.FUNCTIONS for library in _LIBRARIES))
    type_names: Mapping[str, Type] = {**Compiler.type_names, OPTIONAL.name: OPTIONAL}

    def translate(self, node: Node) -> Program:
        if macro := find_macro(node):
            program = macro(self, node)
        elif node.kind in ("list", "map"):
            program = self._literal(node)
        else:
            program = super().translate(self._qualified(node))
        return program if _names_in(program.type) <= _LARGEST_TYPE else Program(v.DYN, program.run)

    def loop_variable(self, name: str) -> Callable[[Scope], Value]:
        return lambda scope: read(scope.loop_variables[name])

    def field(self, node: Node, owner: Program, *, test: bool) -> Program:
        gives, name = _member_type(node, owner.type, v.STRING, node.value), node.value
        if test:
            return Program(v.BOOL, lambda scope: optionals.has(owner.run(scope), name))
        gives = optional_of(gives) if owner.type.name == OPTIONAL.name else gives
        return Program(gives, lambda scope: optionals.select(owner.run(scope), name))

    def call(self, node: Node, parts: Sequence[Program]) -> Program:
        if node.value in ("[]", "[?]"):
            return _index(node, *parts)
        if node.kind == "method" and node.value in ("or", "orValue") and len(parts) == 2:
            return optionals.alternative(node, *parts)
        program = super().call(node, parts)
        if node.value == "in" and (constants := _constants(node.children[1])):
            return Program(v.BOOL, lambda scope: operators.among_constants(parts[0].run(scope), constants))
        if node.value == "sum" and program.type in lists.ZEROS:  # an empty list does not know its type
            return Program(program.type, lambda scope: program.run(scope) or lists.ZEROS[program.type])
        return program

    def invocation(self, name: str, parts: Sequence[Program]) -> Callable[[Scope], Value]:
        choose, runs, free = self.functions.choose, [part.run for part in parts], name in _CONSTANT_TIME

        names_zone = name.startswith(".get") and len(parts) == 2

        def run(scope: Scope) -> Value:
            arguments = [part(scope) for part in runs]
            if names_zone:
                scope.meter.spend(_ZONE_COST)
            overload = choose(name, tuple(map(v.type_of, arguments)))
            if not free:
                spend_on(
                    scope.meter,
                    arguments[:1] if name == "in" and isinstance(arguments[1], dict) else arguments,
                )
            return overload.apply(scope.meter, *arguments) if overload.metered else overload.apply(*arguments)

        return run

    def iteration_cost(self, loop: Node) -> int:
        return 1 + sum(map(tree_size, loop.children[1:]))

    def _qualified(self, node: Node) -> Node:
        """Returns a method of a namespace, such as `sets.contains(a, b)`, as the call that it is."""
        if node.kind != "method" or (space := node.children[0]).kind != "name":
            return node
        name = f"{space.value}.{node.value}"
        unknown = space.value in _NAMESPACES and space.value not in self._loop_variables
        return Node("call", node.at, name, node.children[1:]) if unknown or name in self.functions else node

    def _literal(self, node: Node) -> Program:
        """Compiles a list or a map, whose members must be of one type and may be optional."""
        if node.kind == "list":
            kind, members = self._members(node, node.children)
            return Program(v.list_of(kind), lambda scope: [x for run in members for x in run(scope)])
        key_type, keys = self._members(node, node.children[::2])
        kind, members = self._members(node, node.children[1::2])

        def entries(scope: Scope) -> Iterator[tuple[object, Value]]:
            for key, member in zip(keys, members, strict=True):
                spend_on(scope.meter, found := key(scope))
                yield from ((v.to_key(found[0]), value) for value in member(scope))

        return Program(v.map_of(key_type, kind), lambda scope: dict(entries(scope)))

    def _members(
        self, literal: Node, nodes: Sequence[Node]
    ) -> tuple[Type, list[Callable[[Scope], list[Value]]]]:
        """Returns the members' type, and for each a function that gives its value, or none."""
        common, members = None, []
        for node in nodes:
            optional = (node.kind, node.value) == ("call", "?")
            program = self.compile(node.children[0] if optional else node)
            kind = optionals.held_type(node, program.type) if optional else program.type
            if (merged := v.common_type(common or kind, kind)) is None:
                raise CelError(f"{node.at}: a {literal.kind} cannot hold both {common} and {kind}")
            common = merged
            members.append(_member(program, optional))
        return common or v.DYN, members


def _constants(node: Node) -> list[Value]:
    """Returns the members of a list of literals, and nothing for any other expression."""
    literal = node.kind == "list" and all(child.kind == "constant" for child in node.children)
    return [child.value for child in node.children] if literal else []


def _member(program: Program, optional: bool) -> Callable[[Scope], list[Value]]:
    if not optional:
        return lambda scope: [program.run(scope)]
    return lambda scope: [held.value] if (held := optionals.as_option(program.run(scope))).present else []


def _index(node: Node, owner: Program, key: Program) -> Program:
    optional = node.value == "[?]"
    gives = _member_type(node, owner.type, key.type, node.children[1].value if optional else None)
    select = optionals.select_optional if optional else optionals.select

    def run(scope: Scope) -> Value:
        container, index = owner.run(scope), key.run(scope)
        if isinstance(index, str):
            scope.meter.spend(len(index) // CHARACTERS_PER_UNIT)
        return select(container, index)

    return Program(optional_of(gives) if optional or owner.type.name == OPTIONAL.name else gives, run)


def _member_type(node: Node, owner: Type, key: Type, field: Value) -> Type:
    """Returns the type of a field or an element, whether or not its owner is optional."""
    if owner.name == OPTIONAL.name:
        owner = owner.parameters[0]
    if owner == DEVICE:
        if field not in DEVICE_FIELDS:
            raise CelError(f"{node.at}: a device has only the fields {', '.join(DEVICE_FIELDS)}")
        return DEVICE_FIELDS[field]
    if (gives := STANDARD.result_type("[]", (owner, key))) is None:
        raise CelError(f"{node.at}: {no_overload('[]', (owner, key))}")
    return gives


def _names_in(kind: Type) -> int:
    return 1 + sum(map(_names_in, kind.parameters))
