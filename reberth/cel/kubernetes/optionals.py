"""Optional values, and the fields and indexes that give them."""

from collections.abc import Sequence

from reberth.cel import values as v
from reberth.cel.functions import element
from reberth.cel.kubernetes.values import NONE, OPTIONAL, Domains, Option, optional_of, read
from reberth.cel.overloads import A, Overloads
from reberth.cel.parser import Node
from reberth.cel.programs import Program, Scope
from reberth.cel.values import CelError, Type, Value

_YEAR_ONE = v.Timestamp(-62_135_596_800 * v.SECOND)


def select(owner: Value, key: Value) -> Value:
    """Returns `owner[key]`. Of an optional owner, that is optional too."""
    if isinstance(owner, Option):
        return select_optional(owner, key)
    if isinstance(owner, list) and v.type_of(key) in v.NUMBERS:
        return read(element(owner, key))
    if not isinstance(owner, dict):
        raise CelError(f"a {v.type_of(owner)} has no member {_shown(key)}")
    if (stored := key if type(key) is str else v.to_key(key)) in owner:
        return read(owner[stored])
    if isinstance(owner, Domains):
        return {}
    raise CelError(f"no such key: {_shown(key)}")


def select_optional(owner: Value, key: Value) -> Option:
    """Returns `owner[?key]`."""
    if not has(owner, key):
        return NONE
    return Option(True, select(owner.value if isinstance(owner, Option) else owner, key))


def has(owner: Value, key: Value) -> bool:
    if isinstance(owner, Option):
        owner = owner.value
    if isinstance(owner, list):
        if v.type_of(key) not in v.NUMBERS or key % 1:
            raise CelError(f"a list has no member {_shown(key)}")
        return bool(0 <= key < len(owner))
    return isinstance(owner, dict) and (v.to_key(key) in owner or isinstance(owner, Domains))


def as_option(value: Value) -> Option:
    if not isinstance(value, Option):
        raise CelError(f"expected an optional, not a {v.type_of(value)}")
    return value


def held_type(node: Node, kind: Type) -> Type:
    """Returns the type inside an optional that `node` takes."""
    if kind.name not in (OPTIONAL.name, "dyn"):
        raise CelError(f"{node.at}: {node.value} takes an optional, not {kind}")
    return (*kind.parameters, v.DYN)[0]


def alternative(node: Node, first: Program, second: Program) -> Program:
    """Compiles `or` or `orValue`, which evaluate their argument only if they need it."""
    held, unwrap = held_type(node, first.type), node.value == "orValue"
    if (gives := v.common_type(held if unwrap else optional_of(held), second.type)) is None:
        raise CelError(f"{node.at}: {node.value}() cannot put a {second.type} in place of a {first.type}")

    def run(scope: Scope) -> Value:
        if not isinstance(option := first.run(scope), Option):
            return option
        if not option.present:
            return second.run(scope)
        return option.value if unwrap else option

    return Program(gives, run)


def _shown(key: Value) -> str:
    return (
        repr(key[:64])
        if isinstance(key, str)
        else str(key if isinstance(key, int | float) else v.type_of(key))
    )


def _value(option: Option) -> Value:
    if not option.present:
        raise CelError("optional.none() has no value")
    return option.value


def _unless_zero(value: Value) -> Option:
    return Option(True, value) if value and value not in (v.Duration(0), _YEAR_ONE) else NONE


def _present(options: Sequence[Value]) -> list[Value]:
    return [option.value for option in map(as_option, options) if option.present]


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("optional.of", (A,), optional_of(A), lambda value: Option(True, value))
_define("optional.ofNonZeroValue", (A,), optional_of(A), _unless_zero)
_define("optional.none", (), optional_of(v.DYN), lambda: NONE)
_define("optional.unwrap .unwrapOpt", (v.list_of(optional_of(A)),), v.list_of(A), _present)
_define(".hasValue", (optional_of(A),), v.BOOL, lambda option: option.present)
_define(".value", (optional_of(A),), A, _value)
_define(".first", (v.list_of(A),), optional_of(A), lambda items: select_optional(items, 0))
_define(".last", (v.list_of(A),), optional_of(A), lambda items: select_optional(items, len(items) - 1))
