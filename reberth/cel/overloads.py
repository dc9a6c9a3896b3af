"""Chooses among a function's overloads: by the types of expressions when compiling, and of values later."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from reberth.cel.values import DYN, CelError, Type, Value, common_type

A, B = PARAMETERS = Type("A"), Type("B")
"""Each stands for one type, whichever, throughout an overload."""


class Overload(NamedTuple):
    takes: tuple[Type, ...]
    gives: Type
    apply: Callable[..., Value]
    declared: bool
    """If false, the checker does not know it, and only a `dyn` can reach it."""
    metered: bool
    """If true, `apply` takes the evaluation's Meter first, and spends what its work costs."""


class Overloads:
    """Functions by name. A method's name starts with a dot, and it takes its receiver first."""

    def __init__(self, *bases: "Overloads") -> None:
        """Starts with the bases' functions. A later one replaces an earlier that takes the same types."""
        self._by_name: dict[str, dict[tuple[Type, ...], Overload]] = {}
        for base in bases:
            for name, overloads in base._by_name.items():
                self._by_name.setdefault(name, {}).update(overloads)
        self.result_type = lru_cache(maxsize=1024)(self._result_type)
        self.choose = lru_cache(maxsize=1024)(self._choose)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def define(
        self,
        names: str,
        takes: tuple[Type, ...],
        gives: Type,
        apply: Callable[..., Value],
        *,
        declared: bool = True,
        metered: bool = False,
    ) -> None:
        for name in names.split():
            self._by_name.setdefault(name, {})[takes] = Overload(takes, gives, apply, declared, metered)

    def _result_type(self, name: str, arguments: tuple[Type, ...]) -> Type | None:
        """Returns what the function gives for these types: `dyn` if that is open, None if it takes others."""
        results = set()
        for overload in self._by_name[name].values():
            bound: dict[Type, Type] = {}
            fits = overload.declared and len(overload.takes) == len(arguments)
            if fits and all(_bind(*pair, bound) for pair in zip(overload.takes, arguments, strict=True)):
                results.add(_substituted(overload.gives, bound))
        return DYN if len(results) > 1 else next(iter(results), None)

    def _choose(self, name: str, arguments: tuple[Type, ...]) -> Overload:
        """Returns the overload for values of these types, or raises CelError."""
        for overload in self._by_name[name].values():
            pairs = zip(overload.takes, arguments, strict=False)
            if len(overload.takes) == len(arguments) and all(
                a in PARAMETERS or a.name == b.name for a, b in pairs
            ):
                return overload
        raise CelError(no_overload(name, arguments))


def no_overload(name: str, arguments: Sequence[Type]) -> str:
    return (
        f"found no matching overload for '{name.lstrip('.')}' applied to ({', '.join(map(str, arguments))})"
    )


def _bind(wanted: Type, given: Type, bound: dict[Type, Type]) -> bool:
    if wanted in PARAMETERS:
        common = common_type(bound.get(wanted, given), given)
        bound[wanted] = common or DYN
        return common is not None
    if given == DYN:
        return all(_bind(parameter, DYN, bound) for parameter in wanted.parameters)
    if not wanted.parameters:
        return common_type(wanted, given) is not None
    pairs = zip(wanted.parameters, given.parameters, strict=False)
    return wanted.name == given.name and all(_bind(*pair, bound) for pair in pairs)


def _substituted(kind: Type, bound: dict[Type, Type]) -> Type:
    return bound.get(kind) or Type(kind.name, tuple(_substituted(inner, bound) for inner in kind.parameters))
