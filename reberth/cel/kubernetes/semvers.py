"""Kubernetes' library of semantic versions."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from reberth.cel import values as v
from reberth.cel.kubernetes.values import SEMVER
from reberth.cel.overloads import Overloads
from reberth.cel.programs import Meter
from reberth.cel.values import CelError, TooCostly, Type

_NAMES = r"[-0-9A-Za-z]++(?:\.[-0-9A-Za-z]++)*+"
_FORM = re.compile(rf"([0-9]++)\.([0-9]++)\.([0-9]++)(?:-({_NAMES}))?(?:\+{_NAMES})?")
_LEADING_ZEROS = re.compile(r"^0+(?=[0-9])")
_LONGEST = 128  # characters; an attribute has at most 64


@dataclass(frozen=True)
class Semver:
    cel_type: ClassVar[Type] = SEMVER
    numbers: tuple[int, ...]
    prerelease: tuple[tuple[bool, int | str], ...]
    """Each identifier, after whether it is a word, since numbers come before words."""

    @property
    def rank(self) -> tuple[object, ...]:
        return self.numbers, not self.prerelease, self.prerelease


@lru_cache(maxsize=1024)
def parse_semver(text: str, normalize: bool = False) -> Semver:
    if (found := _FORM.fullmatch(_normalized(text) if normalize else text)) is None:
        raise CelError(f"{text[:40]!r} is not a version such as '1.2.3'")
    if len(text) > _LONGEST:
        raise TooCostly(f"the version {text[:40]!r} has more than {_LONGEST} characters")
    names = found[4].split(".") if found[4] else []
    prerelease = tuple((False, _number(name)) if name.isdigit() else (True, name) for name in names)
    return Semver(tuple(map(_number, found.group(1, 2, 3))), prerelease)


def _number(digits: str) -> int:
    if _LEADING_ZEROS.match(digits) or int(digits) >= 2**64:
        raise CelError(f"{digits[:40]} cannot be a number in a version")
    return int(digits)


def _normalized(text: str) -> str:
    """Drops a leading `v` and leading zeros, and fills in missing numbers."""
    parts = text.removeprefix("v").split(".", 2)
    if len(parts) == 3 and parts[2].startswith(("-", "+")):
        parts[2] = f"0{parts[2]}"
    return ".".join([*(_LEADING_ZEROS.sub("", part) for part in parts), "0", "0"][:3])


def _semver(meter: Meter, text: str, normalize: bool = False) -> Semver:
    meter.spend(text.count("."))
    return parse_semver(text, normalize)


def _is_semver(meter: Meter, text: str, normalize: bool = False) -> bool:
    try:
        _semver(meter, text, normalize)
    except TooCostly:
        raise
    except CelError:
        return False
    return True


def _signed(number: int) -> int:
    return number - 2**64 if number >= 2**63 else number


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
for _takes in (v.STRING,), (v.STRING, v.BOOL):
    _define("semver", _takes, SEMVER, _semver, metered=True)
    _define("isSemver", _takes, v.BOOL, _is_semver, metered=True)
_define(".major", (SEMVER,), v.INT, lambda version: _signed(version.numbers[0]))
_define(".minor", (SEMVER,), v.INT, lambda version: _signed(version.numbers[1]))
_define(".patch", (SEMVER,), v.INT, lambda version: _signed(version.numbers[2]))
_define(".isGreaterThan", (SEMVER, SEMVER), v.BOOL, lambda one, other: one.rank > other.rank)
_define(".isLessThan", (SEMVER, SEMVER), v.BOOL, lambda one, other: one.rank < other.rank)
_define(".compareTo", (SEMVER, SEMVER), v.INT, lambda a, b: (a.rank > b.rank) - (a.rank < b.rank))
