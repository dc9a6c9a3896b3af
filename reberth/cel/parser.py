"""Parses a CEL expression into a tree."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from reberth.cel.values import CelError, Value, as_int, as_uint

T = TypeVar("T")

MOST_NESTING = 32

_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n\f\v]+|//[^\n]*)
    |(?P<text>(?i:br|rb|r)(?:\"{3}.*?\"{3}|'{3}.*?'{3}|"[^"\r\n]*"|'[^'\r\n]*')
        |[bB]?(?:\"{3}(?:\\.|[^\\])*?\"{3}|'{3}(?:\\.|[^\\])*?'{3}|"(?:\\.|[^\\"\r\n])*"|'(?:\\.|[^\\'\r\n])*'))
    |(?P<double>\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)
    |(?P<integer>(?:0[xX][0-9a-fA-F]+|\d+)[uU]?)
    |(?P<symbol>&&|\|\||[<>=!]=|[-+*/%<>!?:.,()\[\]{}]|(?:in|true|false|null)\b)
    |(?P<name>[_a-zA-Z]\w*)
    |(?P<quoted>`[\w./ -]+`)
    |(?P<end>\Z)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\?\"'`", b"\a\b\f\n\r\t\v\\?\"'`", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_OPERATORS = (("||",), ("&&",), ("<", "<=", ">", ">=", "==", "!=", "in"), ("+", "-"), ("*", "/", "%"))


class Node(NamedTuple):
    kind: Literal["constant", "name", "field", "call", "method", "list", "map"]
    at: str
    """Line and column."""
    value: Value = None
    """The constant, or the name of the variable, field, function or operator."""
    children: tuple["Node", ...] = ()
    """A method's first is its receiver. A map's are keys and values in turn."""


class _Token(NamedTuple):
    kind: str
    text: str
    at: str


def parse(text: str, *, optionals: bool = False) -> Node:
    """Returns the expression's tree, or raises CelError.

    With `optionals`, `a.?b` and `a[?k]` call `[?]`. In `[?a]` and `{?k: a}`, a call of `?` wraps `a`.
    """
    parser = _Parser(text, optionals)
    tree = parser.expression()
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, text: str, optionals: bool) -> None:
        self._tokens, self._nesting, self._optionals = _tokens(text)[::-1], 0, optionals

    def expression(self) -> Node:
        if self._nesting > MOST_NESTING:
            raise CelError(f"Expression recursion limit exceeded: it nests more than {MOST_NESTING} deep")
        self._nesting += 1
        node = self._binary(0)
        if mark := self._take("?"):
            chosen = self._binary(0)
            self.expect(":")
            node = Node("call", mark.at, "?:", (node, chosen, self.expression()))
        self._nesting -= 1
        return node

    def expect(self, text: str) -> None:
        if not self._take(text):
            raise _unexpected(self._tokens[-1], repr(text) if text else "the end")

    def _take(self, *texts: str) -> _Token | None:
        return self._tokens.pop() if self._tokens[-1].text in texts else None

    def _optional_mark(self) -> _Token | None:
        return self._take("?") if self._optionals else None

    def _binary(self, level: int) -> Node:
        if level == len(_OPERATORS):
            return self._unary()
        node = self._binary(level + 1)
        while token := self._take(*_OPERATORS[level]):
            chained = token.text in ("&&", "||") and (node.kind, node.value) == ("call", token.text)
            operands = (*(node.children if chained else (node,)), self._binary(level + 1))
            node = Node("call", token.at, token.text, operands)
        return node

    def _unary(self) -> Node:
        signs: list[_Token] = []
        while sign := self._take("!", "-"):
            if signs and signs[-1].text == sign.text:
                signs.pop()
            else:
                signs.append(sign)
        if signs and signs[-1].text == "-" and _is_signed_number(self._tokens[-1]):
            self._tokens[-1] = self._tokens[-1]._replace(text="-" + self._tokens[-1].text, at=signs.pop().at)
        node = self._member()
        for sign in reversed(signs):
            node = Node("call", sign.at, sign.text, (node,))
        return node

    def _member(self) -> Node:
        node = self._primary()
        while mark := self._take(".", "["):
            optional = self._optional_mark()
            if mark.text == "[":
                node = Node("call", mark.at, "[?]" if optional else "[]", (node, self.expression()))
                self.expect("]")
            elif (name := self._tokens.pop()).kind not in ("name", "quoted"):
                raise _unexpected(name, "a name")
            elif optional:
                node = Node("call", mark.at, "[?]", (node, Node("constant", name.at, name.text.strip("`"))))
            elif name.kind == "name" and (call := self._take("(")):
                node = Node("method", call.at, name.text, (node, *self._items(self.expression, ")")))
            else:
                node = Node("field", mark.at, name.text.strip("`"), (node,))
        return node

    def _primary(self) -> Node:
        token = self._tokens.pop()
        if token.text == "." and self._tokens[-1].kind == "name":  # a leading dot skips the loop variables
            token = self._tokens.pop()
            token = token._replace(text="." + token.text)
        if token.kind == "name" and (call := self._take("(")):
            return Node("call", call.at, token.text.lstrip("."), self._items(self.expression, ")"))
        if token.kind == "name":
            return Node("name", token.at, token.text)
        if token.kind in ("text", "double", "integer") or token.text in _CONSTANTS:
            try:
                return Node("constant", token.at, _constant(token))
            except (ValueError, OverflowError) as error:
                raise CelError(f"{token.at}: Syntax error: {token.text[:40]} is invalid: {error}") from None
        if token.text == "[":
            return Node("list", token.at, None, self._items(self._element, "]"))
        if token.text == "{":
            return Node("map", token.at, None, sum(self._items(self._entry, "}"), ()))
        if token.text != "(":
            raise _unexpected(token, "a value")
        node = self.expression()
        self.expect(")")
        return node

    def _element(self) -> Node:
        return _marked(self._optional_mark(), self.expression())

    def _entry(self) -> tuple[Node, ...]:
        mark, key = self._optional_mark(), self.expression()
        self.expect(":")
        return key, _marked(mark, self.expression())

    def _items(self, item: Callable[[], T], closing: str) -> tuple[T, ...]:
        items = []
        while not self._take(closing):
            items.append(item())
            if not self._take(","):
                self.expect(closing)
                break
        return tuple(items)


def _marked(mark: _Token | None, node: Node) -> Node:
    return Node("call", mark.at, "?", (node,)) if mark else node


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    offset, line, line_start = 0, 1, 0
    while not tokens or tokens[-1].kind != "end":
        column = offset - line_start + 1
        if (found := _TOKEN.match(text, offset)) is None:
            raise CelError(f"{line}:{column}: Syntax error: cannot read {text[offset : offset + 10]!r}")
        if found.lastgroup != "space":
            tokens.append(_Token(str(found.lastgroup), found[0], f"{line}:{column}"))
        if "\n" in found[0]:
            line, line_start = line + found[0].count("\n"), offset + found[0].rindex("\n") + 1
        offset = found.end()
    return tokens


def _unexpected(token: _Token, wanted: str) -> CelError:
    found = repr(token.text[:40]) if token.text else "the end"
    return CelError(f"{token.at}: Syntax error: expected {wanted}, found {found}")


def _is_signed_number(token: _Token) -> bool:
    return token.kind in ("double", "integer") and token.text[-1] not in "uU"


def _constant(token: _Token) -> Value:
    if token.kind == "text":
        return _text(token.text)
    if token.kind == "double":
        return float(token.text)
    if token.kind == "integer":
        number = int(token.text.rstrip("uU"), 16 if "x" in token.text.lower() else 10)
        return as_int(number) if _is_signed_number(token) else as_uint(number)
    return _CONSTANTS[token.text]


def _text(literal: str) -> str | bytes:
    quoted = literal.lstrip("bBrR")
    prefix, quotes = literal[: -len(quoted)].lower(), 3 if quoted[:3] in ('"""', "'''") else 1
    body = quoted[quotes:-quotes].replace("\r\n", "\n").replace("\r", "\n")
    data = b""
    for index, part in enumerate([body] if "r" in prefix else _ESCAPE.split(body)):
        if index % 2 == 0:
            data += part.encode()
        elif len(part) == 1 and part not in _ESCAPED:
            raise ValueError(f"there is no escape \\{part}")
        else:
            code = _ESCAPED.get(part) or (int(part, 8) if part[0].isdigit() else int(part[1:], 16))
            data += bytes([code]) if "b" in prefix else chr(code).encode()
    return data if "b" in prefix else data.decode()
