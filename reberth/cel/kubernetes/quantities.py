"""Kubernetes' quantity library.

`isInteger` and `asApproximateFloat` show how Go stores a quantity: 1000m is no integer, nor is 1.5Gi. So a
Quantity here keeps the same digits and exponent, and knows whether Go would hold it in 64 bits.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

from reberth.cel import values as v
from reberth.cel.kubernetes.values import QUANTITY
from reberth.cel.overloads import Overloads
from reberth.cel.values import CelError, TooCostly, Type

_FORM = re.compile(r"([-+]?)0*+([0-9]*+)(?:\.([0-9]*+))?(?:([KMGTPE])i|([numkMGTPE]?)|[eE]([-+]?[0-9]++))")
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_NANO = -9
_MOST_DIGITS = 400  # in the text, and as its exponent; a double ends at 308
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Quantity:
    cel_type: ClassVar[Type] = QUANTITY
    digits: int
    exponent: int = 0
    wide: bool = False
    """Whether Go holds it as a decimal of any size."""

    @property
    def rank(self) -> int:
        return self.digits_at(_NANO)

    def digits_at(self, exponent: int) -> int:
        """Returns the digits that go with an exponent no larger than its own."""
        return int(self.digits * 10 ** (self.exponent - exponent))


@lru_cache(maxsize=1024)
def parse_quantity(text: str) -> Quantity:
    if not text or (found := _FORM.fullmatch(text)) is None:
        raise CelError(f"{text[:40]!r} is not a quantity such as '40Gi'")
    if len(text) > _MOST_DIGITS or abs(int(found[6] or 0)) > _MOST_DIGITS:
        raise TooCostly(f"the quantity {text[:40]!r} has more than {_MOST_DIGITS} digits")
    sign, whole, fraction = -1 if found[1] == "-" else 1, found[2] or "0", found[3] or ""
    bits = 10 * ("KMGTPE".index(found[4]) + 1) if found[4] else 0
    digits = int(whole + fraction) << bits
    exponent = int(found[6] or _POWERS_OF_TEN[found[5] or ""]) - len(fraction)
    short = not fraction and len(whole) + bits * 3 // 10 <= 14 if bits else len(whole + fraction) <= 18
    if short and exponent >= _NANO and digits <= _LARGEST:
        return Quantity(sign * digits, exponent)
    if not re.match(r"[-+]?\.?[0-9]", text):
        raise CelError(f"the quantity {text[:40]!r} has no digits")
    nanos = -(-digits * 10 ** max(exponent - _NANO, 0) // 10 ** max(_NANO - exponent, 0))
    if bits and nanos > _LARGEST * 10**-_NANO:
        return Quantity(sign * _LARGEST, wide=True)
    return Quantity(sign * nanos, _NANO, wide=True)


def _is_quantity(text: str) -> bool:
    try:
        parse_quantity(text)
    except TooCostly:
        raise
    except CelError:
        return False
    return True


def _fits(number: int) -> bool:
    return -_LARGEST - 1 <= number <= _LARGEST


def _add(one: Quantity, other: Quantity) -> Quantity:
    wide = one.wide or other.wide
    if not wide and not (one.digits and other.digits):
        return other if other.digits else one
    exponent = min(one.exponent, other.exponent)
    terms = one.digits_at(exponent), other.digits_at(exponent)
    return Quantity(sum(terms), exponent, wide or not all(map(_fits, (*terms, sum(terms)))))


def _subtract(one: Quantity, other: Quantity) -> Quantity:
    return _add(one, replace(other, digits=-other.digits))


def _is_integer(quantity: Quantity) -> bool:
    return not quantity.wide and quantity.exponent >= 0 and _fits(quantity.digits_at(0))


def _as_integer(quantity: Quantity) -> int:
    if not _is_integer(quantity):
        raise CelError("cannot convert the quantity to an integer")
    return quantity.digits_at(0)


def _as_float(quantity: Quantity) -> float:
    try:
        return quantity.digits * float(f"1e{quantity.exponent}")
    except OverflowError:
        return math.inf if quantity.digits > 0 else -math.inf


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("quantity", (v.STRING,), QUANTITY, parse_quantity)
_define("isQuantity", (v.STRING,), v.BOOL, _is_quantity)
_define("sign .sign", (QUANTITY,), v.INT, lambda quantity: _sign(quantity.digits))
_define(".isInteger", (QUANTITY,), v.BOOL, _is_integer)
_define(".asInteger", (QUANTITY,), v.INT, _as_integer)
_define(".asApproximateFloat", (QUANTITY,), v.DOUBLE, _as_float)
_define(".isGreaterThan", (QUANTITY, QUANTITY), v.BOOL, lambda one, other: one.rank > other.rank)
_define(".isLessThan", (QUANTITY, QUANTITY), v.BOOL, lambda one, other: one.rank < other.rank)
_define(".compareTo", (QUANTITY, QUANTITY), v.INT, lambda one, other: _sign(one.rank - other.rank))
_define(".add", (QUANTITY, QUANTITY), QUANTITY, _add)
_define(".sub", (QUANTITY, QUANTITY), QUANTITY, _subtract)
_define(".add", (QUANTITY, v.INT), QUANTITY, lambda quantity, number: _add(quantity, Quantity(number)))
_define(".sub", (QUANTITY, v.INT), QUANTITY, lambda quantity, number: _subtract(quantity, Quantity(number)))
