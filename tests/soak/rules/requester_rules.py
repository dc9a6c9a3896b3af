"""What a RepairPolicy and the webhook for other tools' evictions promise, beyond their drains' own rules."""

from reberth.api import names
from tests.soak.history import is_over


def a_fault_causes_one_drain(history, _):
    if history.end.all("RepairPolicy") and len(history.runs) != 1:
        yield f"one fault caused {len(history.runs)} drains"


def no_node_is_left_marked_unhealthy(history, _):
    for name, node in history.end.all("Node").items():
        if names.UNHEALTHY_LABEL in node["metadata"].get("labels", {}):
            yield f"{name} is left labelled as unhealthy"


def an_eviction_passes_only_for_a_cause(history, excuses):
    """A drain had found no plan for the pod, or had failed; or else the webhook did not answer in time."""
    for state, pod in () if excuses.evictions_may_pass else history.passed:
        if not any(_gave_up_on(drain, pod) for drain in state.all("NodeDrain").values()):
            yield f"the tool evicted {pod.name} at {state.revision}, though no drain had given up on it"


RULES = (a_fault_causes_one_drain, no_node_is_left_marked_unhealthy, an_eviction_passes_only_for_a_cause)
IN_THE_END = (no_node_is_left_marked_unhealthy,)


def _gave_up_on(drain, pod):
    status = drain.get("status", {})
    is_named = any(blocker.get("pod") == pod.name for blocker in status.get("blockers", ()))
    return is_named or status.get("failure") or (is_over(drain) and status["phase"] == "Refused")
