"""cel-go's extension for strings, in version 2 and without `format`."""

from string import ascii_lowercase, ascii_uppercase

from reberth.cel import values as v
from reberth.cel.kubernetes.cost import CHARACTERS_PER_UNIT
from reberth.cel.overloads import Overloads
from reberth.cel.programs import Meter
from reberth.cel.values import CelError, Value

_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_TO_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)
_QUOTED = str.maketrans(
    {raw: f"\\{name}" for raw, name in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
)
# Go's white space. Python's also has the separators U+001C to U+001F.
_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _substring(text: str, start: int, end: int | None = None) -> str:
    if not 0 <= start <= (len(text) if end is None else end) <= len(text):
        raise CelError(f"the range from {start} is not within a string of {len(text)} characters")
    return text[start:end]


def _character(text: str, index: int) -> str:
    return _substring(text, index)[:1]


def _index_of(text: str, wanted: str, start: int = 0) -> int:
    if start < 0 and wanted:
        raise CelError(f"index out of range: {start}")
    return text.find(wanted, start) if wanted else start


def _last_index_of(meter: Meter, text: str, wanted: str, start: int | None = None) -> int:
    meter.spend(len(text) * len(wanted) // 1000)  # rfind can take quadratic time
    if start is None:
        return text.rfind(wanted)
    if not wanted:
        return start
    if start < 0:
        raise CelError(f"index out of range: {start}")
    return text.rfind(wanted, 0, start + len(wanted)) if start < len(text) else -1


def _replace(meter: Meter, text: str, old: str, new: str, most: int = -1) -> str:
    count = text.count(old) if most < 0 else min(most, text.count(old))
    meter.spend(count * len(new) // CHARACTERS_PER_UNIT)
    return text.replace(old, new, count)


def _split(meter: Meter, text: str, separator: str, most: int = -1) -> list[str]:
    count = text.count(separator) + (1 if separator else -1)
    count = count if most < 0 else min(most, count)
    meter.spend(count)
    if count == 0:
        return []
    return text.split(separator, count - 1) if separator else [*text[: count - 1], text[count - 1 :]]


def _join(meter: Meter, items: list[Value], separator: str = "") -> str:
    if not all(isinstance(item, str) for item in items):
        raise CelError("join() takes a list of strings")
    meter.spend(len(items) * len(separator) // CHARACTERS_PER_UNIT)
    return separator.join(items)


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_TEXT, _TEXTS = v.STRING, v.list_of(v.STRING)
_define(".charAt", (_TEXT, v.INT), _TEXT, _character)
_define(".lowerAscii", (_TEXT,), _TEXT, lambda text: text.translate(_TO_LOWER))
_define(".upperAscii", (_TEXT,), _TEXT, lambda text: text.translate(_TO_UPPER))
_define(".trim", (_TEXT,), _TEXT, lambda text: text.strip(_SPACE))
_define("strings.quote", (_TEXT,), _TEXT, lambda text: f'"{text.translate(_QUOTED)}"')
_define(".join", (_TEXTS,), _TEXT, _join, metered=True)
_define(".join", (_TEXTS, _TEXT), _TEXT, _join, metered=True)
for _last in (), (v.INT,):
    _define(".indexOf", (_TEXT, _TEXT, *_last), v.INT, _index_of)
    _define(".lastIndexOf", (_TEXT, _TEXT, *_last), v.INT, _last_index_of, metered=True)
    _define(".replace", (_TEXT, _TEXT, _TEXT, *_last), _TEXT, _replace, metered=True)
    _define(".split", (_TEXT, _TEXT, *_last), _TEXTS, _split, metered=True)
    _define(".substring", (_TEXT, v.INT, *_last), _TEXT, _substring)
