"""Compiles and evaluates a policy's filter and score.

Each fact is declared as a variable with a dot in its name, so that a misspelt one does not compile.
"""

import math
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Literal

from pydantic.alias_generators import to_camel

from reberth.cel import values as cel
from reberth.cel.compiler import compile_expression
from reberth_controller.multicluster.balance_policy.candidate import Candidate

_LABELS = cel.map_of(cel.STRING, cel.STRING)
_CLUSTER = {"name": cel.STRING, "labels": _LABELS, "freeGpus": cel.INT, "waitingJobs": cel.INT}
VARIABLES = {
    "job.name": cel.STRING,
    "job.namespace": cel.STRING,
    "job.labels": _LABELS,
    "job.gpus": cel.INT,
    "job.pods": cel.INT,
    "job.priority": cel.INT,
    "job.waited": cel.DURATION,
    **{f"{role}.{fact}": kind for role in ("source", "cluster") for fact, kind in _CLUSTER.items()},
    "offer.cost": cel.DYN,  # a double, or null
    "offer.speed": cel.DYN,
    "offer.newNodes": cel.INT,
}
_RESULTS = {"filter": ("a bool", (cel.BOOL,)), "score": ("a number", cel.NUMBERS)}
_camel = cache(to_camel)


class Expression:
    """A compiled CEL expression. Its errors are ValueErrors that begin with the field's name."""

    def __init__(self, field: Literal["filter", "score"], text: str) -> None:
        self._field = field
        self._wanted, self._types = _RESULTS[field]
        try:
            self._program = compile_expression(text, VARIABLES)
        except cel.CelError as error:
            raise ValueError(f"{field} does not compile: {_one_line(error)}") from error
        if self._program.type != cel.DYN:
            self._check(self._program.type)

    def evaluate(self, candidate: Candidate) -> float:
        try:
            result = self._program.evaluate(_variables(candidate))
        except cel.CelError as error:
            raise ValueError(f"{self._field} fails: {_one_line(error)}") from error
        self._check(cel.type_of(result))
        if math.isnan(number := float(result)):
            raise ValueError(f"{self._field} must give {self._wanted}, not NaN")
        return number

    def _check(self, kind: cel.Type) -> None:
        if kind not in self._types:
            raise ValueError(f"{self._field} must give {self._wanted}, not {kind}")


def _variables(candidate: Candidate) -> dict[str, cel.Value]:
    return {
        f"{role}.{_camel(fact)}": _value(value)
        for role, facts in vars(candidate).items()
        for fact, value in vars(facts).items()
    }


def _value(fact: object) -> cel.Value:
    if isinstance(fact, timedelta):
        return cel.Duration(fact // timedelta(microseconds=1) * 1000)
    return dict(fact) if isinstance(fact, Mapping) else fact


def _one_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
