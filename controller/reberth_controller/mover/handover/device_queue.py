"""Hands a node's DRA devices to one pod, or one gang, at a time.

A scheduler takes the first free devices that suit a pod, which may be the only ones that suit another. And
two pods that are scheduled at the same moment can get the same device: from two schedulers, or from one
kube-scheduler before 1.34.4 (kubernetes/kubernetes#136269).
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from reberth.actions.hold_claims import claim_names
from reberth.api.moves import Move
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.allocator import Allocator
from reberth.placement.rules.misfit import shortfall
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.hold_index import needs_devices
from reberth_controller.mover.operation import Operation

_PATIENCE = 60.0
"""Seconds for which a pod waits for its node's slices, or behind a pod that has no hold."""
_IN_LINE = "waits for its turn at the devices of {}"

Pair = tuple[Move, PodInfo]


class DeviceQueue:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
        self._missed = Counter[str]()  # the turns that each pod or gang has had without being bound
        self._without_slices_since: dict[str, float] = {}  # these three by the move's UID
        self._behind_since: dict[str, float] = {}
        self._said: dict[str, str] = {}

    def is_ready(self, move: Move, pod: PodInfo) -> bool:
        """False, with the cause as the move's message, while no scheduler could allocate the pod's claims."""
        if awaited := self._awaited_slices(move, pod) or _awaited_claim(self._context.ledger, pod):
            self._say(move, awaited)
        elif move.uid in self._said:
            self._say(move, _IN_LINE.format(move.target_node))
        return not awaited

    def next_batch(self, node: str, pairs: Sequence[Pair]) -> list[Move]:
        """Returns the moves to hand over now: those that need no devices, and one pod or gang that does."""
        slot, allocator = self._context.ledger.slots.get(node), Allocator(self._context.ledger)
        groups: dict[str, list[Pair]] = defaultdict(list)
        for move, pod in pairs:
            if slot and slot.node.devices and allocator.pending([pod], slot.node):
                groups[move.unit].append((move, pod))
        queued = self._queued(list(groups.values()), slot.node, allocator) if slot and groups else {}
        for move, _ in pairs:
            self._say(move, queued.get(move.uid))
        return [move for move, _ in pairs if move.uid not in queued]

    def missed_turn(self, move: Move) -> None:
        """Sends the move's pod, or its gang, to the back of the queue on every node."""
        self._missed[move.unit] += 1

    def _queued(self, groups: list[list[Pair]], node: NodeInfo, allocator: Allocator) -> dict[str, str]:
        """Returns why each move must wait, for all groups but the one whose turn it is.

        Pods with no hold go first, since their devices are free for any pod to take. Gangs are in one order
        on every node, or each of two could be let onto one node, and its scheduler wait for the other.
        """
        holds, unheld = self._operation.holds(), self._coordinator.unheld_on(node.name)
        queued = {m.uid: _IN_LINE.format(node.name) for group in groups for m, _ in group}

        def rank(group: list[Pair]) -> tuple[int, bool, str]:
            first = group[0][0]
            return self._missed[first.unit], all(holds.of(move) for move, _ in group), first.gang_key or ""

        for group in sorted(groups, key=rank):
            first = group[0][0]
            at_risk = [
                other.key
                for other, new in (unheld if holds.of(first) else ())
                if self._gives_way(first, other)
                and any(allocator.may_deprive(p, new, node) for _, p in group)
            ]
            if not self._keeps_waiting(self._behind_since, first, bool(at_risk)):
                for move, _ in group:
                    del queued[move.uid]
                break
            for move, _ in group:
                queued[move.uid] = f"waits for {at_risk[0]}, whose devices on {node.name} it could take"
        return queued

    def _gives_way(self, move: Move, other: Move) -> bool:
        """False within a gang, and for the first of two gangs that may each be waiting for the other."""
        if move.gang and other.gang and self._missed[move.unit]:
            return move.unit > other.unit
        return move.unit != other.unit

    def _awaited_slices(self, move: Move, pod: PodInfo) -> str | None:
        ledger, why = self._context.ledger, None
        if move.requests and (slot := ledger.slots.get(move.target_node or "")):
            hold = self._operation.holds().of(move)
            # With no hold, an extended resource may also be one that a device plugin has.
            is_lacking = needs_devices(move) and shortfall(pod.requests, slot.node.allocatable)
            if claim_names(hold) if hold else move.resource_claims or is_lacking:
                why = _missing_slices(ledger, slot.node.name, hold)
        return why if self._keeps_waiting(self._without_slices_since, move, why is not None) else None

    def _keeps_waiting(self, since: dict[str, float], move: Move, has_cause: bool) -> bool:
        """True while there is cause to wait, for no longer than the patience. `since` keeps the start."""
        if not has_cause:
            since.pop(move.uid, None)
            return False
        now = self._context.clock.monotonic()
        return now - since.setdefault(move.uid, now) < _PATIENCE

    def _say(self, move: Move, why: str | None) -> None:
        """Sets the move's message, or with None clears the one that was set here."""
        if why:
            move.message = self._said[move.uid] = why
        elif move.uid in self._said and self._said.pop(move.uid) == move.message:
            move.message = None


def _awaited_claim(ledger: Ledger, pod: PodInfo) -> str | None:
    for entry in () if ledger.dra.unread else pod.resource_claims:
        claim = ledger.dra.claims.named(pod.namespace, entry)
        if claim is None:
            source = f"from the template {entry.template}" if entry.template else entry.claim
            return f"waits for the ResourceClaim {source} to be created for {pod.name}"
        if claim.allocated and claim.user not in (None, pod.uid):
            return f"waits for the ResourceClaim {claim.name} to be deallocated"
    return None


def _missing_slices(ledger: Ledger, node: str, hold: PodInfo | None) -> str | None:
    """Returns what a hand-over waits for if the node's devices are not listed, as when a driver restarts."""
    if ledger.dra.unread:
        return f"waits to see its devices again, since {ledger.dra.unread}"
    devices = ledger.dra.inventory.nodes.get(node)
    held = ledger.dra.claims.by_user.get(hold.uid, ()) if hold else ()
    pools = {pool for claim in held for pool, _ in claim.devices}
    if devices and devices.layout.is_complete and pools <= devices.pools.keys():
        return None
    return f"waits for the ResourceSlices of {node}, which are missing or incomplete"
