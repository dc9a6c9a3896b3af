"""Keeps what was worked out for a whole gang, so that asking for each of its members takes linear time."""

from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from reberth.placement.snapshot import Snapshot
from reberth.planner.request import PlanRequest

T = TypeVar("T")


class PerGang(Generic[T]):
    """One value for each gang and request, kept as long as the snapshot, to which it must not refer."""

    def __init__(self) -> None:
        self._values: WeakKeyDictionary[Snapshot, dict[tuple[int, str], tuple[PlanRequest, T]]] = (
            WeakKeyDictionary()
        )

    def get(self, snapshot: Snapshot, request: PlanRequest, gang_key: str, compute: Callable[[], T]) -> T:
        known, key = self._values.setdefault(snapshot, {}), (id(request), gang_key)
        if key not in known:
            known[key] = request, compute()  # while the request is kept, no other has its id
        return known[key][1]
