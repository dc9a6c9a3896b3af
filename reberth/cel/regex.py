"""Matches CEL's regular expressions, which are RE2's, in linear time.

Python's `re` can take exponential time, so pydantic's Rust engine is used. Its syntax is nearly the same.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from reberth.cel.values import CelError

_ESCAPE = r"\\[pPx]\{[^}]*\}|\\0[0-7]{0,2}|\\[1-7][0-7]{1,2}|\\."
_PIECE = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|{_ESCAPE}|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\]|\{{(?:[0-9]+(?:,[0-9]*)?\}})?",
    re.DOTALL,
)
_MEMBER = re.compile(rf"\[:\^?[a-z]+:\]|{_ESCAPE}|[\[&~]|(?<=-)-", re.DOTALL)
# RE2's classes are ASCII, and Rust's Unicode.
_ASCII = {r"\d": "[0-9]", r"\s": r"[\t\n\f\r ]", r"\w": "[0-9A-Za-z_]"}
_REWRITTEN = {
    **_ASCII,
    **{name.upper(): f"[^{members[1:]}" for name, members in _ASCII.items()},
    r"\b": r"(?-u:\b)",
    r"\B": r"(?-u:\B)",
    r"\<": "<",
    r"\>": ">",
    **{literal: f"\\{literal}" for literal in "{[&~-"},
}


def matches(text: str, pattern: str) -> bool:
    return _matcher(pattern)(text)


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # slow to import

    try:
        schema = core_schema.str_schema(pattern=_PIECE.sub(_rewrite, pattern), regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        cause = re.split("[Ee]rror: ", str(error))[-1].partition("\n")[0]
        raise CelError(f"invalid regular expression {pattern[:40]!r}: {cause}") from None


def _rewrite(found: re.Match[str]) -> str:
    piece = found[0]
    if piece.startswith(r"\Q"):
        return "".join(f"\\x{{{ord(literal):x}}}" for literal in piece[2:].removesuffix(r"\E"))
    if piece.startswith("\\") and piece[1:].isdigit() and (piece[1] == "0" or piece[2:]):
        return f"\\x{{{int(piece[1:], 8):x}}}"
    if piece.startswith((r"\p{^", r"\P{^")):
        return f"{piece[:3].swapcase()}{piece[4:]}"
    if found.re is _PIECE and piece.startswith("["):
        return f"[{_MEMBER.sub(_rewrite, piece[1:])}"
    return _REWRITTEN.get(piece, piece)
