"""Compiles and evaluates a policy's filter and score. Importing this loads the CEL library.

Each fact is declared as a variable with a dot in its name, so that a misspelt one does not compile. The
library bounds how deep an expression nests, and how many steps its loops take.
"""

import math
import re
from functools import cache
from typing import Any, Literal

import cel_expr_python.cel as cel
from pydantic.alias_generators import to_camel

from reberth_controller.multicluster.balance_policy.candidate import Candidate

_LABELS = cel.Type.Map(cel.Type.STRING, cel.Type.STRING)
_CLUSTER = {"name": cel.Type.STRING, "labels": _LABELS, "freeGpus": cel.Type.INT, "waitingJobs": cel.Type.INT}
VARIABLES = {
    "job.name": cel.Type.STRING,
    "job.namespace": cel.Type.STRING,
    "job.labels": _LABELS,
    "job.gpus": cel.Type.INT,
    "job.pods": cel.Type.INT,
    "job.priority": cel.Type.INT,
    "job.waited": cel.Type.DURATION,
    **{f"{role}.{fact}": kind for role in ("source", "cluster") for fact, kind in _CLUSTER.items()},
    "offer.cost": cel.Type.DYN,  # a double, or null
    "offer.speed": cel.Type.DYN,
    "offer.newNodes": cel.Type.INT,
}
_ENVIRONMENT = cel.NewEnv(variables=VARIABLES)
_RESULTS = {"filter": ("a bool", ("BOOL",)), "score": ("a number", ("INT", "UINT", "DOUBLE"))}
_NOISE = re.compile(r"^[A-Z_]+: (ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$")
_camel = cache(to_camel)


class Expression:
    """A compiled CEL expression. Its errors are ValueErrors that begin with the field's name."""

    def __init__(self, field: Literal["filter", "score"], text: str) -> None:
        self._field = field
        self._wanted, self._types = _RESULTS[field]
        try:
            self._program = _ENVIRONMENT.compile(text)
        except RuntimeError as error:
            raise ValueError(f"{field} does not compile: {_one_line(error)}") from error
        if (kind := self._program.return_type().name()) != "DYN":
            self._check(kind)

    def evaluate(self, candidate: Candidate) -> float:
        try:
            result = self._program.eval(data=_variables(candidate))
        except RuntimeError as error:
            raise ValueError(f"{self._field} fails: {_one_line(error)}") from error
        if result.type() == cel.Type.ERROR:
            raise ValueError(f"{self._field} fails: {_one_line(result.value())}")
        self._check(result.type().name())
        if math.isnan(number := float(result.value())):
            raise ValueError(f"{self._field} must give {self._wanted}, not NaN")
        return number

    def _check(self, kind: str) -> None:
        if kind not in self._types:
            raise ValueError(f"{self._field} must give {self._wanted}, not {kind.lower()}")


def _variables(candidate: Candidate) -> dict[str, Any]:
    return {
        f"{role}.{_camel(fact)}": value
        for role, facts in vars(candidate).items()
        for fact, value in vars(facts).items()
    }


def _one_line(error: object) -> str:
    return _NOISE.sub("", str(error).partition("\n")[0])[:300]
