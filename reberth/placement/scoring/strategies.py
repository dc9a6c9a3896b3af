"""Strategies that choose the best of the nodes that fit a pod. A strategy reads only the ledger."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Final

from reberth.model.ledger import Ledger, NodeState
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, MEMORY
from reberth.placement.rules.all_rules import misfit
from reberth.placement.scoring.keep_whole import cpu_pod_ranks, gpu_pod_ranks, recent_mix

Rank = tuple[int, ...]
"""Lower is better. Equally good nodes rank equal, so that the caller's own preferences can break the tie."""
Tiers = Iterable[Sequence[str]]
"""For each rank, best first, the sorted names of its nodes. Read them before the ledger changes."""


class Strategy(ABC):
    name: str

    @abstractmethod
    def rank(self, ledger: Ledger, pod: PodInfo, slots: Iterable[NodeState]) -> list[Rank]:
        """Returns a rank for each node, in order. The caller has checked that the pod fits them."""

    def tiers(self, ledger: Ledger, pod: PodInfo) -> Tiers | None:
        """Returns the nodes that may fit, by rank; None if no index has them."""
        return None

    def choose(self, ledger: Ledger, pod: PodInfo) -> str | None:
        """Returns the best node that fits the pod, and of equal ones the first by name."""
        if (tiers := self.tiers(ledger, pod)) is not None:
            in_order = (name for tier in tiers for name in tier)
            return next((name for name in in_order if misfit(pod, ledger.slots[name]) is None), None)
        slots = [slot for slot in ledger.slots.values() if misfit(pod, slot) is None]
        names = (slot.node.name for slot in slots)
        return min(zip(self.rank(ledger, pod, slots), names, strict=True))[1] if slots else None


@dataclass(frozen=True)
class _ByFreeGpus(Strategy):
    name: str
    sign: int
    """1 prefers the fewest free GPUs, -1 the most."""

    def rank(self, ledger: Ledger, pod: PodInfo, slots: Iterable[NodeState]) -> list[Rank]:
        first, *others = _ranked_resources(ledger, pod)
        if not others:
            return [self._rank(slot.free.get(first, 0)) for slot in slots]
        amounts = ([slot.free.get(resource, 0) for resource in (first, *others)] for slot in slots)
        return [self._rank(min(free) if min(free) < 0 else sum(free)) for free in amounts]

    def tiers(self, ledger: Ledger, pod: PodInfo) -> Tiers | None:
        resource, *others = _ranked_resources(ledger, pod)
        if others:
            return None
        needed = pod.requests.get(resource, 0)
        index = ledger.by_free(resource)
        enough = (free for free in index if free >= needed or not needed)
        return [index[free] for free in sorted(enough, key=self._rank)]

    def _rank(self, free: int) -> Rank:
        # A node that has lost GPUs under its pods has the fewest free of all, and must not win by it.
        return (1, -free) if free < 0 else (0, self.sign * free)


class _KeepWhole(Strategy):
    name = "keep-whole"

    def rank(self, ledger: Ledger, pod: PodInfo, slots: Iterable[NodeState]) -> list[Rank]:
        ranks, listed = gpu_pod_ranks if _asks_for_gpus(ledger, pod) else cpu_pod_ranks, list(slots)
        first, *others = (
            ranks(recent_mix(ledger, resource), resource, pod.requests, listed)
            for resource in _ranked_resources(ledger, pod)
        )
        if not others:
            return first
        return [tuple(map(sum, zip(*each, strict=True))) for each in zip(first, *others, strict=True)]

    def tiers(self, ledger: Ledger, pod: PodInfo) -> Tiers | None:
        resource, *others = _ranked_resources(ledger, pod)
        if others or not pod.requests.get(resource):
            return None
        gpus, cpu, memory = (pod.requests.get(name, 0) for name in (resource, CPU, MEMORY))
        groups = [
            nodes
            for (free_gpus, free_cpu, free_memory, *_), nodes in ledger.by_room(resource).items()
            if free_gpus >= gpus and (free_cpu >= cpu or not cpu) and (free_memory >= memory or not memory)
        ]
        if not groups:
            return ()
        by_rank: dict[Rank, list[Sequence[str]]] = {}
        ranks = self.rank(ledger, pod, (ledger.slots[nodes[0]] for nodes in groups))
        for rank, nodes in zip(ranks, groups, strict=True):
            by_rank.setdefault(rank, []).append(nodes)
        return (
            tied[0] if len(tied := by_rank[rank]) == 1 else sorted(chain(*tied)) for rank in sorted(by_rank)
        )


class SparingGpus(Strategy):
    """Puts a GPU-less pod where it leaves the fewest GPUs short of CPU or memory; others by `strategy`."""

    def __init__(self, strategy: Strategy) -> None:
        self.name, self._strategy = strategy.name, strategy

    def rank(self, ledger: Ledger, pod: PodInfo, slots: Iterable[NodeState]) -> list[Rank]:
        return (self._strategy if _asks_for_gpus(ledger, pod) else KEEP_WHOLE).rank(ledger, pod, slots)

    def tiers(self, ledger: Ledger, pod: PodInfo) -> Tiers | None:
        return self._strategy.tiers(ledger, pod) if _asks_for_gpus(ledger, pod) else None


class ByModel(Strategy):
    """Ranks nodes by their model of GPU first, and by the given strategy within a model."""

    def __init__(self, strategy: Strategy, order: Callable[[str], float]) -> None:
        """Wraps `strategy`. `order` gives a lower number to a better GPU model."""
        self.name, self._strategy, self._order = strategy.name, strategy, order

    def rank(self, ledger: Ledger, pod: PodInfo, slots: Iterable[NodeState]) -> list[Rank]:
        listed = list(slots)
        models = [ledger.model_of(slot.node) for slot in listed]
        orders = {model: self._order(model) for model in set(models)}
        places = {order: place for place, order in enumerate(sorted(set(orders.values())))}
        within = self._strategy.rank(ledger, pod, listed)
        return [(places[orders[model]], *rank) for model, rank in zip(models, within, strict=True)]


def _asks_for_gpus(ledger: Ledger, pod: PodInfo) -> bool:
    return any(map(pod.requests.get, ledger.gpu_resources))


def _ranked_resources(ledger: Ledger, pod: PodInfo) -> tuple[str, ...]:
    """Returns the kinds of GPU that the pod asks for; every kind, if it asks for none."""
    return tuple(name for name in ledger.gpu_resources if pod.requests.get(name)) or ledger.gpu_resources


BEST_FIT: Final[Strategy] = _ByFreeGpus("best-fit", 1)
"""The node that is left with the fewest free GPUs, which keeps whole nodes free for large pods."""
SPREAD: Final[Strategy] = _ByFreeGpus("spread", -1)
"""The node that is left with the most free GPUs, so that losing one node loses the least."""
KEEP_WHOLE: Final[Strategy] = _KeepWhole()
"""The node that the cluster's large pods will miss the least, and where no GPU is left without CPU."""

STRATEGIES: Final[Mapping[str, Strategy]] = {each.name: each for each in (BEST_FIT, SPREAD, KEEP_WHOLE)}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise ValueError(f"there is no strategy {name!r}; use one of {', '.join(STRATEGIES)}")
    return STRATEGIES[name]
