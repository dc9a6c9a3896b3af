"""Questions about a list of nodes. They change nothing, and no answer depends on the list's order."""

from collections.abc import Iterable

from reberth.manager.checks import check_unique, checked_items, checked_moves, checked_name, checked_seconds
from reberth.manager.errors import UnknownName, WrongType
from reberth.manager.moves import search_moves
from reberth.manager.values import Node, Pod, info_of, slot_of
from reberth.model.ledger import NodeState
from reberth.placement.rules.all_rules import misfit


def eligible_nodes(nodes: Iterable[Node], pod: Pod) -> list[str]:
    """Returns the names, sorted, of the nodes with room for the pod. An exact fit counts."""
    if not isinstance(pod, Pod):
        raise WrongType(f"pod must be a Pod, not {type(pod).__name__}")
    info = info_of(pod)
    return sorted(name for name, slot in _slots(nodes).items() if misfit(info, slot) is None)


def drain(
    nodes: Iterable[Node], node_name: str, *, time_limit: float | None = None, max_extra_moves: int = 0
) -> dict[str, str] | None:
    """Returns a new node for every pod of `node_name`, in move order; None only if no placement exists.

    If they do not fit as things are, up to `max_extra_moves` pods of other nodes move first.
    Raises SearchTimeout when `time_limit` seconds pass with neither a placement nor a proof.
    """
    seconds, extra = checked_seconds(time_limit), checked_moves(max_extra_moves)
    slots = _slots(nodes)
    check_unique("pods", (name for slot in slots.values() for name in slot.pods))
    if checked_name("node", node_name) not in slots:
        raise UnknownName(f"there is no node {node_name!r} among the {len(slots)} given")
    source = slots.pop(node_name)
    return search_moves(source, slots.values(), seconds, extra)


def _slots(nodes: Iterable[Node]) -> dict[str, NodeState]:
    checked = checked_items("nodes", nodes, Node)
    check_unique("nodes", (node.name for node in checked))
    return {node.name: slot_of(node) for node in checked}
