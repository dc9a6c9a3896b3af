"""Parses durations, names and label selectors, written as kubectl takes them."""

import math
import re
import secrets
from typing import Any

from reberth.model.label_keys import is_label_value, label_key
from reberth.model.object_names import NAME_RULE, is_name, is_namespace, not_a_node
from reberth.views import Failure

_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"([0-9]{1,6}(?:\.[0-9]+)?)(ms|h|m|s)"
_KEY, _VALUE = r"[A-Za-z0-9][-\w./]*", r"[-\w.]*"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_VALUE})"
    rf"|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]+)\))?)\s*(?:,(?!\s*$)|$)",
    re.ASCII,
)


def duration(text: str, flag: str) -> int:
    """Parses a duration such as 1h30m into seconds, rounded up."""
    if text != "0" and not re.fullmatch(f"(?:{_PART})+", text):
        raise Failure(f"{flag}: {text!r} is not a duration, such as 90s, 10m or 1h30m.")
    return math.ceil(sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, text)))


def written(seconds: int) -> str:
    """Formats seconds as a duration for a spec, such as 1h30m."""
    minutes, seconds = divmod(seconds, 60)
    parts = zip((*divmod(minutes, 60), seconds), "hms", strict=True)
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"


def count_or_percentage(text: str, flag: str) -> int | str:
    if re.fullmatch(r"(100|[1-9][0-9]?)%", text):
        return text
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise Failure(f"{flag}: {text!r} is neither a number from 1 up nor a percentage, such as 20%.")
    return int(text)


def generated_name(*stems: str) -> str:
    """Returns a name of the stems and a random suffix. Unlike generateName's, it survives a lost reply."""
    words = [word for stem in stems for word in re.findall("[a-z0-9]+", stem[:40])]
    return "-".join([*words, secrets.token_hex(3)])


def namespace(text: str, flag: str = "--namespace") -> str:
    if not is_namespace(text):
        raise Failure(f"{flag} {text!r} is not the name of a namespace.")
    return text


def operator_namespace(text: str | None) -> str | None:
    return namespace(text, "--operator-namespace") if text else None


def object_name(text: str, flag: str) -> str:
    if not is_name(text):
        raise Failure(f"{flag}: {text!r} is not a name. {NAME_RULE}")
    return text


def node_name(argument: str, *, saved: bool = False) -> str:
    """Parses NAME or node/NAME. In a `saved` file, which may be written by hand, more names are possible."""
    name = re.sub(r"(?i)^(?:nodes?|no)/", "", argument)
    if is_name(name) or (saved and re.fullmatch(r"\w[-\w.:@]*", name)):
        return name
    if re.fullmatch(r"[-\w.]*/[-\w.]*", argument):
        raise Failure(f"{argument!r} is not a node. Write NAME or node/NAME.")
    raise Failure(not_a_node(argument, in_flags=True))


def model_label(text: str | None, flag: str = "--gpu-model-label") -> str | None:
    try:
        return None if text is None else label_key(text)
    except ValueError as error:
        raise Failure(f"{flag}: {error}.") from error


def selector(text: str, flag: str) -> dict[str, Any]:
    """Parses a selector such as pool=a100,!spot into a LabelSelector's JSON."""
    expressions: list[dict[str, Any]] = []
    position = 0
    while position < len(text) or not expressions:
        term = _TERM.match(text, position)
        if term is None:
            raise Failure(f"{flag}: {text!r} is not a label selector, such as pool=a100,zone in (a,b),!spot.")
        position = term.end()
        if term["sign"] or term["word"]:
            values = [value.strip() for value in (term["values"] or term["value"]).split(",")]
            operator = "NotIn" if (term["sign"] or term["word"]) in ("!=", "notin") else "In"
            expressions.append({"key": term["key"], "operator": operator, "values": values})
        else:
            operator = "DoesNotExist" if term["absent"] else "Exists"
            expressions.append({"key": term["absent"] or term["key"], "operator": operator})
    try:
        return check_labels({"matchExpressions": expressions})
    except ValueError as error:
        raise Failure(f"{flag}: {error}.") from error


def check_labels(selector: dict[str, Any]) -> dict[str, Any]:
    """Returns the LabelSelector. Raises ValueError if no label could have one of its keys or values."""
    terms = [(key, [value]) for key, value in selector.get("matchLabels", {}).items()]
    terms += [(term["key"], term.get("values", [])) for term in selector.get("matchExpressions", ())]
    for key, values in terms:
        label_key(key)
        if impossible := [value for value in values if not is_label_value(value)]:
            raise ValueError(f"no label can have the value {impossible[0][:80]!r}, which is given for {key}")
    return selector
