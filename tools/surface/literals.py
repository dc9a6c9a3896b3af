"""Reasons, condition types and names that are strings in the source. No run could produce them all.

A string is taken for a reason when it is given to a parameter, field or variable called `reason`, or is in
an enum of reasons. Once recorded, it counts for as long as it is anywhere in the source, so that
refactoring cannot make it seem gone.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_CAMEL_CASE = re.compile(r"[A-Z][a-z]+[A-Za-z0-9]*")
_OWN_NAME = re.compile(r"[\w.]*reberth\.dev[-/][\w.-]+|reberth-[a-z-]+-")
"""A key under Reberth's domain, or the prefix of a generated name."""
_SANDBOX = _ROOT / "reberth/sandbox"
"""Left out, since its reasons are those of the kubelet that it stands in for."""


def lines(recorded: Iterable[str]) -> Iterator[str]:
    source = _Source()
    yield from (f"blocker reason {word}" for word in source.enum_values("Reason"))
    yield from (f"reason {word}" for word in source.reasons())
    yield from (f"condition {word}" for word in source.condition_types())
    yield from (f"name literal {text}" for text in source.strings if _OWN_NAME.fullmatch(text))
    for line in recorded:
        kind, _, word = line.partition(" ")
        if kind in ("reason", "condition") and word in source.strings:
            yield line


class _Source:
    """The syntax trees of the product's Python files."""

    def __init__(self) -> None:
        paths = (
            path for top in ("reberth", "controller", "extender") for path in (_ROOT / top).rglob("*.py")
        )
        ours = (path for path in paths if not path.is_relative_to(_SANDBOX))
        self._of_type: dict[type, list] = defaultdict(list)
        self._constants: dict[str, set[str]] = defaultdict(set)
        for path in ours:
            for node in ast.walk(ast.parse(path.read_bytes())):
                self._of_type[type(node)].append(node)
                match node:
                    case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name.isupper():
                        self._constants[name].add(text)
        self.strings = {node.value for node in self._of_type[ast.Constant] if isinstance(node.value, str)}

    def enum_values(self, pattern: str) -> Iterator[str]:
        for node in self._of_type[ast.ClassDef]:
            if re.fullmatch(pattern, node.name):
                for member in node.body:
                    if isinstance(member, ast.Assign):
                        yield from self._words(member.value)

    def reasons(self) -> Iterator[str]:
        yield from self.enum_values(r"\w*Reason|Reachability")
        positions = self._reason_positions()
        for call in self._of_type[ast.Call]:
            given = [call.args[at] for at in positions[_last_name(call.func)] if at < len(call.args)]
            given += [keyword.value for keyword in call.keywords if keyword.arg == "reason"]
            for argument in given:
                yield from self._words(argument)
        for assignment in self._of_type[ast.Assign]:
            if _last_name(assignment.targets[0]) == "reason":
                yield from self._words(assignment.value)

    def condition_types(self) -> Iterator[str]:
        for call in self._of_type[ast.Call]:
            if _last_name(call.func) == "set_condition" and call.args:
                yield from self._words(call.args[0])

    def _reason_positions(self) -> dict[str, set[int]]:
        """Returns, by the name of each function or class, where it takes a reason or a fit rule's name."""
        signatures = [
            (node.name, [argument.arg for argument in node.args.args if argument.arg not in ("self", "cls")])
            for node in self._of_type[ast.FunctionDef] + self._of_type[ast.AsyncFunctionDef]
        ]
        signatures += [
            (node.name, [_last_name(field.target) for field in node.body if isinstance(field, ast.AnnAssign)])
            for node in self._of_type[ast.ClassDef]
        ]
        positions = defaultdict(set)
        for name, parameters in signatures:
            positions[name] |= {at for at, each in enumerate(parameters) if each in ("reason", "rule")}
        return positions

    def _words(self, node: ast.expr) -> set[str]:
        """Returns the CamelCase strings that an expression can evaluate to, as far as its text shows."""
        match node:
            case ast.Constant(str(text)):
                return {text} if _CAMEL_CASE.fullmatch(text) else set()
            case ast.IfExp(_, either, other) | ast.BoolOp(_, [either, other]):
                return self._words(either) | self._words(other)
        return set(filter(_CAMEL_CASE.fullmatch, self._constants.get(_last_name(node), ())))


def _last_name(node: ast.expr) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")
