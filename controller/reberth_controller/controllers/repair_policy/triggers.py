"""Matches a RepairPolicy's triggers against a node, and reads since when each has matched."""

from contextlib import suppress

from reberth.api.base import epoch, seconds
from reberth.api.names import MAINTENANCE_FOR_ANNOTATION, MAINTENANCE_LABEL
from reberth.api.node_rollout import Maintenance
from reberth.api.repair_policy import RepairPolicySpec, Trigger, UnhealthyNode
from reberth.model.node import NodeInfo
from reberth.model.objects import Json, dig


def title(trigger: Trigger) -> str:
    """Returns the trigger as the status and messages name it: `condition KernelDeadlock=True`."""
    if condition := trigger.condition:
        return f"condition {condition.type}={condition.status}"
    signal = trigger.taint or trigger.label
    text = signal.key + ("" if signal.value is None else f"={signal.value}") if signal else ""
    effect = f":{trigger.taint.effect}" if trigger.taint and trigger.taint.effect else ""
    return f"{'taint' if trigger.taint else 'label'} {text}{effect}"


def matching(spec: RepairPolicySpec, node: NodeInfo) -> list[str]:
    """Returns the title of each trigger that matches the node. None does while a rollout has it serviced."""
    if (
        MAINTENANCE_FOR_ANNOTATION in node.annotations
        and node.awaited_by
        and node.labels.get(MAINTENANCE_LABEL) in (Maintenance.READY, Maintenance.DONE)
    ):
        return []
    return list(dict.fromkeys(title(trigger) for trigger in spec.triggers if _matches(trigger, node)))


def _matches(trigger: Trigger, node: NodeInfo) -> bool:
    if condition := trigger.condition:
        return node.conditions.get(condition.type) == condition.status
    if label := trigger.label:
        return label.key in node.labels and label.value in (None, node.labels[label.key])
    wanted = trigger.taint
    return wanted is not None and any(
        taint.key == wanted.key
        and wanted.value in (None, taint.value)
        and wanted.effect in (None, taint.effect)
        for taint in node.taints
    )


def condition_times(spec: RepairPolicySpec, node: Json | None) -> dict[str, float]:
    """Returns, by the title of each condition trigger, the `lastTransitionTime` that the node gives."""
    conditions = {found.get("type"): found for found in dig(node, "status", "conditions", default=())}
    times = {}
    for trigger in spec.triggers:
        if trigger.condition and (found := conditions.get(trigger.condition.type)):
            with suppress(ValueError):
                times[title(trigger)] = epoch(found.get("lastTransitionTime") or "")
    return times


def is_unknown(spec: RepairPolicySpec, node: NodeInfo) -> bool:
    """True if the node's health is not known: its kubelet is silent, or a trigger's condition is Unknown."""
    watched = (trigger.condition.type for trigger in spec.triggers if trigger.condition)
    return any(node.conditions.get(kind) == "Unknown" for kind in ("Ready", *watched))


def first_to_last(spec: RepairPolicySpec, node: UnhealthyNode) -> tuple[float, str]:
    """Returns when the first of the node's signals will have lasted for long enough, and its title."""
    since = {signal.trigger: signal.since for signal in node.signals}
    titled = ((title(trigger), seconds(trigger.lasting)) for trigger in spec.triggers)
    return min((after(since[name], lasting), name) for name, lasting in titled if name in since)


def after(stamp: str, delay: float) -> float:
    """Returns when that long has surely passed since a stored time, which is rounded down to the second."""
    return epoch(stamp) + 1 + delay
