"""Decides, from the ledger alone, how far each node's maintenance has come."""

from reberth.api import names
from reberth.api.base import epoch, seconds, timestamp
from reberth.api.moves import Blocker
from reberth.api.node_rollout import (
    IN_MAINTENANCE,
    Maintenance,
    NodeProgress,
    NodeRollout,
    RolloutNode,
    RolloutReason,
)
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.selectors import Selector
from reberth.planner.request import selector_of

GO_ON = "raise spec.retries, or run `reberth roll` again"
DELETED_TOO_SOON = "was deleted before its turn"


def node_of(ledger: Ledger, entry: RolloutNode) -> NodeInfo | None:
    """Returns the entry's node, unless that has gone or another has its name."""
    slot = ledger.slots.get(entry.name)
    return slot.node if slot and slot.node.uid == entry.uid else None


def answer_to(rollout: NodeRollout, node: NodeInfo | None) -> str | None:
    """Returns the node's maintenance label, unless it is left from before this rollout set it."""
    asked = (
        node is not None and node.annotations.get(names.MAINTENANCE_FOR_ANNOTATION) == rollout.metadata.uid
    )
    return node.labels.get(names.MAINTENANCE_LABEL, "") if node and asked else None


def why_unfit(ledger: Ledger, entry: RolloutNode, node: NodeInfo | None) -> str | None:
    """Returns the words, to follow its name, that say why the node may not take pods yet."""
    if node is None or node.terminating:
        return "is deleted, and no new node has its name or matches nodeSelector"
    if not node.ready:
        return "is not Ready"
    gpus = ledger.gpus(node.allocatable)
    return f"has {gpus} of its {entry.gpus} GPUs" if gpus < entry.gpus else None


def follow(rollout: NodeRollout, ledger: Ledger, now: float) -> None:
    """Brings the nodes' entries up to date, and notes the first failure in the status."""
    for entry in rollout.status.nodes_in(NodeProgress.PENDING):
        if node := node_of(ledger, entry):
            entry.gpus = max(entry.gpus, ledger.gpus(node.allocatable))
        else:
            entry.state, entry.message = NodeProgress.SKIPPED, DELETED_TOO_SOON
    for entry in rollout.status.nodes_in(*IN_MAINTENANCE):
        if node_of(ledger, entry) is None:
            adopt_replacement(rollout, ledger, entry)
        if failure := _advance(rollout, ledger, entry, now):
            entry.state, entry.message = (
                NodeProgress.FAILED,
                failure.first_sentence.removeprefix(f"{entry.name} "),
            )
            entry.reason = failure.reason
            rollout.status.failure = rollout.status.failure or failure


def deadline_of(rollout: NodeRollout, entry: RolloutNode) -> float:
    """Returns when the node's maintenance times out. The stored time is rounded down to the second."""
    return epoch(entry.ready_at or timestamp(0)) + 1 + seconds(rollout.spec.maintenance_timeout)


def _advance(rollout: NodeRollout, ledger: Ledger, entry: RolloutNode, now: float) -> Blocker | None:
    node = node_of(ledger, entry)
    answer, unfit = answer_to(rollout, node), why_unfit(ledger, entry, node)
    if answer == Maintenance.FAILED:
        return _failure(RolloutReason.MAINTENANCE_FAILED, entry, "is labelled failed", "Repair it")
    if answer == Maintenance.SKIP:
        entry.state, entry.message = NodeProgress.SKIPPED, "is labelled skip, and stays cordoned"
        return None
    if node is None or answer == Maintenance.DONE:
        entry.state = NodeProgress.VERIFYING
    elif answer == Maintenance.READY:  # also if it is asked for a second time
        entry.state = NodeProgress.MAINTENANCE
    if entry.state == NodeProgress.VERIFYING and not unfit:
        entry.state, entry.message = NodeProgress.DONE, None
        return None
    if entry.state == NodeProgress.VERIFYING:
        entry.message = unfit
    elif answer in (None, Maintenance.READY):
        entry.message = "waits for its maintenance"
    else:
        entry.message = f"has {answer!r} in the label {names.MAINTENANCE_LABEL}, not done, failed or skip"
    if now >= deadline_of(rollout, entry):
        late = f"still {entry.message} after {rollout.spec.maintenance_timeout}"
        return _failure(
            RolloutReason.MAINTENANCE_TIMED_OUT, entry, late, "See to that, or raise maintenanceTimeout"
        )
    return None


def _failure(reason: RolloutReason, entry: RolloutNode, what: str, remedy: str) -> Blocker:
    skip = f"To leave it out, first label it {names.MAINTENANCE_LABEL}={Maintenance.SKIP}"
    return Blocker(
        reason=reason, message=f"{entry.name} {what}. It stays cordoned. {remedy}; then {GO_ON}. {skip}."
    )


def adopt_replacement(rollout: NodeRollout, ledger: Ledger, entry: RolloutNode) -> bool:
    """Gives a deleted node's entry to a new node of its name, or else of the pool. False if there is none."""
    status, selector = rollout.status, selector_of(rollout.spec.node_selector) or Selector()
    taken, awaited = (
        {known.uid for known in status.nodes},
        {known.name for known in status.nodes_in(*IN_MAINTENANCE)},
    )

    def may_replace(node: NodeInfo) -> bool:
        is_new = node.name not in awaited and node.created >= (entry.ready_at or "")
        return node.name == entry.name or (is_new and selector.matches(node.labels))

    others = (slot.node for slot in ledger.slots.values() if slot.node.uid not in taken)
    if not (found := [node for node in others if may_replace(node) and not node.terminating]):
        return False
    node = min(found, key=lambda node: (node.name != entry.name, node.created, node.name))
    entry.replaces, entry.state = entry.replaces or entry.name, NodeProgress.VERIFYING
    entry.name, entry.uid = node.name, node.uid
    return True
