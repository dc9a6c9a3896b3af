"""Keeps a RepairPolicy's list of unhealthy nodes in step with the ledger. It does no I/O."""

from collections.abc import Mapping, Set

from reberth.api.base import timestamp
from reberth.api.repair_policy import RepairPolicy, Signal, UnhealthyNode
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.selectors import Selector
from reberth.planner.request import selector_of
from reberth_controller.controllers.repair_policy import triggers

_MOST_LISTED = 1000


def track(policy: RepairPolicy, ledger: Ledger, flapped: Mapping[str, Set[str]], now: float) -> set[str]:
    """Brings the status's nodes and counts up to date. Returns the names of all that a trigger matches.

    `flapped` has, by node, the triggers that have begun or ceased to match since the last call.
    """
    status, selector = policy.status, _selector(policy)
    known = {(entry.name, entry.uid): entry for entry in status.nodes}
    entries, status.selected_nodes, status.unhealthy_nodes = [], 0, 0
    for node in (slot.node for slot in ledger.slots.values()):
        entry, selected = known.get((node.name, node.uid)), selector.matches(node.labels)
        status.selected_nodes += selected
        if (entry and entry.drain) or (selected and triggers.matching(policy.spec, node)):
            entry = entry or UnhealthyNode(name=node.name, uid=node.uid, seen_at=timestamp(now))
            _update(policy, entry, node, flapped.get(node.name, frozenset()), now)
            status.unhealthy_nodes += bool(entry.signals) or is_closed_for_drain(node)
            entries.append(entry)
    entries.sort(key=lambda entry: (entry.drain is None, entry.seen_at, entry.name))
    status.nodes = entries[: max(_MOST_LISTED, sum(entry.drain is not None for entry in entries))]
    return {entry.name for entry in entries if entry.signals}


def concerns(policy: RepairPolicy, old: NodeInfo, new: NodeInfo) -> bool:
    """True if this change to a node bears on the policy, other than by a trigger's match."""
    selector = _selector(policy)
    before, after = (
        (selector.matches(node.labels), is_closed_for_drain(node), triggers.is_unknown(policy.spec, node))
        for node in (old, new)
    )
    return before != after


def _selector(policy: RepairPolicy) -> Selector:
    return selector_of(policy.spec.node_selector) or Selector()


def _update(
    policy: RepairPolicy, entry: UnhealthyNode, node: NodeInfo, flapped: Set[str], now: float
) -> None:
    titles = triggers.matching(policy.spec, node)
    unbroken = {signal.trigger: signal for signal in entry.signals if signal.trigger not in flapped}
    entry.signals = [unbroken.get(name) or Signal(trigger=name, since=timestamp(now)) for name in titles]
    if titles or triggers.is_unknown(policy.spec, node):
        entry.healthy_since = None
    elif flapped or entry.healthy_since is None:
        entry.healthy_since = timestamp(now)
    if entry.drain and is_closed_for_drain(node):
        entry.was_cordoned = True
