"""InterPodAffinity: a pod's own affinity and anti-affinity, and the anti-affinity of those already there."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reberth.model.ledger import Aversion, Ledger
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo, PodTerm
from reberth.placement.rules.fit import Misfit
from reberth.placement.rules.topology_counts import BySelector, Census, Tally

_RULE = "InterPodAffinity"


class Terms(NamedTuple):
    """One pod's own terms, each with its topology key and a live count."""

    wanted: list[tuple[str, Tally]]
    shunned: list[tuple[str, Tally]]
    wants_itself: bool

    def misfit(self, node: str) -> Misfit | None:
        # The first of a group of pods that want each other has nobody to join.
        first = self.wants_itself and not any(tally.pods for _, tally in self.wanted)
        for key, tally in self.wanted:
            if node not in tally.domains:
                return Misfit(_RULE, f"has pod affinity over {key}, a label that the node lacks")
            if not (first or tally.beside(node)):
                return Misfit(_RULE, f"has affinity to pods that are not in {key}={tally.domains[node]}")
        for key, tally in self.shunned:
            if tally.beside(node):
                return Misfit(_RULE, f"has anti-affinity to a pod in {key}={tally.domains[node]}")
        return None


class Affinities:
    def __init__(self, ledger: Ledger, objects: Objects, census: Census) -> None:
        self._ledger = ledger
        self._objects = objects
        self._census = census
        self._aversions: set[Aversion] = set()
        self._by_selector = BySelector[tuple[PodTerm, Aversion]]()
        self._scanned = False
        self._bearers: dict[Aversion, dict[str, Tally]] = {}  # by topology key
        self._repellers: dict[str, tuple[PodInfo, list[tuple[str, Aversion]]]] = {}  # by the repelled UID

    def terms(self, pod: PodInfo) -> Terms:
        # A pod satisfies an affinity only by matching all of its terms at once.
        return Terms(
            [(term.topology_key, self._tally(pod.namespace, term, pod.affinity)) for term in pod.affinity],
            [(term.topology_key, self._tally(pod.namespace, term, (term,))) for term in pod.anti_affinity],
            bool(pod.affinity) and all(self._matches(term, pod.namespace, pod) for term in pod.affinity),
        )

    def repelled(self, pod: PodInfo, node: str) -> Misfit | None:
        for key, aversion in self._repelling(pod):
            tallies = self._bearers.setdefault(aversion, {})
            if key not in tallies:
                tallies[key] = Tally(lambda _: True, self._census.domains(key))
                for bearer in self._ledger.pods_with(aversion).values():
                    tallies[key].note(bearer, +1)
            if tallies[key].beside(node):
                where = f"{key}={tallies[key].domains[node]}"
                return Misfit(_RULE, f"is kept out of {where} by the anti-affinity of a pod there")
        return None

    def may_be_repelled(self, pod: PodInfo) -> bool:
        """By any pod that is in the world, or has been."""
        return bool(self._repelling(pod))

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        return any(self._matches(term, pod.namespace, other) for term in pod.affinity + pod.anti_affinity)

    def note(self, pod: PodInfo, change: int) -> None:
        if not pod.anti_affinity:
            return
        aversion = (pod.namespace, pod.anti_affinity)
        self._learn([aversion])
        for tally in self._bearers.get(aversion, {}).values():
            tally.note(pod, change)

    def forget_nodes(self) -> None:
        self._bearers.clear()

    def _repelling(self, pod: PodInfo) -> list[tuple[str, Aversion]]:
        known = self._repellers.get(pod.uid)
        if known and known[0] is pod:
            return known[1]
        if not self._scanned:
            self._scanned = True
            self._learn(self._ledger.aversions())
        found = [
            (term.topology_key, aversion)
            for term, aversion in self._by_selector.candidates(pod.labels)
            if self._matches(term, aversion[0], pod)
        ]
        self._repellers[pod.uid] = (pod, found)
        return found

    def _learn(self, aversions: Iterable[Aversion]) -> None:
        for aversion in aversions:
            if aversion not in self._aversions:
                self._aversions.add(aversion)
                self._repellers.clear()
                for term in aversion[1]:
                    if term.selector is not None:
                        self._by_selector.add(term.selector, (term, aversion))

    def _tally(self, home: str, term: PodTerm, together: tuple[PodTerm, ...]) -> Tally:
        fresh = Tally(
            lambda other: all(self._matches(each, home, other) for each in together),
            self._census.domains(term.topology_key),
        )
        return self._census.tally((home, term, together), fresh, term.selector, self._namespaces(term, home))

    def _namespaces(self, term: PodTerm, home: str) -> Iterator[str]:
        named: Iterable[str] = term.namespaces or [home]
        for namespace in named if term.namespace_selector is None else self._ledger.namespaces():
            if self._covers(term, home, namespace):
                yield namespace

    def _matches(self, term: PodTerm, home: str, other: PodInfo) -> bool:
        return (
            term.selector is not None
            and self._covers(term, home, other.namespace)
            and term.selector.matches(other.labels)
        )

    def _covers(self, term: PodTerm, home: str, namespace: str) -> bool:
        if term.namespace_selector is None:
            return namespace in term.namespaces if term.namespaces else namespace == home
        labels = dig(self._objects.get("Namespace", namespace), "metadata", "labels", default={})
        return namespace in term.namespaces or term.namespace_selector.matches(labels)
