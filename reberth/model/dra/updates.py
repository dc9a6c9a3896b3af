"""Applies a change of a DRA object to a ledger: to its tables, and to the nodes and pods that it bears on."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from reberth.model.dra.objects import Claim, DraObject, Template
from reberth.model.node import NodeInfo

if TYPE_CHECKING:
    from reberth.model.ledger import Ledger

NodeChanges = list[tuple[NodeInfo, NodeInfo]]
"""Nodes whose devices have changed, each as it was and as it is."""


def replace_object(ledger: "Ledger", uid: str, new: DraObject | None) -> NodeChanges:
    inventory, version = ledger.dra.inventory, ledger.dra.inventory.version
    if isinstance(new, Claim | Template) or (new is None and uid not in inventory):
        _replace_claim(ledger, uid, new)
        return []
    before = [ledger.slots[name].node for name in inventory.replace(uid, new) if name in ledger.slots]
    for node in before:
        ledger.put_node(node)
    if inventory.version != version:
        _count_again(ledger, [*ledger.waiting, *ledger.dra.unallocated])
    return [(node, ledger.slots[node.name].node) for node in before]


def set_released(ledger: "Ledger", uid: str, released: bool) -> None:
    """Frees, or takes again, the devices of a pod that counts on no node."""
    claims = ledger.dra.claims
    if uid in claims.by_user and (uid in claims.released) != released:
        (claims.released.add if released else claims.released.discard)(uid)
        _recount_nodes_of(ledger, claims.by_user[uid])


def _replace_claim(ledger: "Ledger", uid: str, new: Claim | Template | None) -> None:
    old = ledger.dra.claims.replace(uid, new)
    if not (ledger.slots or ledger.pods) or (changed := new or old) is None:
        return
    claims = [one for one in (old, new) if isinstance(one, Claim)]
    _recount_nodes_of(ledger, claims)
    _count_again(ledger, {claim.user for claim in claims if claim.user})
    if not (isinstance(changed, Claim) and changed.generated):  # pods refer to it by name
        pods = (ledger.pods[uid] for uid in (*ledger.waiting, *ledger.dra.unallocated))
        naming = (p for p in pods for one in p.resource_claims if changed.name in (one.claim, one.template))
        _count_again(ledger, {pod.uid for pod in naming if pod.namespace == changed.namespace})


def _recount_nodes_of(ledger: "Ledger", claims: Iterable[Claim]) -> None:
    pools = {pool for claim in claims for pool, _ in claim.devices}
    for name in {name for pool in pools for name in ledger.dra.inventory.nodes_of(pool)}:
        if slot := ledger.slots.get(name):
            ledger.recount(slot.node)


def _count_again(ledger: "Ledger", uids: Iterable[str]) -> None:
    for pod in [ledger.pods[uid] for uid in uids if uid in ledger.pods]:
        if ledger.dra.may_use(pod):
            ledger.put_pod(pod)
