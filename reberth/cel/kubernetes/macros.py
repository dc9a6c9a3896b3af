"""The macros that name a value: `cel.bind`, `optMap`, `sortBy` and the loops with two variables."""

from collections.abc import Callable, Iterable, Iterator

from reberth.cel import values as v
from reberth.cel.compiler import Compiler, quantifier
from reberth.cel.kubernetes.lists import sorted_by
from reberth.cel.kubernetes.optionals import as_option, held_type
from reberth.cel.kubernetes.values import NONE, Failed, Option, optional_of
from reberth.cel.parser import Node
from reberth.cel.programs import Program, Scope, condition
from reberth.cel.values import Aborted, CelError, Value

Macro = Callable[[Compiler, Node], Program]


def is_bind(node: Node) -> bool:
    if (node.kind, node.value, len(node.children)) != ("method", "bind", 4):
        return False
    return (node.children[0].kind, node.children[0].value) == ("name", "cel")


def find_macro(node: Node) -> Macro | None:
    if node.kind != "method":
        return None
    return _bind if is_bind(node) else _MACROS.get((node.value, len(node.children) - 1))


def _name(macro: Node, position: int) -> str:
    if (variable := macro.children[position]).kind != "name":
        raise CelError(f"{variable.at}: {macro.value}() takes a plain name here")
    return str(variable.value)


def _bind(compiler: Compiler, node: Node) -> Program:
    name, bound = _name(node, 1), compiler.compile(node.children[2])
    body = compiler.with_names({name: bound.type}).compile(node.children[3])

    def run(scope: Scope) -> Value:
        try:
            value = bound.run(scope)
        except Aborted:
            raise
        except CelError as error:  # cel-go evaluates it only when the name is used
            value = Failed(str(error))
        return body.run(scope.with_names({name: value}))

    return Program(body.type, run)


def _map_optional(compiler: Compiler, node: Node) -> Program:
    name, source, flat = _name(node, 1), compiler.compile(node.children[0]), node.value == "optFlatMap"
    body = compiler.with_names({name: held_type(node, source.type)}).compile(node.children[2])

    def run(scope: Scope) -> Value:
        if not (option := as_option(source.run(scope))).present:
            return NONE
        value = body.run(scope.with_names({name: option.value}))
        return value if flat else Option(True, value)

    return Program(optional_of(held_type(node, body.type) if flat else body.type), run)


def _sort_by(compiler: Compiler, node: Node) -> Program:
    name, source, cost = _name(node, 1), compiler.compile(node.children[0]), compiler.iteration_cost(node)
    if source.type.name not in ("list", "dyn"):
        raise CelError(f"{node.at}: sortBy() takes a list, not {source.type}")
    key = compiler.with_names({name: (*source.type.parameters, v.DYN)[0]}).compile(node.children[2])

    def run(scope: Scope) -> Value:
        if not isinstance(items := source.run(scope), list):
            raise CelError(f"sortBy() takes a list, not a {v.type_of(items)}")
        scope.meter.spend(cost * len(items))
        return sorted_by(scope.meter, items, [key.run(scope.with_names({name: item})) for item in items])

    return Program(source.type, run)


def _loop_over_pairs(compiler: Compiler, node: Node) -> Program:
    """Compiles a loop over a list's indexes and members, or a map's keys and values."""
    source, first, second = compiler.compile(node.children[0]), _name(node, 1), _name(node, 2)
    if first == second or source.type.name not in ("list", "map", "dyn"):
        raise CelError(f"{node.at}: {node.value}() takes a list or a map, and two different names")
    key_type, value_type = (v.INT, *(source.type.parameters or (v.DYN, v.DYN)))[-2:]
    inner, cost = compiler.with_names({first: key_type, second: value_type}), compiler.iteration_cost(node)
    *filters, body = (inner.compile(child) for child in node.children[3:])
    keep = condition(node, filters[0]) if filters else lambda _: True

    def scopes(scope: Scope) -> Iterator[Scope]:
        if not isinstance(members := source.run(scope), list | dict):
            raise CelError(f"{node.value}() takes a list or a map, not a {v.type_of(members)}")
        for key, value in enumerate(members) if isinstance(members, list) else members.items():
            scope.meter.spend(cost)
            if keep(iteration := scope.with_names({first: v.from_key(key), second: value})):
                yield iteration

    if node.value == "transformList":
        return Program(v.list_of(body.type), lambda scope: [body.run(each) for each in scopes(scope)])
    if node.value == "transformMap":
        return Program(
            v.map_of(key_type, body.type),
            lambda scope: {v.to_key(each.loop_variables[first]): body.run(each) for each in scopes(scope)},
        )
    if node.value == "transformMapEntry":
        if body.type.name not in ("map", "dyn"):
            raise CelError(f"{node.at}: transformMapEntry() takes a map for each member, not {body.type}")
        return Program(body.type, lambda scope: _merged(scope, map(body.run, scopes(scope))))
    return quantifier(node.value, scopes, condition(node, body))


def _merged(scope: Scope, maps: Iterable[Value]) -> dict[object, Value]:
    merged: dict[object, Value] = {}
    for entries in maps:
        if not isinstance(entries, dict) or any(key in merged for key in entries):
            raise CelError("transformMapEntry() takes maps whose keys all differ")
        scope.meter.spend(len(entries))
        merged |= entries
    return merged


_MACROS: dict[tuple[str, int], Macro] = {
    ("optMap", 2): _map_optional,
    ("optFlatMap", 2): _map_optional,
    ("sortBy", 2): _sort_by,
    **{(name, 3): _loop_over_pairs for name in ("all", "exists", "existsOne", "exists_one")},
    **{(f"transform{into}", n): _loop_over_pairs for into in ("List", "Map", "MapEntry") for n in (3, 4)},
}
"""By name and number of arguments."""
