"""Checks the types of a CEL expression, and turns it into a function of its variables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Self

from reberth.cel import values as v
from reberth.cel.functions import STANDARD, look_up
from reberth.cel.overloads import no_overload
from reberth.cel.parser import Node, parse
from reberth.cel.programs import Program, Scope, condition, decide
from reberth.cel.values import CelError, Type, Value

_MOST_DEPTH = 100
_LONGEST_TYPE = 2000  # characters; each loop can double a type, as map(x, {x: x}) does
_LOOPS = {("all", 3), ("exists", 3), ("exists_one", 3), ("filter", 3), ("map", 3), ("map", 4)}


def compile_expression(text: str, variables: Mapping[str, Type]) -> Program:
    """Compiles an expression, or raises CelError. A variable's name may have dots in it."""
    return Compiler(variables, {}, 0).compile(parse(text))


class Compiler:
    """Compiles standard CEL. A dialect overrides the public methods and attributes."""

    functions = STANDARD
    type_names: Mapping[str, Type] = {kind.name: kind for kind in v.TYPES.values()}

    def __init__(self, variables: Mapping[str, Type], loop_variables: Mapping[str, Type], depth: int) -> None:
        self._variables, self._loop_variables, self._depth = variables, loop_variables, depth

    def compile(self, node: Node) -> Program:
        if self._depth > _MOST_DEPTH:
            raise CelError(f"Expression recursion limit exceeded: more than {_MOST_DEPTH} operators in a row")
        return type(self)(self._variables, self._loop_variables, self._depth + 1).translate(node)

    def with_names(self, names: Mapping[str, Type]) -> Self:
        return type(self)(self._variables, {**self._loop_variables, **names}, self._depth)

    def translate(self, node: Node) -> Program:
        """Compiles one node, and its children through `compile`."""
        if node.kind == "constant":
            return Program(v.type_of(node.value), lambda _: node.value)
        if node.kind in ("name", "field"):
            return self._reference(node)
        if node.kind == "call" and node.value == "has" and len(node.children) == 1:
            if node.children[0].kind != "field":
                raise CelError(f"{node.at}: has() takes a field, as in has(job.labels.team)")
            return self._reference(node.children[0], test=True)
        if node.kind == "method" and (node.value, len(node.children)) in _LOOPS:
            return self._loop(node)
        parts = [self.compile(child) for child in node.children]
        if node.kind == "list":
            return Program(v.list_of(_type_of_all(parts)), lambda scope: [part.run(scope) for part in parts])
        if node.kind == "map":
            kind = v.map_of(_type_of_all(parts[::2]), _type_of_all(parts[1::2]))
            return Program(kind, lambda scope: _map([part.run(scope) for part in parts]))
        return _choice(node, *parts) if node.value == "?:" else self.call(node, parts)

    def loop_variable(self, name: str) -> Callable[[Scope], Value]:
        return lambda scope: scope.loop_variables[name]

    def field(self, node: Node, owner: Program, *, test: bool) -> Program:
        """Compiles a field of a map. With `test`, it gives whether the map has it."""
        if owner.type.name not in ("map", "dyn"):
            raise CelError(f"{node.at}: a {owner.type} has no field {node.value}")

        def run(scope: Scope) -> Value:
            if not isinstance(entries := owner.run(scope), dict):
                raise CelError(f"a {v.type_of(entries)} has no field {node.value}")
            return node.value in entries if test else look_up(entries, node.value)

        return Program(v.BOOL if test else (v.DYN, *owner.type.parameters)[-1], run)

    def call(self, node: Node, parts: Sequence[Program]) -> Program:
        name = f".{node.value}" if node.kind == "method" else node.value
        if name in ("&&", "||"):
            tests = [condition(node, part) for part in parts]
            return Program(v.BOOL, lambda scope: decide(name == "||", (partial(t, scope) for t in tests)))
        if name not in self.functions:
            raise CelError(f"{node.at}: undeclared reference to '{node.value}'")
        types = tuple(part.type for part in parts)
        if (gives := self.functions.result_type(name, types)) is None:
            raise CelError(f"{node.at}: {no_overload(name, types)}")
        return Program(gives, self.invocation(name, parts))

    def invocation(self, name: str, parts: Sequence[Program]) -> Callable[[Scope], Value]:
        def run(scope: Scope) -> Value:
            arguments = [part.run(scope) for part in parts]
            return self.functions.choose(name, tuple(map(v.type_of, arguments))).apply(*arguments)

        return run

    def iteration_cost(self, loop: Node) -> int:
        return 1

    def _reference(self, node: Node, *, test: bool = False) -> Program:
        """Compiles a variable or a field. With `test`, a field gives whether it is there."""
        path = _dotted(node)
        if path in self._loop_variables and node.kind == "name":
            return Program(self._loop_variables[node.value], self.loop_variable(node.value))
        if path and path.partition(".")[0] not in self._loop_variables:
            name = path.lstrip(".")
            if name in self._variables:
                return Program(self._variables[name], lambda scope: scope.variables[name])
            if name in self.type_names:
                return Program(v.TYPE, lambda _: self.type_names[name])
            if not any(name.startswith(f"{known}.") for known in self._variables):
                raise CelError(f"{node.at}: undeclared reference to '{name}'")
        return self.field(node, self.compile(node.children[0]), test=test)

    def _loop(self, node: Node) -> Program:
        """Compiles `all`, `exists`, `exists_one`, `filter` or `map`."""
        source, variable = self.compile(node.children[0]), node.children[1]
        if variable.kind != "name" or source.type.name not in ("list", "map", "dyn"):
            raise CelError(f"{node.at}: {node.value}() takes a list or a map, and a name for each member")
        member = (*source.type.parameters, v.DYN)[0]
        if len(str(member)) > _LONGEST_TYPE:
            raise CelError(f"{node.at}: {node.value}() runs over values that nest too deep")
        inner, cost = self.with_names({variable.value: member}), self.iteration_cost(node)
        bodies = [inner.compile(child) for child in node.children[2:]]
        result = bodies.pop() if node.value == "map" else inner.compile(variable)
        test = condition(node, bodies[0]) if bodies else lambda _: True

        def scopes(scope: Scope) -> Iterator[Scope]:
            if not isinstance(members := source.run(scope), list | dict):
                raise CelError(f"{node.value}() takes a list or a map, not a {v.type_of(members)}")
            for value in members if isinstance(members, list) else map(v.from_key, members):
                scope.meter.spend(cost)
                yield scope.with_names({variable.value: value})

        if node.value in ("all", "exists", "exists_one"):
            return quantifier(node.value, scopes, test)
        return Program(
            v.list_of(result.type), lambda scope: [result.run(s) for s in scopes(scope) if test(s)]
        )


def quantifier(
    name: str, scopes: Callable[[Scope], Iterator[Scope]], test: Callable[[Scope], bool]
) -> Program:
    """Returns `all`, `exists` or else `exists_one`, over the scopes of a loop's iterations."""
    if name in ("all", "exists"):
        decisive = name == "exists"
        return Program(v.BOOL, lambda scope: decide(decisive, (partial(test, s) for s in scopes(scope))))
    return Program(v.BOOL, lambda scope: sum(map(test, scopes(scope))) == 1)


def _dotted(node: Node) -> str | None:
    """Returns `a.b.c` for fields of a plain name, and else None."""
    fields: list[str] = []
    while node.kind == "field":
        fields.append(node.value)
        node = node.children[0]
    return ".".join([node.value, *reversed(fields)]) if node.kind == "name" else None


def _choice(node: Node, chooser: Program, one: Program, other: Program) -> Program:
    test = condition(node, chooser)
    if (gives := v.common_type(one.type, other.type)) is None:
        raise CelError(f"{node.at}: ?: gives {one.type} on one side, and {other.type} on the other")
    return Program(gives, lambda scope: (one if test(scope) else other).run(scope))


def _type_of_all(parts: Sequence[Program]) -> Type:
    return reduce(lambda a, b: v.common_type(a, b) or v.DYN, [part.type for part in parts] or [v.DYN])


def _map(keys_and_values: Sequence[Value]) -> dict[object, Value]:
    keys = keys_and_values[::2]
    entries = dict(zip(map(v.to_key, keys), keys_and_values[1::2], strict=True))
    if len(entries) < len(keys) or float in map(type, keys):
        raise CelError("the keys of a map must differ, and none may be a double")
    return entries
