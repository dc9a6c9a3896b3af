"""Keeps a RepairPolicy's list of unhealthy nodes, and decides what is due for each. It does no I/O."""

import math
from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import NamedTuple

from reberth.api.base import epoch, seconds, timestamp
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.repair_policy import REPAIR_ALLOWED, TOO_MANY_UNHEALTHY, RepairPolicy, Signal, UnhealthyNode
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.selectors import Selector
from reberth.model.wording import counted
from reberth.planner.request import selector_of
from reberth_controller.controllers.repair_policy import triggers

GATHERING = 5.0
"""Seconds before any drain, so that the breaker sees a fault that reaches many nodes one after another."""
RECOVERY = 15.0
"""Seconds after the breaker closes in which nothing starts: the other nodes may be about to recover too."""
_NEVER_CORDONED = 600.0
"""Seconds for which a node that its drain did not cordon must be healthy before it can get another."""
_MOST_LISTED = 1000
_RECOVERING, _WITHIN_LIMIT = "Recovering", "WithinLimit"
_NO_NODES = "No node matches nodeSelector. Check it against `kubectl get nodes --show-labels`."


class Step(Enum):
    DRAIN = auto()
    UNCORDON = auto()
    FORGET = auto()


class Due(NamedTuple):
    step: Step
    at: float


def track(policy: RepairPolicy, ledger: Ledger, flapped: Mapping[str, Set[str]], now: float) -> set[str]:
    """Brings the status's nodes and counts up to date. Returns the names of all that a trigger matches.

    `flapped` has, by node, the triggers that have begun or ceased to match since the last call.
    """
    spec, status = policy.spec, policy.status
    selector = _selector(policy)
    known = {(entry.name, entry.uid): entry for entry in status.nodes}
    entries, status.selected_nodes = [], 0
    for node in (slot.node for slot in ledger.slots.values()):
        entry, selected = known.get((node.name, node.uid)), selector.matches(node.labels)
        status.selected_nodes += selected
        drained = entry is not None and entry.drain is not None
        if (titles := triggers.matching(spec, node) if selected or drained else []) or drained:
            entry = entry or UnhealthyNode(name=node.name, uid=node.uid, seen_at=timestamp(now))
            _update(entry, node, titles, flapped.get(node.name, frozenset()), now)
            entries.append(entry)
    closed = (is_closed_for_drain(ledger.slots[entry.name].node) for entry in entries)
    status.unhealthy_nodes = sum(bool(e.signals or shut) for e, shut in zip(entries, closed, strict=True))
    entries.sort(key=lambda entry: (entry.drain is None, entry.seen_at, entry.name))
    status.nodes = entries[: max(_MOST_LISTED, sum(entry.drain is not None for entry in entries))]
    return {entry.name for entry in entries if entry.signals}


def is_selected(policy: RepairPolicy, node: NodeInfo) -> bool:
    return _selector(policy).matches(node.labels)


def _selector(policy: RepairPolicy) -> Selector:
    return selector_of(policy.spec.node_selector) or Selector()


def _update(entry: UnhealthyNode, node: NodeInfo, titles: list[str], flapped: Set[str], now: float) -> None:
    unbroken = {signal.trigger: signal for signal in entry.signals if signal.trigger not in flapped}
    entry.signals = [unbroken.get(name) or Signal(trigger=name, since=timestamp(now)) for name in titles]
    if titles:
        entry.healthy_since = None
    elif flapped or entry.healthy_since is None:
        entry.healthy_since = timestamp(now)
    if entry.drain and is_closed_for_drain(node):
        entry.was_cordoned = True


def most_unhealthy(policy: RepairPolicy) -> int:
    limit = policy.spec.max_unhealthy
    return (
        limit if isinstance(limit, int) else -(-int(limit.rstrip("%")) * policy.status.selected_nodes // 100)
    )


def set_breaker(policy: RepairPolicy, now: float) -> None:
    """Sets the condition RepairAllowed from the counts."""
    status, most, before = policy.status, most_unhealthy(policy), policy.status.condition(REPAIR_ALLOWED)
    count = f"{status.unhealthy_nodes} of {counted(status.selected_nodes, 'node')} unhealthy"
    message = f"{count}; maxUnhealthy allows {most}"
    if status.unhealthy_nodes > most:
        reason = TOO_MANY_UNHEALTHY
        message += (
            ". No drain starts. Fix the signal or the nodes, and uncordon those that are repaired, "
            "or raise maxUnhealthy."
        )
    elif before and (before.status == "False" or now < drains_start_at(policy)):
        reason = _RECOVERING
    else:
        reason = _WITHIN_LIMIT
    allowed, generation = reason != TOO_MANY_UNHEALTHY, policy.metadata.generation
    status.set_condition(REPAIR_ALLOWED, allowed, reason, message, generation=generation, now=now)


def drains_start_at(policy: RepairPolicy) -> float:
    """Returns the time from which the breaker lets drains start."""
    breaker = policy.status.condition(REPAIR_ALLOWED)
    if breaker is None or breaker.status != "True":
        return math.inf
    return epoch(breaker.last_transition_time) + RECOVERY if breaker.reason == _RECOVERING else 0.0


def has_ended(entry: UnhealthyNode) -> bool:
    return entry.drain_phase in (*FINAL_PHASES, Phase.PREVIEWED)


def next_step(policy: RepairPolicy, entry: UnhealthyNode, node: NodeInfo) -> Due | None:
    """Returns what is to be done next for the node, and when. None if that depends on a change."""
    spec = policy.spec
    if entry.drain_uid is None and (first := triggers.first_to_last(spec, entry)):
        at = max(first[0], epoch(entry.seen_at) + 1 + GATHERING, drains_start_at(policy))
        return None if spec.suspend or at == math.inf else Due(Step.DRAIN, at)
    if entry.healthy_since is None:
        return None
    healthy_from = epoch(entry.healthy_since) + 1
    if is_closed_for_drain(node):
        after = None if spec.suspend else spec.uncordon_after
        return None if after is None else Due(Step.UNCORDON, healthy_from + seconds(after))
    if entry.drain_uid is None or has_ended(entry):
        return Due(Step.FORGET, 0.0 if entry.was_cordoned else healthy_from + _NEVER_CORDONED)
    return None


def summary(policy: RepairPolicy) -> str:
    """Returns one line on the policy's nodes."""
    status = policy.status
    if (breaker := status.condition(REPAIR_ALLOWED)) and breaker.status == "False":
        return breaker.message
    if not status.nodes:
        return (
            f"All of {counted(status.selected_nodes, 'node')} healthy" if status.selected_nodes else _NO_NODES
        )
    entry = next((entry for entry in status.nodes if entry.signals), status.nodes[0])
    state = f"has the {entry.signals[0].trigger}" if entry.signals else "is healthy again"
    if entry.drain_uid:
        state += f"; NodeDrain {entry.drain} is {entry.drain_phase or 'starting'}"
    more = f" (and {len(status.nodes) - 1} more)" if status.nodes[1:] else ""
    return f"{'Suspended. ' if policy.spec.suspend else ''}{entry.name} {state}{more}"
