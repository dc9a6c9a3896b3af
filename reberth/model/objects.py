"""Holds what a plan reads besides pods and nodes: owners, PodDisruptionBudgets, storage and namespaces.

A plan reads a handful of them, once, so they stay as JSON.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from reberth.model.pod import Owner

Json = dict[str, Any]
T = TypeVar("T")


class Objects:
    def __init__(self, objects: Iterable[Json] = ()) -> None:
        self._by_kind: dict[tuple[str, str], dict[str, Json]] = {}
        self._by_uid: dict[tuple[str, str, str], Json] = {}  # kinds of two groups can share a name
        self._searched: set[tuple[str, str, str | None]] = set()
        self._derived: dict[Hashable, Any] | None = None
        for obj in objects:
            self.add(obj)

    def add(self, obj: Json) -> None:
        meta = obj["metadata"]
        self._by_kind.setdefault((obj["kind"], meta.get("namespace", "")), {})[meta["name"]] = obj
        self._by_uid[obj["kind"], meta["name"], meta.get("uid", "")] = obj

    def copy(self) -> "Objects":
        """Returns a copy, to which objects can be added apart. The objects themselves are shared."""
        twin = Objects()
        twin._by_kind = {key: dict(found) for key, found in self._by_kind.items()}
        twin._by_uid, twin._searched = dict(self._by_uid), set(self._searched)
        return twin

    def memoized(self) -> "Objects":
        """Returns a copy that caches what `derived` computes, for many plans of one unchanging cluster."""
        twin = self.copy()
        twin._derived = {}
        return twin

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Returns a value that depends only on these objects and the key. Do not change it."""
        if self._derived is None:
            return compute()
        if key not in self._derived:
            self._derived[key] = compute()
        value: T = self._derived[key]
        return value

    def get(self, kind: str, name: str, namespace: str = "") -> Json | None:
        return self.all(kind, namespace).get(name)

    def all(self, kind: str, namespace: str = "") -> Mapping[str, Json]:
        return self._by_kind.get((kind, namespace), {})

    def everywhere(self, kind: str) -> list[Json]:
        """Returns the objects of a kind in all namespaces."""
        return [obj for (own, _), found in self._by_kind.items() if own == kind for obj in found.values()]

    def note_search(self, kind: str, namespace: str = "", name: str | None = None) -> None:
        """Records that this object, or with no name all of its kind in the namespace, was looked for."""
        self._searched.add((kind, namespace, name))

    def was_searched(self, kind: str, namespace: str = "", name: str | None = None) -> bool:
        """True if what is not here does not exist. Otherwise it may only not have been read."""
        return not self._searched.isdisjoint([(kind, namespace, None), (kind, namespace, name)])

    def resolve(self, owner: Owner, namespace: str) -> Json | None:
        """Returns the object that an owner reference names, or None if it is missing or has another UID."""
        obj = self.get(owner.kind, owner.name, namespace)
        if obj and obj["metadata"].get("uid", owner.uid) != owner.uid:
            return self._by_uid.get((owner.kind, owner.name, owner.uid))
        return obj


def controller_of(obj: Json) -> Owner | None:
    references = msgspec.convert(obj["metadata"].get("ownerReferences") or [], list[Owner])
    return next((owner for owner in references if owner.controller), None)


def dig(obj: Mapping[str, Any] | None, *path: str, default: Any = None) -> Any:
    """Returns the value at a path of keys, or `default` if any key is missing or null."""
    value: Any = obj
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return default if value is None else value


def items_at(obj: Mapping[str, Any] | None, *path: str) -> list[Json]:
    """Returns the objects in the list at a path of keys. Another operator's schema may allow other values."""
    found = dig(obj, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def count_at(obj: Mapping[str, Any] | None, *path: str, default: int = 0) -> int:
    """Returns the whole number at a path of keys, or `default` if there is none."""
    found = dig(obj, *path)
    return found if isinstance(found, int) else default
