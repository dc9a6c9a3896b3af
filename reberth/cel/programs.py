"""What the compiler builds: typed functions of a scope, and the meter that bounds their work."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from reberth.cel import values as v
from reberth.cel.parser import Node
from reberth.cel.values import Aborted, CelError, TooCostly, Type, Value

MOST_ITERATIONS = 10_000
"""Of all loops together, in one evaluation of standard CEL."""


class Meter:
    """Counts the work of one evaluation, and raises TooCostly with `complaint` once it passes `limit`."""

    __slots__ = ("_complaint", "_limit", "spent")

    def __init__(self, limit: int, complaint: str) -> None:
        self.spent, self._limit, self._complaint = 0, limit, complaint

    def spend(self, units: int) -> None:
        self.spent += units
        if self.spent > self._limit:
            raise TooCostly(self._complaint)


class Scope(NamedTuple):
    variables: Mapping[str, Value]
    loop_variables: Mapping[str, Value]
    meter: Meter

    def with_names(self, names: Mapping[str, Value]) -> "Scope":
        return Scope(self.variables, {**self.loop_variables, **names}, self.meter)


class Program(NamedTuple):
    type: Type
    run: Callable[[Scope], Value]

    def evaluate(self, variables: Mapping[str, Value]) -> Value:
        """Returns the expression's value, or raises CelError."""
        meter = Meter(MOST_ITERATIONS, f"iteration budget exceeded: loops may take {MOST_ITERATIONS} steps")
        return self.run(Scope(variables, {}, meter))


def condition(node: Node, program: Program) -> Callable[[Scope], bool]:
    """Returns the program as an operand of `node` that must give a bool."""
    if program.type not in (v.BOOL, v.DYN):
        raise CelError(f"{node.at}: {node.value} takes a bool, not {program.type}")

    def test(scope: Scope) -> bool:
        if not isinstance(value := program.run(scope), bool):
            raise CelError(f"{node.value} takes a bool, not {v.type_of(value)}")
        return value

    return test


def decide(decisive: bool, tests: Iterable[Callable[[], bool]]) -> bool:
    """Returns `decisive` if any test gives that, even if another fails. Otherwise a failure counts."""
    failure = None
    for test in tests:
        try:
            if test() == decisive:
                return decisive
        except Aborted:
            raise
        except CelError as error:
            failure = failure or error
    if failure:
        raise failure
    return not decisive
