"""`matches`, `find` and `findAll`, with every step metered.

The engine that standard CEL uses here cannot say where a match is, nor be stopped while it builds a huge
pattern. This one backtracks, and so finds the match that Go does, but tries nothing twice at one position.
"""

from functools import lru_cache

from reberth.cel import values as v
from reberth.cel.kubernetes.cost import MOST_COST
from reberth.cel.kubernetes.regex_syntax import Anchor, Code, Fork, compile_pattern
from reberth.cel.overloads import Overloads
from reberth.cel.programs import Meter
from reberth.cel.values import CelError


@lru_cache(maxsize=64)
def _built(pattern: str) -> tuple[Code | str, int]:
    """Returns the instructions or what is wrong, and the cost of finding out."""
    meter = Meter(MOST_COST, "it is too large")
    try:
        return compile_pattern(pattern, meter), meter.spent
    except CelError as error:
        return f"invalid regular expression {pattern[:40]!r}: {error}", meter.spent


def _code(meter: Meter, pattern: str) -> Code:
    code, cost = _built(pattern)
    meter.spend(cost)  # even if cached, so that the cost depends on nothing that ran before
    if isinstance(code, str):
        raise CelError(code)
    return code


def _search(meter: Meter, code: Code, text: str, offset: int) -> tuple[int, int] | None:
    """Returns the start and the end of the first match from `offset` on."""
    tried: set[tuple[int, int]] = set()
    for start in range(offset, len(text) + 1):
        pending = [(0, start)]
        while pending:
            meter.spend(1)
            index, position = state = pending.pop()
            if index == len(code):
                return start, position
            if state in tried:
                continue
            tried.add(state)
            if isinstance(step := code[index], str):
                if text.startswith(step, position):
                    pending.append((index + 1, position + len(step)))
            elif isinstance(step, Fork):
                pending += [(index + distance, position) for distance in step.distances]
            elif isinstance(step, Anchor):
                if step.test.match(text, position):
                    pending.append((index + 1, position))
            elif position < len(text) and step.accepts(text[position], meter):
                pending.append((index + 1, position + 1))
    return None


def _matches(meter: Meter, text: str, pattern: str) -> bool:
    return _search(meter, _code(meter, pattern), text, 0) is not None


def _find(meter: Meter, text: str, pattern: str) -> str:
    return "".join(_find_all(meter, text, pattern, 1))


def _find_all(meter: Meter, text: str, pattern: str, most: int = -1) -> list[str]:
    code, offset, last_end = _code(meter, pattern), 0, -1
    found: list[str] = []
    while len(found) != most and (span := _search(meter, code, text, offset)):
        start, end = span
        if end != last_end:  # an empty match right after another does not count
            found.append(text[start:end])
        offset, last_end = max(end, start + 1), end
    return found


FUNCTIONS = Overloads()
_define = FUNCTIONS.define
_define("matches .matches", (v.STRING, v.STRING), v.BOOL, _matches, metered=True)
_define(".find", (v.STRING, v.STRING), v.STRING, _find, metered=True)
_define(".findAll", (v.STRING, v.STRING), v.list_of(v.STRING), _find_all, metered=True)
_define(".findAll", (v.STRING, v.STRING, v.INT), v.list_of(v.STRING), _find_all, metered=True)
