"""Finds the members of a waiting gang that must share a topology domain, such as a rack or a clique."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api.names import CLIQUE_LABEL
from reberth.model.pod import EXPECTED, PodInfo, PodTerm
from reberth.planner.assignment.targets import Targets
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.workloads.gangs.gang import Gang


@dataclass(frozen=True)
class Colocation:
    """Members that go to nodes with one value of a label."""

    key: str
    members: frozenset[int]
    """By position among the gang's unplaced pods."""
    domains: Sequence[frozenset[int]]
    """The choices, each a set of targets."""
    is_settled: bool
    """True if members that are bound leave only one choice."""


def colocations(gang: WaitingGang, targets: Targets) -> list[Colocation]:
    """Returns what pod affinity, the owner, or the bound members' clique keeps together, largest first."""
    everyone, slots = [*gang.bound, *gang.unplaced], targets.ledger.slots
    groups: list[tuple[str, Sequence[PodInfo]]] = []
    for term in dict.fromkeys(term for pod in everyone for term in pod.affinity):
        if any(_selects(term, pod) for pod in everyone):
            groups.append(
                (term.topology_key, [p for p in everyone if term in p.affinity or _selects(term, p)])
            )
    for one, members in gang.gangs:
        groups += [(key, _with_stand_ins(uids, one, members)) for key, uids in one.colocated]
        on_gpus = [pod for pod in members if targets.ledger.gpus(pod.requests)]
        nodes = {pod.node for pod in on_gpus if pod.node in slots}
        cliques = {slots[node].node.labels.get(CLIQUE_LABEL) for node in nodes if node}
        if len(nodes) > 1 and len(cliques) == 1 and None not in cliques:
            groups.append((CLIQUE_LABEL, on_gpus))

    positions = {pod.uid: position for position, pod in enumerate(gang.unplaced)}
    domains = {key: _domains(key, targets) for key in {key for key, _ in groups}}
    found = {}
    for key, pods in groups:
        if unplaced := frozenset(positions[pod.uid] for pod in pods if pod.uid in positions):
            used = {slots[pod.node].node.labels.get(key) for pod in pods if pod.node and pod.node in slots}
            beside = [domains[key].get(value, frozenset()) for value in used if value is not None]
            choices = [frozenset[int]().union(*beside)] if beside else list(domains[key].values())
            found[key, unplaced] = Colocation(key, unplaced, choices, bool(beside))
    return sorted(found.values(), key=lambda colocation: -len(colocation.members))


def without_own_affinity(gang: WaitingGang) -> list[PodInfo]:
    """Returns the unplaced pods without their affinity to each other, so that any can be tried first."""
    pods = gang.unplaced
    terms = {term for pod in pods for term in pod.affinity}
    own = {term for term in terms if any(_selects(term, pod) for pod in pods)}
    return [replace(pod, affinity=tuple(term for term in pod.affinity if term not in own)) for pod in pods]


def _with_stand_ins(uids: frozenset[str], gang: Gang, pods: Sequence[PodInfo]) -> list[PodInfo]:
    """Returns these members, and the stand-ins of their controllers. If they are all, so are all others."""
    owners = {pod.owner for pod in gang.members if pod.uid in uids}
    if len(uids) == len(gang.members):
        owners.add(None)
    return [pod for pod in pods if pod.uid in uids or (pod.uid.startswith(EXPECTED) and pod.owner in owners)]


def _selects(term: PodTerm, pod: PodInfo) -> bool:
    """True if the term, which a pod of the same namespace has, matches this pod."""
    at_home = not term.namespaces or pod.namespace in term.namespaces
    return at_home and term.selector is not None and term.selector.matches(pod.labels)


def _domains(key: str, targets: Targets) -> Mapping[str, frozenset[int]]:
    nodes = defaultdict(list)
    for index, node in zip(targets.usable, targets.usable_nodes(), strict=True):
        if key in node.labels:
            nodes[node.labels[key]].append(index)
    return {value: frozenset(indices) for value, indices in sorted(nodes.items())}
