"""Converts among CEL's numbers, strings and bools."""

import math
import re
from decimal import Decimal

from reberth.cel.values import CelError

_INTEGER = re.compile(r"\s*([-+]?)0*([0-9]{1,20})\s*", re.ASCII)
_BOOLS = {
    **dict.fromkeys(("1", "t", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "false", "False", "FALSE"), False),
}


def parse_integer(text: str) -> int:
    if (found := _INTEGER.fullmatch(text)) is None:
        raise CelError(f"cannot convert {text[:40]!r} to an integer")
    return int(found[1] + found[2])


def parse_double(text: str) -> float:
    try:
        if text.isascii() and "_" not in text:
            return float.fromhex(text) if "x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        pass
    raise CelError(f"cannot convert {text[:40]!r} to a double")


def parse_bool(text: str) -> bool:
    if text not in _BOOLS:
        raise CelError(f"cannot convert {text[:40]!r} to a bool")
    return _BOOLS[text]


def truncate(number: float, lowest: int) -> int:
    if not lowest <= number < math.inf:
        raise CelError(f"{number} is out of the integer's range")
    return int(number)


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CelError("the bytes are not UTF-8") from None


def format_double(number: float) -> str:
    """Returns the shortest text that reads back as the number, with an exponent where `%g` has one."""
    if not math.isfinite(number):
        return str(number)
    shortest = Decimal(repr(number)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    return f"{shortest.scaleb(-shortest.adjusted()):f}e{shortest.adjusted():+03}"
