"""InterPodAffinity, as two rules: more pods can satisfy an affinity, but only break an anti-affinity."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial

from reberth.model.ledger import AntiAffinity
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo, PodTerm
from reberth.model.selectors import Selector
from reberth.placement.rules.base import InterPodRule, PodCache, RuleContext
from reberth.placement.rules.misfit import Misfit
from reberth.placement.rules.topology_counts import BySelector, DomainCounts, label_keys

_RULE = "InterPodAffinity"
_Counted = list[tuple[str, DomainCounts]]  # each term's topology key and count


class _TermRule(InterPodRule):
    """Matches and counts pods for affinity terms. `home` is the namespace of the pod that has the term."""

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._counted = context.counts.until_nodes_change(PodCache[_Counted]())

    @abstractmethod
    def traits(self, pod: PodInfo) -> tuple[PodTerm, ...]:
        """Returns the pod's required pod affinity or anti-affinity terms, whichever this rule checks."""

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        return _matches_any(self.context.objects, self.traits(pod), pod.namespace, other)

    def selectors(self, pod: PodInfo) -> Iterable[Selector | None]:
        return [term.selector for term in self.traits(pod)]

    def node_traits(self, pods: Sequence[PodInfo], node: NodeInfo) -> Hashable:
        return None

    def _count(self, home: str, term: PodTerm, together: tuple[PodTerm, ...]) -> DomainCounts:
        objects, counts, key = self.context.objects, self.context.counts, term.topology_key
        fresh = DomainCounts(partial(_matches_all, objects, together, home), counts.domains(key))
        return counts.track((home, term, together), fresh, term.selector, self._namespaces(term, home))

    def _namespaces(self, term: PodTerm, home: str) -> Iterator[str]:
        named: Iterable[str] = term.namespaces or [home]
        for namespace in named if term.namespace_selector is None else self.context.ledger.namespaces():
            if _covers(self.context.objects, term, home, namespace):
                yield namespace


class PodAffinity(_TermRule):
    """The pod must share a domain with a pod that matches all of its affinity terms at once."""

    def applies_to(self, pod: PodInfo) -> bool:
        return bool(pod.affinity)

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        objects, wanted = self.context.objects, self._counted.of(pod, self._wanted)
        # The first of a group of pods that want each other has nobody to join.
        first = not any(c.pods for _, c in wanted) and _matches_all(objects, pod.affinity, pod.namespace, pod)
        for key, counts in wanted:
            if node.name not in counts.domains:
                return Misfit(_RULE, f"has pod affinity over {key}, a label that the node lacks")
            if not (first or counts.beside(node.name)):
                return Misfit(_RULE, f"has affinity to pods that are not in {key}={node.labels[key]}")
        return None

    def traits(self, pod: PodInfo) -> tuple[PodTerm, ...]:
        return pod.affinity

    def keys_read(self, pods: Sequence[PodInfo]) -> Iterable[tuple[str, Iterable[str]]]:
        return [(term.topology_key, label_keys(term.selector)) for pod in pods for term in pod.affinity]

    def worst_cases(self, pod: PodInfo, others: Sequence[PodInfo]) -> Iterable[Sequence[PodInfo]]:
        # The first pod of a group that attracts itself may go anywhere, until one other is there.
        return [[], *([other] for other in others)]

    def _wanted(self, pod: PodInfo) -> _Counted:
        return [(term.topology_key, self._count(pod.namespace, term, pod.affinity)) for term in pod.affinity]


class PodAntiAffinity(_TermRule):
    """The pod may not share a domain with a pod that its anti-affinity matches, or whose own matches it."""

    only_repels = True

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._known: set[AntiAffinity] = set()  # of every pod that the snapshot has or has had
        self._by_selector = BySelector[tuple[PodTerm, AntiAffinity]]()
        self._scanned = False
        self._bearers: dict[AntiAffinity, dict[str, DomainCounts]] = context.counts.until_nodes_change({})
        self._repellers = PodCache[list[tuple[str, AntiAffinity]]]()

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for key, counts in self._counted.of(pod, self._shunned) if pod.anti_affinity else ():
            if counts.beside(node.name):
                return Misfit(_RULE, f"has anti-affinity to a pod in {key}={node.labels[key]}")
        for key, anti_affinity in self._repellers.of(pod, self._repelling):
            bearers = self._bearers.setdefault(anti_affinity, {})
            if key not in bearers:
                bearers[key] = DomainCounts(lambda _: True, self.context.counts.domains(key))
                for bearer in self.context.ledger.pods_with(anti_affinity).values():
                    bearers[key].note(bearer, +1)
            if bearers[key].beside(node.name):
                where = f"{key}={node.labels[key]}"
                return Misfit(_RULE, f"is kept out of {where} by the anti-affinity of a pod there")
        return None

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        return bool(pod.anti_affinity or self._repellers.of(pod, self._repelling))

    def traits(self, pod: PodInfo) -> tuple[PodTerm, ...]:
        return pod.anti_affinity

    def keys_read(self, pods: Sequence[PodInfo]) -> Iterable[tuple[str, Iterable[str]]]:
        groups = [terms for _, terms in self.context.ledger.anti_affinities()]
        groups += [pod.anti_affinity for pod in pods]
        return ((term.topology_key, label_keys(term.selector)) for terms in groups for term in terms)

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        """True if an old pod's domain has other nodes, where it may be in the way of a replacement."""
        keys = {term.topology_key for pods in moves for pod in pods for term in pod.anti_affinity}
        return any(self.context.counts.shares_domain(pods[0].node or "", k) for pods in moves for k in keys)

    def pod_changed(self, pod: PodInfo, change: int) -> None:
        if pod.anti_affinity:
            anti_affinity = (pod.namespace, pod.anti_affinity)
            self._learn([anti_affinity])
            for counts in self._bearers.get(anti_affinity, {}).values():
                counts.note(pod, change)

    def _shunned(self, pod: PodInfo) -> _Counted:
        return [(term.topology_key, self._count(pod.namespace, term, (term,))) for term in pod.anti_affinity]

    def _repelling(self, pod: PodInfo) -> list[tuple[str, AntiAffinity]]:
        """Returns the other pods' anti-affinities that match this pod, each with its topology key."""
        if not self._scanned:
            self._scanned = True
            self._learn(self.context.ledger.anti_affinities())
        return [
            (term.topology_key, anti_affinity)
            for term, anti_affinity in self._by_selector.candidates(pod.labels)
            if _matches_any(self.context.objects, (term,), anti_affinity[0], pod)
        ]

    def _learn(self, anti_affinities: Iterable[AntiAffinity]) -> None:
        for anti_affinity in anti_affinities:
            if anti_affinity not in self._known:
                self._known.add(anti_affinity)
                self._repellers.clear()
                for term in anti_affinity[1]:
                    if term.selector is not None:
                        self._by_selector.add(term.selector, (term, anti_affinity))


def term_matches(objects: Objects, term: PodTerm, home: str, pod: PodInfo) -> bool:
    """True if the term, which a pod of the namespace `home` has, selects `pod`."""
    return _matches_any(objects, (term,), home, pod)


def _matches_any(objects: Objects, terms: Iterable[PodTerm], home: str, pod: PodInfo) -> bool:
    for term in terms:
        selector = term.selector
        if selector and _covers(objects, term, home, pod.namespace) and selector.matches(pod.labels):
            return True
    return False


def _matches_all(objects: Objects, terms: Iterable[PodTerm], home: str, pod: PodInfo) -> bool:
    return all(_matches_any(objects, (term,), home, pod) for term in terms)


def _covers(objects: Objects, term: PodTerm, home: str, namespace: str) -> bool:
    if term.namespace_selector is None:
        return namespace in term.namespaces if term.namespaces else namespace == home
    labels = dig(objects.get("Namespace", namespace), "metadata", "labels", default={})
    return namespace in term.namespaces or term.namespace_selector.matches(labels)
