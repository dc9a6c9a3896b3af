"""PodTopologySpread: no domain may get more than `maxSkew` pods ahead of the emptiest."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo, Spread
from reberth.model.selectors import Selector
from reberth.placement.rules.fit import Misfit, selects, untolerated_taint
from reberth.placement.rules.topology_counts import Census, Tally

_RULE = "PodTopologySpread"


class _Domains(NamedTuple):
    by_node: Mapping[str, str]
    total: int


class Skew(NamedTuple):
    """One constraint of one pod, over a live count."""

    constraint: Spread
    tally: Tally
    domains: int
    own: int
    """1 if the pod matches its own selector."""

    def misfit(self, domain: str | None) -> Misfit | None:
        key, allowed = self.constraint.topology_key, self.constraint.max_skew
        if domain is None:
            return Misfit(_RULE, f"spreads over {key}, a label that the node lacks")
        none_empty = len(self.tally.pods) == self.domains >= self.constraint.min_domains
        skew = self.tally.pods.get(domain, 0) + self.own - (self.tally.fewest() if none_empty else 0)
        if skew > allowed:
            return Misfit(_RULE, f"would skew its spread by {skew} in {key}={domain}; maxSkew is {allowed}")
        return None


class Spreading:
    def __init__(self, ledger: Ledger, census: Census) -> None:
        self._ledger = ledger
        self._census = census
        self._domains: dict[Hashable, _Domains] = {}

    def skews(self, pod: PodInfo) -> list[Skew]:
        return [self._skew(pod, constraint) for constraint in pod.spread]

    def forget_nodes(self) -> None:
        self._domains = {}

    def _skew(self, pod: PodInfo, constraint: Spread) -> Skew:
        nodes = (
            constraint.topology_key,
            frozenset(other.topology_key for other in pod.spread),
            (tuple(pod.node_selector.items()), pod.node_affinity) if constraint.honor_affinity else None,
            pod.tolerations if constraint.honor_taints else None,
        )
        if nodes not in self._domains:
            self._domains[nodes] = self._eligible(pod, constraint)
        domains = self._domains[nodes]
        selector = _selector(pod, constraint)
        fresh = Tally(lambda other: not other.terminating and _counts(selector, pod, other), domains.by_node)
        tally = self._census.tally((nodes, selector, pod.namespace), fresh, selector, [pod.namespace])
        own = selector is not None and selector.matches(pod.labels)
        return Skew(constraint, tally, domains.total, int(own))

    def _eligible(self, pod: PodInfo, constraint: Spread) -> _Domains:
        """A node counts only if it has the labels of all the pod's constraints. A cordon does not matter."""
        slots = self._ledger.slots
        nodes = self._census.domains(constraint.topology_key)
        for key in {other.topology_key for other in pod.spread} - {constraint.topology_key}:
            labelled = self._census.domains(key)
            nodes = {name: domain for name, domain in nodes.items() if name in labelled}
        if constraint.honor_affinity and (pod.node_selector or pod.node_affinity is not None):
            nodes = {name: domain for name, domain in nodes.items() if selects(pod, slots[name].node)}
        if constraint.honor_taints:
            nodes = {
                name: domain
                for name, domain in nodes.items()
                if not (slots[name].node.taints and untolerated_taint(pod, slots[name].node))
            }
        return _Domains(nodes, len(set(nodes.values())))


def spreads_against(pod: PodInfo, other: PodInfo) -> bool:
    return any(_counts(_selector(pod, constraint), pod, other) for constraint in pod.spread)


def _selector(pod: PodInfo, constraint: Spread) -> Selector | None:
    if constraint.selector is None or not constraint.match_label_keys:
        return constraint.selector
    own = {key: pod.labels[key] for key in constraint.match_label_keys if key in pod.labels}
    return constraint.selector & Selector.of(own)


def _counts(selector: Selector | None, pod: PodInfo, other: PodInfo) -> bool:
    # Here alone, kube-scheduler takes the empty selector to match no other pod.
    return (
        selector is not None
        and bool(selector.requirements)
        and other.namespace == pod.namespace
        and selector.matches(other.labels)
    )
