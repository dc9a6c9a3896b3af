"""Compiles a regular expression in RE2's syntax into the instructions that `regex_search` follows."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from reberth.cel.kubernetes.regex_classes import (
    ESCAPE,
    NAMED_CLASS,
    CharacterClass,
    any_case,
    literal,
    read_class,
)
from reberth.cel.programs import Meter
from reberth.cel.values import CelError


class Fork(NamedTuple):
    """Goes on at each of these distances from here. The last is tried first."""

    distances: tuple[int, ...]


class Anchor(NamedTuple):
    """Goes on only where this pattern, which takes no characters, matches."""

    test: re.Pattern[str]


Code = list[str | CharacterClass | Anchor | Fork]
"""A string stands for itself. To run off the end is to match."""

_NUMBER = "0|[1-9][0-9]{0,8}"
_TOKEN = re.compile(
    rf"""(?P<repeat>(?:[*+?]|\{{(?P<least>{_NUMBER})(?P<comma>,(?P<most>{_NUMBER})?)?\}})(?P<lazy>\?)?)
    |(?P<flags>\(\?(?P<on>[imsU]*+)(?:-(?P<off>[imsU]++))?[:)])
    |(?P<open>\((?:\?P?<\w++>|(?!\?)))
    |(?P<close>\))
    |(?P<bar>\|)
    |(?P<anchor>[$^]|\\[AzbB])
    |\\Q(?P<quoted>.*?)(?:\\E|\Z)
    |(?P<class>\.|{NAMED_CLASS}|\[\^?+\]?+(?:\[:\^?[a-z]++:\]|\\.|[^\]\\])*+\])
    |(?P<escape>{ESCAPE})
    |(?P<text>[^\\.\[()|*+?{{^$]+(?![*+?{{])|[^\\\[(])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ANCHORS = {
    name: Anchor(re.compile(test, re.ASCII | re.MULTILINE))
    for name, test in {"^": "^", "$": "$", r"\A": r"\A", r"\z": r"\Z", r"\b": r"\b", r"\B": r"(?!\b)"}.items()
}
_WITHOUT_LINES = {"^": r"\A", "$": r"\z"}
_MOST_REPEATS = 1000


@dataclass
class _Group:
    flags: set[str]
    alternatives: list[list[Code]] = field(default_factory=lambda: [[]])


def compile_pattern(pattern: str, meter: Meter) -> Code:
    """Returns the pattern's instructions, or raises CelError with what is wrong."""
    groups, offset, previous = [_Group(set())], 0, None
    while offset < len(pattern):
        meter.spend(3)
        if (token := _TOKEN.match(pattern, offset)) is None:
            raise CelError(f"cannot read {pattern[offset : offset + 10]!r}")
        group, items = groups[-1], groups[-1].alternatives[-1]
        match token.lastgroup:
            case "repeat":
                if not items or previous == "repeat":
                    raise CelError(f"{token[0]} has nothing to repeat")
                items[-1] = _repeated(items[-1], token, group.flags, meter)
            case "flags":
                flags = (group.flags | set(token["on"])) - set(token["off"] or "")
                if token[0].endswith(":"):
                    groups.append(_Group(flags))
                else:
                    group.flags = flags
            case "open":
                groups.append(_Group(group.flags))
            case "close":
                if len(groups) == 1:
                    raise CelError("unexpected )")
                groups.pop()
                groups[-1].alternatives[-1].append(_joined(group, meter))
            case "bar":
                group.alternatives.append([])
            case _:
                items += _atoms(token, group.flags, meter)
        offset, previous = token.end(), token.lastgroup
    if len(groups) > 1:
        raise CelError("missing )")
    return _joined(groups[0], meter)


def _atoms(token: re.Match[str], flags: set[str], meter: Meter) -> list[Code]:
    text, fold = token[0], "i" in flags
    if token["anchor"]:
        return [[_ANCHORS[text if "m" in flags else _WITHOUT_LINES.get(text, text)]]]
    if text == ".":
        return [[CharacterClass(() if "s" in flags else (("\n", "\n"),), negated=True)]]
    if token["class"]:
        return [[read_class(text, fold, meter)]]
    if token["text"] and not fold:
        return [[text]]
    text = literal(text) if token["escape"] else token["text"] or token["quoted"]
    meter.spend(len(text) * (2 if fold else 1))
    return [[any_case(one) if fold else one] for one in text]


def _joined(group: _Group, meter: Meter) -> Code:
    branches = [[step for item in items for step in item] for items in group.alternatives]
    length = sum(map(len, branches)) + 2 * (len(branches) - 1)
    meter.spend(length // 16)
    code: Code = []
    for branch in branches[:-1]:
        code += (Fork((len(branch) + 2, 1)), *branch)
        code.append(Fork((length - len(code),)))
    return code + branches[-1]


def _repeated(body: Code, token: re.Match[str], flags: set[str], meter: Meter) -> Code:
    least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}.get(token[0][0]) or _counts(token)
    meter.spend((most or least) * (16 + len(body)) // 16)

    def fork(more: int, enough: int) -> Fork:
        return Fork((more, enough) if bool(token["lazy"]) != ("U" in flags) else (enough, more))

    if most is None:
        loop = [*body, fork(-len(body), 1)]
        return body * (least - 1) + loop if least else [fork(1, len(loop) + 1), *loop]
    code = body * least
    for left in range(most - least, 0, -1):
        code += (fork(1, left * (len(body) + 1)), *body)
    return code


def _counts(token: re.Match[str]) -> tuple[int, int | None]:
    least = int(token["least"])
    most = int(token["most"] or least)
    if not least <= most <= _MOST_REPEATS:
        raise CelError(f"invalid repeat count {token[0]}")
    return least, None if token["comma"] == "," else most
