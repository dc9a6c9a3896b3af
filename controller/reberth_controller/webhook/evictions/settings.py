"""The admin's settings for intercepted evictions, from the controller's flags."""

import json
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import Field, ValidationError

from reberth.api.base import Duration, seconds
from reberth.api.gangs import Gangs
from reberth.api.nodedrain import NodeDrainOptions, UnmanagedPods, WhenBlocked
from reberth.api.pod_rules import read_pod_rules
from reberth.kube.client.api import Json

OUTCOME_STANDS = 600
"""Seconds for which a finished NodeDrain still decides the evictions of the pods that it left."""

_OTHER_PODS = "would let whoever may evict one pod restart other people's"
_RULED_OUT = {
    "maxExtraMoves": _OTHER_PODS,
    "preemptNegativePriority": _OTHER_PODS,
    "podSelector": "is up to the tool that evicts; to leave pods alone, add a pod rule that says Skip",
    "cordon": "is up to the tool that evicts",
    "onDelete": "is up to the tool that evicts",
    "dryRun": "would move no pod",
    "reason": "is set by Reberth",
}


class Fallback(StrEnum):
    """What becomes of an eviction when there is no plan for its pod, or the delay is over."""

    ALLOW = "Allow"
    REFUSE = "Refuse"


class _Options(NodeDrainOptions):
    """The tool has chosen to evict these pods already, so by default none is refused for what it loses."""

    gangs: Gangs | None = Gangs.RESTART
    unmanaged_pods: UnmanagedPods = UnmanagedPods.DELETE
    delete_empty_dir_data: bool = True
    wait_timeout: Duration | None = "10m"
    ttl_seconds_after_finished: int | None = Field(24 * 3600, ge=OUTCOME_STANDS, le=2**31 - 1)


@dataclass(frozen=True)
class Interception:
    max_delay: float = 90.0
    """Seconds. The default ends before cluster-autoscaler gives up, which is after two minutes."""
    fallback: Fallback = Fallback.ALLOW
    options: NodeDrainOptions = field(default_factory=_Options)

    def drain_options(self) -> Json:
        """Returns the options of each NodeDrain, with the defaults that suit the fallback."""
        # Evictions that pass do so whatever else moves, so what has room had better go first.
        passing = self.fallback == Fallback.ALLOW
        defaults = {"allow_partial": True} if passing else {"when_blocked": WhenBlocked.WAIT}
        unset = {key: value for key, value in defaults.items() if key not in self.options.model_fields_set}
        return self.options.model_copy(update=unset).to_json()


def read_options(text: str) -> NodeDrainOptions:
    """Parses and validates a NodeDrain's options from JSON. Raises ValueError, naming the field."""
    try:
        options = _Options.model_validate_json(text, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'the options'}: {first['msg']}") from error
    given = options.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    for name in _RULED_OUT.keys() & given.keys():
        raise ValueError(f"{name} {_RULED_OUT[name]}. Leave it out.")
    if not seconds(options.pod_ready_timeout):
        raise ValueError("podReadyTimeout must be above zero")
    if options.wait_timeout is None:
        raise ValueError("waitTimeout must be set, or a drain would outlast the tool that asked for it")
    read_pod_rules(json.dumps(given.get("podRules", [])))
    return options
