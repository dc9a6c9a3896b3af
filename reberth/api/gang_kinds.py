"""The description of a further kind of gang, as the chart's `drain.gangKinds` gives it."""

import json
import re
from dataclasses import dataclass

from reberth.api.kinds import Kind

_NAME = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
FIELDS = {
    "apiVersion": (rf"{_NAME}(\.{_NAME})+/{_NAME}", "example.com/v1"),
    "kind": ("[A-Z][A-Za-z0-9]*", "TrainingRun"),
    "resource": (_NAME, "trainingruns"),
    "suspendField": (r"spec(\.[A-Za-z][A-Za-z0-9]*)+", "spec.suspend"),
}
"""The pattern of each field of a description, and an example."""


@dataclass(frozen=True)
class DescribedKind:
    """A custom resource whose pods are one gang, and which deletes them while a field of its spec is true."""

    api_version: str
    kind: str
    resource: str
    suspend_field: str

    @property
    def api_kind(self) -> Kind:
        return Kind(self.api_version, self.kind, self.resource)


def read_gang_kinds(text: str) -> tuple[DescribedKind, ...]:
    """Parses a JSON list of descriptions. Raises ValueError, naming the entry and the field."""
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON: {error}") from None
    if not isinstance(entries, list):
        raise ValueError(f"expected a list of objects with {', '.join(FIELDS)}")
    found: dict[tuple[str, str], DescribedKind] = {}
    for position, entry in enumerate(entries):
        if not isinstance(entry, dict) or entry.keys() != FIELDS.keys():
            raise ValueError(f"[{position}] must have {', '.join(FIELDS)}, and no other field")
        for field, (pattern, example) in FIELDS.items():
            if not (isinstance(entry[field], str) and re.fullmatch(pattern, entry[field])):
                raise ValueError(f"[{position}].{field} is {entry[field]!r}, not a value such as {example}")
        described = DescribedKind(*(entry[field] for field in FIELDS))
        if found.setdefault((described.api_kind.group, described.kind), described) is not described:
            raise ValueError(f"[{position}] describes {described.kind} a second time")
    return tuple(found.values())
