"""Finds the members of a gang that have to share a topology domain, such as a rack or an NVLink clique.

All old members are gone before a new one is bound, so their affinity to each other says only that they
share a domain, not which. The planner therefore chooses one, and pins the replacements to it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.names import CLIQUE_LABEL
from reberth.model.pod import PodInfo, PodTerm
from reberth.placement.rules.inter_pod_affinity import term_matches
from reberth.placement.snapshot import Snapshot
from reberth.workloads.gangs.gang import Gang


@dataclass(frozen=True, eq=False)
class DomainGroup:
    """Members whose nodes must have one value of a label."""

    key: str
    home: str
    """The value that they have now."""
    uids: frozenset[str]


Domains = Mapping[DomainGroup, str]
"""The value chosen for each group."""


class Topology:
    """A gang's domain groups, and its replacements with whatever held those together taken out."""

    def __init__(self, gang: Gang, replacements: Mapping[str, PodInfo], snapshot: Snapshot) -> None:
        """`replacements` has one for each running member, by that member's UID."""
        finder = _GroupFinder(gang, replacements, snapshot)
        self.groups = finder.groups()
        """The largest first."""
        self._groups_of: dict[str, list[DomainGroup]] = defaultdict(list)
        for group in self.groups:
            for uid in group.uids:
                self._groups_of[uid].append(group)
        self._unpinned = {
            uid: replace(new, affinity=tuple(term for term in new.affinity if term not in finder.own_terms))
            for uid, new in replacements.items()
        }
        owners_keys = {each.key for each in gang.colocated}
        for group in (group for group in self.groups if group.key in owners_keys):
            # Its owner gives the followers a nodeSelector for their leader's domain. One that all have stays.
            if not all(group.key in replacements[uid].node_selector for uid in group.uids):
                for uid in group.uids:
                    new = self._unpinned[uid]
                    rest = {key: value for key, value in new.node_selector.items() if key != group.key}
                    self._unpinned[uid] = replace(new, node_selector=rest)

    @property
    def home(self) -> Domains:
        return {group: group.home for group in self.groups}

    def groups_of(self, uid: str) -> list[DomainGroup]:
        return self._groups_of.get(uid, [])

    def permits(self, group: DomainGroup, value: str) -> bool:
        """False if a member's own nodeSelector asks for another domain."""
        return all(self._unpinned[uid].node_selector.get(group.key, value) == value for uid in group.uids)

    def replacement(self, uid: str, domains: Domains) -> PodInfo:
        """Returns the member's replacement, confined to those of its domains that are chosen."""
        new = self._unpinned[uid]
        pins = {group.key: domains[group] for group in self.groups_of(uid) if group in domains}
        return replace(new, node_selector={**pins, **new.node_selector}) if pins else new

    def replacement_beside(self, uid: str, labels: Mapping[str, str]) -> PodInfo:
        """Returns the member's replacement, confined to the domains of a node with these labels."""
        return self.replacement(uid, {g: labels.get(g.key, g.home) for g in self.groups_of(uid)})


class _GroupFinder:
    def __init__(self, gang: Gang, replacements: Mapping[str, PodInfo], snapshot: Snapshot) -> None:
        self._gang, self._new, self._snapshot = gang, replacements, snapshot
        self._old = {pod.uid: pod for pod in gang.running}
        self.own_terms: set[PodTerm] = set()
        """The terms of pod affinity that the groups stand in for."""

    def groups(self) -> list[DomainGroup]:
        found = list(self._by_affinity())
        for key, colocated in self._gang.colocated:
            if self._by_domain(key, running := self._old.keys() & colocated):
                found.append((key, running))
        on_gpus = {uid for uid, pod in self._old.items() if self._snapshot.ledger.gpus(pod.requests)}
        if len(on_gpus) > 1 and self._by_domain(CLIQUE_LABEL, on_gpus) == [on_gpus]:
            found.append((CLIQUE_LABEL, on_gpus))
        merged: list[tuple[str, set[str]]] = []
        for key, uids in found:
            overlapping = [other for other in merged if other[0] == key and not uids.isdisjoint(other[1])]
            merged = [other for other in merged if other not in overlapping]
            merged.append((key, uids.union(*(others for _, others in overlapping))))
        groups = [DomainGroup(key, self._commonest(key, uids), frozenset(uids)) for key, uids in merged]
        return sorted(groups, key=lambda group: (-len(group.uids), group.key, group.home))

    def _by_affinity(self) -> Iterator[tuple[str, set[str]]]:
        holders = defaultdict(set)
        for uid, new in self._new.items():
            for term in new.affinity:
                holders[term].add(uid)
        if not holders:
            return
        namespace, objects = self._gang.namespace, self._snapshot.objects
        pods = self._snapshot.ledger.pods_in(namespace).values()
        others = [p for p in pods if p.node and not (p.finished or p.terminating or p.uid in self._old)]
        for term, wanting in holders.items():
            wanted = {uid for uid, new in self._new.items() if term_matches(objects, term, namespace, new)}
            # Other pods that match stay through the restart, and so decide where the members may go.
            if not wanted or any(term_matches(objects, term, namespace, pod) for pod in others):
                continue
            key, everyone = term.topology_key, wanting | wanted
            domains = [uids for uids in self._by_domain(key, everyone) if not uids.isdisjoint(wanting)]
            if domains:
                self.own_terms.add(term)
                apart = len(wanted) > 1 and not wanted <= wanting and all(uids & wanted for uids in domains)
                yield from ((key, uids) for uids in (domains if apart else [everyone]))

    def _by_domain(self, key: str, uids: Iterable[str]) -> list[set[str]]:
        """Returns the members by their present domain. One whose node has gone joins an only domain."""
        domains, lost = defaultdict(set), set()
        for uid in uids:
            if (value := self._value(key, uid)) is not None:
                domains[value].add(uid)
            elif self._old[uid].node not in self._snapshot.ledger.slots:
                lost.add(uid)
        return [members | lost if len(domains) == 1 else members for members in domains.values()]

    def _value(self, key: str, uid: str) -> str | None:
        pod = self._old[uid]
        slot = self._snapshot.ledger.slots.get(pod.node or "")
        return (slot.node.labels if slot else pod.node_selector).get(key)

    def _commonest(self, key: str, uids: Iterable[str]) -> str:
        counts = Counter(value for uid in uids if (value := self._value(key, uid)) is not None)
        return min(counts, key=lambda value: (-counts[value], value))
