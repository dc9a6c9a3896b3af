"""Finds the best of many candidate nodes through the ledger's index, without checking the rest.

On a large cluster a call costs what its reply costs: the scheduler decodes each name, and runs its own
scoring on every node that filter returns. With one winner it does not score at all.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, islice

from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.scoring.strategies import Strategy, Tiers
from reberth_extender import rules
from reberth_extender.protocol import Candidates

LONGEST = 100
"""Up to this many nodes, each gets a verdict. kube-scheduler's own sample is never smaller."""
LONGEST_TIE = 32
"""The most tied nodes returned: enough for the scheduler's spreading to have a choice in every zone."""

_PASSES = 2
"""A set of all the names costs about as much as this many passes over them."""


def winners(
    strategy: Strategy,
    ledger: Ledger,
    demand: rules.Demand,
    request: Candidates,
    guessed: Mapping[str, NodeState],
    quarantined: Collection[str],
) -> list[str]:
    """Returns the names of the best-ranked candidates that have room and are not in quarantine, if any.

    `guessed` has node states to use in place of the ledger's. A tie is cut to `LONGEST_TIE`, unless the pod
    has preferences, which may be for any node of it.
    """
    offered = guessed.keys() & request.names if guessed else ()
    slots = {name: guessed[name] for name in offered if name not in quarantined}
    apart = {*guessed, *quarantined}

    def cut(tied: Iterator[NodeState]) -> list[NodeState]:
        return list(tied) if request.has_preferences else _first(demand.pod, tied)

    tiers = strategy.tiers(ledger, demand.pod)
    if tiers is None:
        known = ledger.slots
        slots |= {name: known[name] for name in request.names if name in known and name not in apart}
    for tier in _offered(tiers or (), request.names, apart):
        if best := cut(filter(demand.countable, map(ledger.slots.__getitem__, tier))):
            if not slots:
                return [slot.node.name for slot in best]
            slots |= {slot.node.name: slot for slot in best}
            break
    scores = rules.score(strategy, ledger, demand, slots.values(), ())
    top = (slots[name] for name, points in scores.items() if points == rules.TOP_SCORE)
    return [slot.node.name for slot in cut(top)]


def _offered(tiers: Tiers, names: list[str], apart: set[str]) -> Iterator[Iterator[str]]:
    """Yields, for each tier of equally good nodes, those that are in `names` and not in `apart`.

    They come in the scheduler's order, so that a cut tie spans the zones, but from its middle: a node at the
    edge of the scheduler's sample can fall between later samples, and would stay part full.
    """
    middle = len(names) // 2
    offered: set[str] | None = None
    for place, tier in enumerate(tiers):
        if place == _PASSES:
            offered = set(names)
        tied = set(tier) if offered is None else offered.intersection(tier)
        tied -= apart
        if tied:
            in_order = chain(islice(names, middle, None), islice(names, middle))
            yield islice(filter(tied.__contains__, in_order), len(tied))


def _first(pod: PodInfo, tied: Iterator[NodeState]) -> list[NodeState]:
    """Returns up to `LONGEST_TIE` of the tied nodes. Those with an untolerated PreferNoSchedule go last."""
    welcome: list[NodeState] = []
    reluctant: list[NodeState] = []
    for slot in tied:
        (reluctant if slot.node.taints and _deters(slot.node, pod) else welcome).append(slot)
        if len(welcome) == LONGEST_TIE:
            break
    return (welcome + reluctant)[:LONGEST_TIE]


def _deters(node: NodeInfo, pod: PodInfo) -> bool:
    return any(taint.effect == "PreferNoSchedule" and not pod.tolerates(taint) for taint in node.taints)
