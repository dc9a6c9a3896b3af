"""Reads the escapes and character classes of RE2's syntax."""

import re
import sys
from dataclasses import dataclass

from reberth.cel import regex
from reberth.cel.programs import Meter
from reberth.cel.values import CelError

ESCAPE = r"\\(?:x\{[0-9a-fA-F]++\}|x[0-9a-fA-F]{2}|0[0-7]{0,2}|[1-7][0-7]{1,2}|[afnrtv\0-/:-@\[-`{-\x7f])"
NAMED_CLASS = r"\\[dDsSwW]|\\[pP](?:\{\^?\w++\}|\w)"

_MEMBER = re.compile(rf"(\[:\^?[a-z]++:\]|{NAMED_CLASS})|({ESCAPE}|[^\\])(?:-({ESCAPE}|[^\\]))?", re.ASCII)
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_NAMED = {
    "d": "09",
    "s": "\t\n\f\r  ",
    "w": "09AZaz__",
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZaz__",
    "xdigit": "09AFaf",
}
"""The first and the last character of each range."""
_PROPERTY_COST = 1000  # of building its table


@dataclass(frozen=True)
class CharacterClass:
    ranges: tuple[tuple[str, str], ...] = ()
    classes: tuple["CharacterClass", ...] = ()
    unicode_property: str = ""
    negated: bool = False
    fold: bool = False
    """Whether a letter's case is ignored."""

    def accepts(self, character: str, meter: Meter) -> bool:
        forms = {character}
        if self.fold:
            folded = character.casefold()
            others = (character.lower(), character.upper(), folded, folded.upper())
            forms.update(form for form in others if len(form) == 1 and form.casefold() == folded)
        meter.spend(1 + len(forms) * (1 + len(self.ranges) // 8))
        found = (
            any(low <= form <= high for form in forms for low, high in self.ranges)
            or any(inner.accepts(character, meter) for inner in self.classes)
            or (bool(self.unicode_property) and regex.matches("".join(forms), self.unicode_property))
        )
        return found != self.negated


def literal(text: str) -> str:
    """Returns the character that an escape, or a plain character, stands for."""
    if len(text) == 1:
        return text
    if text[1] != "x" and not text[1].isdigit():
        return _CONTROLS.get(text[1], text[1])
    code = int(text[2:].strip("{}"), 16) if text[1] == "x" else int(text[1:], 8)
    if code > sys.maxunicode:
        raise CelError(f"there is no character {text[:20]}")
    return chr(code)


def any_case(character: str) -> CharacterClass:
    forms = (form for form in (character, character.casefold()) if len(form) == 1)
    return CharacterClass(tuple((form, form) for form in forms), fold=True)


def read_class(text: str, fold: bool, meter: Meter) -> CharacterClass:
    r"""Reads a class such as `[^a-z\d]`, `\w` or `\p{Greek}`."""
    if not text.startswith("["):
        return _named(text, fold, meter)
    negated = text.startswith("[^")
    ranges, classes, offset, end = [], [], 1 + negated, len(text) - 1
    while offset < end:
        meter.spend(2)
        if (member := _MEMBER.match(text, offset, end)) is None:
            raise CelError(f"cannot read {text[offset : offset + 10]!r}")
        if member[1]:
            classes.append(_named(member[1], fold, meter))
        elif (low := literal(member[2])) <= (high := literal(member[3] or member[2])):
            ranges.append((low, high))
        else:
            raise CelError(f"the range {member[0][:20]!r} runs backwards")
        offset = member.end()
    return CharacterClass(tuple(ranges), tuple(classes), negated=negated, fold=fold)


def _named(text: str, fold: bool, meter: Meter) -> CharacterClass:
    negated = text[1].isupper() != ("^" in text)
    if text[1] in "pP":
        meter.spend(_PROPERTY_COST)
        pattern = rf"\p{{{text[2:].strip('{^}')}}}"
        try:
            regex.matches("", pattern)
        except CelError:
            raise CelError(f"there is no class {text[:20]}") from None
        return CharacterClass(unicode_property=pattern, negated=negated, fold=fold)
    name = text.strip("[:^]") if text.startswith("[") else text[1].lower()
    if name not in _NAMED or (len(name) == 1) == text.startswith("["):
        raise CelError(f"there is no class {text[:20]}")
    ends = _NAMED[name]
    return CharacterClass(tuple(zip(ends[::2], ends[1::2], strict=True)), negated=negated, fold=fold)
