"""The breaker, which lets no drain start while too many of a RepairPolicy's nodes are unhealthy."""

import math

from reberth.api.base import epoch
from reberth.api.repair_policy import REPAIR_ALLOWED, TOO_MANY_UNHEALTHY, RepairPolicy
from reberth.model.wording import counted

_RECOVERY = 15.0
"""Seconds after the breaker closes in which nothing starts: the other nodes may be about to recover too."""
_RECOVERING, _WITHIN_LIMIT = "Recovering", "WithinLimit"
_WAY_OUT = "Fix the signal or the nodes, and uncordon those that are repaired, or raise maxUnhealthy."


def update(policy: RepairPolicy, now: float) -> None:
    """Sets the condition RepairAllowed from the status's counts."""
    status, most = policy.status, _most_unhealthy(policy)
    count = f"{status.unhealthy_nodes} of {counted(status.selected_nodes, 'node')} unhealthy"
    message = f"{count}; maxUnhealthy allows {most}"
    if status.unhealthy_nodes > most:
        reason, message = TOO_MANY_UNHEALTHY, f"{message}. No drain starts. {_WAY_OUT}"
    else:
        reason = _RECOVERING if now < drains_start_at(policy) else _WITHIN_LIMIT
    allowed, generation = reason != TOO_MANY_UNHEALTHY, policy.metadata.generation
    status.set_condition(REPAIR_ALLOWED, allowed, reason, message, generation=generation, now=now)


def is_open(policy: RepairPolicy) -> bool:
    return drains_start_at(policy) == math.inf


def drains_start_at(policy: RepairPolicy) -> float:
    """Returns the time from which the breaker lets drains start: never, while it is open."""
    if (condition := policy.status.condition(REPAIR_ALLOWED)) is None:
        return 0.0
    if condition.status != "True":
        return math.inf
    return epoch(condition.last_transition_time) + _RECOVERY if condition.reason == _RECOVERING else 0.0


def _most_unhealthy(policy: RepairPolicy) -> int:
    if isinstance(limit := policy.spec.max_unhealthy, int):
        return limit
    return math.ceil(int(limit.rstrip("%")) * policy.status.selected_nodes / 100)
