"""A kind that an admin has described by its suspend field, and how such descriptions reach a plan."""

from collections.abc import Iterable, Sequence

from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import Kind
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle

_ENTRY = "DescribedKind"
"""The kind under which a description is kept among a plan's objects."""


class Described(GangKind):
    def __init__(self, description: DescribedKind, below: Iterable[Kind] = ()) -> None:
        self.kind, self.suspend_field, self._below = description.api_kind, description.suspend_field, below

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        return ((kind, None) for kind in self._below)

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        return Obstacle(Reason.UNKNOWN_OWNER, f"Reberth does not know whether {link} survives an eviction")


def add_descriptions(objects: Objects, descriptions: Iterable[DescribedKind]) -> None:
    for each in descriptions:
        name = f"{each.kind}.{each.api_kind.group}"
        objects.add({"kind": _ENTRY, "metadata": {"name": name}, "description": each})


def description_of(group: str | None, kind: str, objects: Objects) -> DescribedKind | None:
    entry = objects.get(_ENTRY, f"{kind}.{group}")
    return entry["description"] if entry else None


def descriptions_in(objects: Objects) -> list[DescribedKind]:
    return [entry["description"] for entry in objects.all(_ENTRY).values()]
