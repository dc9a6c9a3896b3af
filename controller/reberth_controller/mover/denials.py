"""Words the way out when RBAC or admission denies one of an operation's requests."""

from reberth.actions.evict import is_webhook_denial
from reberth.api.kinds import NODE_DRAIN
from reberth.planner.eligibility.pdb_advice import RETRY_RULE
from reberth_controller.mover.operation import Operation

ALLOW = "Allow that for Reberth."


def way_out_of_suspension(why: str) -> str:
    """Returns the way out when a write to a gang's owner is denied with this message."""
    by_rbac = "cannot patch resource" in why
    return "Set the chart's value drain.allowGangSuspension to true." if by_rbac else ALLOW


def way_out_of_eviction(operation: Operation, source: str | None, why: str) -> str:
    """Returns the way out when an eviction from the node `source` is denied with this message."""
    drained = operation.kind == NODE_DRAIN and any(node.name == source for node in operation.status.nodes)
    if not (drained and is_webhook_denial(why)):
        return ALLOW
    retry = RETRY_RULE.format(action="Move")
    return f"{ALLOW} If the webhook's operator moves the pod itself when asked to evict it, add {retry}."
