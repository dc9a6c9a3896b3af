"""Decides what is due next for each of a RepairPolicy's unhealthy nodes. It does no I/O."""

import math
from enum import Enum, auto
from typing import NamedTuple

from reberth.api.base import seconds
from reberth.api.moves import Phase
from reberth.api.nodedrain import Cordon
from reberth.api.repair_policy import REPAIR_ALLOWED, RepairDrain, RepairPolicy, UnhealthyNode
from reberth.model.wording import and_more, counted
from reberth.planner.eligibility.sources import NO_NODE_MATCHES
from reberth_controller.controllers.repair_policy import breaker
from reberth_controller.controllers.repair_policy.triggers import after, first_to_last

_GATHERING = 5.0
"""Seconds before any drain, so that the breaker sees a fault that reaches many nodes one after another."""
_FIRST_RETRY, _LONGEST_RETRY = 300.0, 3600.0
_RECOVERED = 600.0
"""Seconds of health after which a fault counts as over, where neither an option nor an uncordon says so."""


class Step(Enum):
    DRAIN = auto()
    CANCEL = auto()
    UNCORDON = auto()
    FORGET = auto()


class Due(NamedTuple):
    step: Step
    at: float


class Standing(NamedTuple):
    """What bears on a node besides its entry."""

    is_closed: bool
    drained_by: str | None = None
    """Another policy that has drained it."""
    is_unhealthy_elsewhere: bool = False
    """If true, another policy's trigger matches it."""


def next_step(policy: RepairPolicy, entry: UnhealthyNode, standing: Standing) -> Due | None:
    """Returns what is to be done next for the node, and when. None if that depends on a change."""
    if entry.signals:
        at = max(_drain_due(policy, entry, standing), breaker.drains_start_at(policy))
        return None if policy.spec.suspend or at == math.inf else Due(Step.DRAIN, at)
    if entry.healthy_since is None or entry.drain is None:
        return None
    uncordon_after = None if policy.spec.suspend else policy.spec.uncordon_after
    reopens_at = math.inf if uncordon_after is None else after(entry.healthy_since, seconds(uncordon_after))
    recovered_at = after(entry.healthy_since, _RECOVERED)
    if entry.drain.uid and not entry.drain.ended_at:
        at = min(reopens_at, recovered_at if entry.drain.phase == Phase.WAITING else math.inf)
        return None if at == math.inf else Due(Step.CANCEL, at)
    if not standing.is_closed:
        return Due(Step.FORGET, 0.0 if entry.was_cordoned else recovered_at)
    may_reopen = entry.cordoned_by and reopens_at < math.inf and not standing.is_unhealthy_elsewhere
    return Due(Step.UNCORDON, reopens_at) if may_reopen else None


def _drain_due(policy: RepairPolicy, entry: UnhealthyNode, standing: Standing) -> float:
    """Returns when an unhealthy node is to get a drain, the breaker aside. Infinite if it is not."""
    drain, options = entry.drain, policy.spec.drain
    if standing.drained_by or (
        not standing.is_closed and (options.cordon == Cordon.EXTERNAL or is_retry(entry))
    ):
        return math.inf
    lasted = max(first_to_last(policy.spec, entry)[0], after(entry.seen_at, _GATHERING))
    if drain is None or drain.uid is None or (drain.is_preview and not options.dry_run):
        return lasted
    if drain.ended_at and _left_pods(drain) and standing.is_closed and not options.dry_run:
        pause = min(_FIRST_RETRY * 2 ** min(drain.attempt - 1, 10), _LONGEST_RETRY)
        return max(lasted, after(drain.ended_at, pause))
    return math.inf


def next_attempt(entry: UnhealthyNode) -> int:
    """Returns the number of the drain that is about to be created for the node."""
    if entry.drain is None or entry.drain.is_preview:
        return 1
    return entry.drain.attempt + (entry.drain.uid is not None)


def is_retry(entry: UnhealthyNode) -> bool:
    return next_attempt(entry) > 1


def has_drained(entry: UnhealthyNode) -> bool:
    """True if the policy has taken the node on, so that no other is to drain it."""
    return entry.drain is not None and not entry.drain.is_preview


def _left_pods(drain: RepairDrain) -> bool:
    """True if there was no plan for some pods, or the policy called the wait for one off."""
    return drain.phase in (Phase.PARTIALLY_DRAINED, Phase.REFUSED) or bool(drain.called_off)


def is_stuck(entry: UnhealthyNode) -> bool:
    """True for an unhealthy node whose drain has ended with pods still on it."""
    drain = entry.drain
    return bool(entry.signals and drain and (_left_pods(drain) or drain.phase == Phase.FAILED))


def summary(policy: RepairPolicy, standings: dict[str, Standing]) -> str:
    """Returns one line on the policy's nodes, about the one that most needs a person."""
    status = policy.status
    if breaker.is_open(policy) and (condition := status.condition(REPAIR_ALLOWED)):
        return condition.message
    if not status.nodes:
        healthy = f"All of {counted(status.selected_nodes, 'node')} healthy"
        return healthy if status.selected_nodes else NO_NODE_MATCHES
    entry = max(status.nodes, key=lambda entry: (is_stuck(entry), bool(entry.signals)))
    state = "is healthy again" if entry.healthy_since else "has a condition that is Unknown"
    state = f"has the {entry.signals[0].trigger}" if entry.signals else state
    if entry.drain and entry.drain.uid:
        state += f"; NodeDrain {entry.drain.name} is {entry.drain.phase or 'starting'}"
    elif other := standings[entry.name].drained_by:
        state += f", and is left to RepairPolicy {other}"
    elif policy.spec.drain.cordon == Cordon.EXTERNAL and not standings[entry.name].is_closed:
        state += ", and is drained once it is cordoned"
    more = and_more(len(status.nodes))
    return f"{'Suspended. ' if policy.spec.suspend else ''}{entry.name} {state}{more}"
