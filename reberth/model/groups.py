"""An index of pods by any key, such as a namespace. Copies share each group until it changes."""

from collections.abc import Hashable, KeysView, Mapping
from typing import Generic, TypeVar

from reberth.model.pod import PodInfo

K = TypeVar("K", bound=Hashable)

_NO_PODS: Mapping[str, PodInfo] = {}


class Groups(Generic[K]):
    def __init__(self) -> None:
        self._groups: dict[K, dict[str, PodInfo]] = {}
        self._unshared: dict[K, dict[str, PodInfo]] = {}  # those that no copy can see

    def keys(self) -> KeysView[K]:
        """Returns the keys that have pods."""
        return self._groups.keys()

    def get(self, key: K) -> Mapping[str, PodInfo]:
        """Returns the key's pods by UID. The result is valid until the next change."""
        return self._groups.get(key, _NO_PODS)

    def add(self, key: K, pod: PodInfo) -> None:
        (self._unshared.get(key) or self._unshare(key))[pod.uid] = pod

    def remove(self, key: K, uid: str) -> None:
        pods = self._unshared.get(key) or self._unshare(key)
        del pods[uid]
        if not pods:
            del self._groups[key], self._unshared[key]

    def pop(self, key: K) -> Mapping[str, PodInfo]:
        self._unshared.pop(key, None)
        return self._groups.pop(key, _NO_PODS)

    def copy(self) -> "Groups[K]":
        other = Groups[K]()
        other._groups, self._unshared = self._groups.copy(), {}
        return other

    def _unshare(self, key: K) -> dict[str, PodInfo]:
        pods = self._groups[key] = self._unshared[key] = self._groups.get(key, {}).copy()
        return pods
