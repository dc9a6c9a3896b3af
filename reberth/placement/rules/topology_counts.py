"""Counts the pods that a selector matches in each topology domain, without scanning the cluster each time.

Every index is built when it is first asked for, and from then on follows each pod that comes or goes.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.selectors import Labels, Selector

T = TypeVar("T")
Cache = TypeVar("Cache", bound=dict[Any, Any])

_FEW = 500  # Matching this many pods is quicker than indexing them by another label.


def label_keys(selector: Selector | None) -> list[str]:
    return [requirement.key for requirement in selector.requirements] if selector else []


class BySelector(Generic[T]):
    """Indexes items by a label that their selector requires, to find the few that may match a pod."""

    def __init__(self) -> None:
        self._anchored: dict[tuple[str, str], list[T]] = {}
        self._others: list[T] = []

    def add(self, selector: Selector, item: T) -> None:
        for requirement in selector.requirements:
            if requirement.operator == "In":
                for value in set(requirement.values):
                    self._anchored.setdefault((requirement.key, value), []).append(item)
                return
        self._others.append(item)

    def candidates(self, labels: Labels) -> Iterator[T]:
        yield from self._others
        for label in labels.items():
            yield from self._anchored.get(label, ())


class DomainCounts:
    """Counts, in each topology domain, the pods that the predicate `counts` accepts."""

    def __init__(self, counts: Callable[[PodInfo], bool], domains: Mapping[str, str]) -> None:
        self._counts = counts
        self.domains = domains
        """By node name. Pods on other nodes are not counted."""
        self.pods: dict[str, int] = {}
        """By domain. An empty domain has no entry."""
        self._fewest: int | None = None

    def note(self, pod: PodInfo, change: int) -> None:
        domain = self.domains.get(pod.node or "")
        if domain is None or pod.finished or not self._counts(pod):
            return
        self._fewest = None
        self.pods[domain] = self.pods.get(domain, 0) + change
        if not self.pods[domain]:
            del self.pods[domain]

    def beside(self, node: str) -> int:
        return self.pods.get(self.domains[node], 0) if node in self.domains else 0

    def fewest(self) -> int:
        """Returns the lowest count among the domains that have pods."""
        if self._fewest is None:
            self._fewest = min(self.pods.values(), default=0)
        return self._fewest


class TopologyCounts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_label: dict[str, dict[str, dict[str | None, dict[str, PodInfo]]]] = {}
        """By namespace, label key, label value and UID."""
        self._domains: dict[str, Mapping[str, str]] = {}
        self._sizes: dict[str, Counter[str]] = {}
        self._tracked: dict[Hashable, DomainCounts] = {}
        self._caches: list[dict[Any, Any]] = [self._domains, self._sizes, self._tracked]
        self._following = BySelector[DomainCounts]()

    def until_nodes_change(self, cache: Cache) -> Cache:
        """Returns the cache, which from now on is cleared whenever a node changes."""
        self._caches.append(cache)
        return cache

    def domains(self, key: str) -> Mapping[str, str]:
        """Returns the label's value by node name, for the nodes that have it."""
        if key not in self._domains:
            slots = self._ledger.slots.items()
            self._domains[key] = {name: s.node.labels[key] for name, s in slots if key in s.node.labels}
        return self._domains[key]

    def shares_domain(self, node: str, topology_key: str) -> bool:
        """True if another node has this node's value of the label."""
        domains = self.domains(topology_key)
        if topology_key not in self._sizes:
            self._sizes[topology_key] = Counter(domains.values())
        return node in domains and self._sizes[topology_key][domains[node]] > 1

    def track(
        self, key: Hashable, fresh: DomainCounts, selector: Selector | None, namespaces: Iterable[str]
    ) -> DomainCounts:
        """Returns the live pod counts by domain cached under `key`. If there are none, it fills `fresh`."""
        if key not in self._tracked:
            self._tracked[key] = fresh
            if selector is not None:
                self._following.add(selector, fresh)
                for namespace in namespaces:
                    for pod in self._candidates(selector, namespace):
                        fresh.note(pod, +1)
        return self._tracked[key]

    def note(self, pod: PodInfo, change: int) -> None:
        for key, by_value in self._by_label.get(pod.namespace, {}).items():
            pods = by_value[pod.labels.get(key)]
            if change > 0:
                pods[pod.uid] = pod
            else:
                del pods[pod.uid]
        for counts in self._following.candidates(pod.labels):
            counts.note(pod, change)

    def forget_nodes(self) -> None:
        """Drops all counts after a node has changed. Those already returned are no longer kept current."""
        for cache in self._caches:
            cache.clear()
        self._following = BySelector()

    def _candidates(self, selector: Selector, namespace: str) -> Iterable[PodInfo]:
        groups = [self._ledger.pods_in(namespace)]
        for requirement in selector.requirements:
            if requirement.operator == "In" and (size := sum(map(len, groups))) > _FEW:
                by_value = self._indexed(namespace, requirement.key)
                narrower = [by_value[value] for value in set(requirement.values) if value in by_value]
                if sum(map(len, narrower)) < size:
                    groups = [*narrower]
        return (pod for group in groups for pod in group.values())

    def _indexed(self, namespace: str, key: str) -> Mapping[str | None, Mapping[str, PodInfo]]:
        by_key = self._by_label.setdefault(namespace, {})
        if key not in by_key:
            by_value = by_key[key] = defaultdict(dict)
            for uid, pod in self._ledger.pods_in(namespace).items():
                by_value[pod.labels.get(key)][uid] = pod
        return by_key[key]
