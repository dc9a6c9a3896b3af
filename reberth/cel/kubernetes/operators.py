"""The standard operators and conversions that behave otherwise in Kubernetes."""

from reberth.cel import values as v
from reberth.cel.functions import STANDARD
from reberth.cel.kubernetes.values import equal
from reberth.cel.overloads import A, Overloads, no_overload
from reberth.cel.values import CelError, Value


def _equals(one: Value, other: Value) -> bool:
    if (verdict := equal(one, other)) is None:
        raise CelError(no_overload("==", (v.type_of(one), v.type_of(other))))
    return verdict


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("==", (A, A), v.BOOL, _equals)
_define("!=", (A, A), v.BOOL, lambda one, other: not equal(one, other))
_define("in", (A, v.list_of(A)), v.BOOL, lambda item, among: any(equal(item, other) for other in among))
for _name in "<", "<=", ">", ">=":
    for _pair in ((one, other) for one in v.NUMBERS for other in v.NUMBERS if one != other):
        _define(_name, _pair, v.BOOL, STANDARD.choose(_name, _pair).apply)
