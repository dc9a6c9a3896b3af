"""Finds holds in the ledger, and stores the room of those that are yet to be made."""

from collections import Counter
from collections.abc import Iterable

from reberth.actions.hold_claims import claim_names
from reberth.api import names
from reberth.api.kinds import RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE
from reberth.api.moves import Move
from reberth.model.ledger import Ledger
from reberth.model.pod import EXPECTED, PodClaim, PodInfo
from reberth.model.resources import Resources
from reberth.planner.eligibility.sources import is_hold
from reberth_controller.runtime.context import Context

_CLAIM, _TEMPLATE = RESOURCE_CLAIM.kind, RESOURCE_CLAIM_TEMPLATE.kind


def all_holds(context: Context) -> list[PodInfo]:
    namespace = context.settings.namespace
    return [pod for pod in context.ledger.pods_in(namespace).values() if is_hold(pod, namespace)]


def store_replacement(move: Move, new: PodInfo) -> None:
    """Notes in the move what its hold will ask for. After a crash the old pod may not be there to tell."""
    move.requests = [dict(requests) for requests in by_container(new)]
    move.resource_claims = [
        f"{_TEMPLATE}/{one.template}" if one.template else f"{_CLAIM}/{one.claim}"
        for one in new.resource_claims
    ] or None


def needs_devices(move: Move) -> bool:
    """True if the move is known to need DRA devices. Only those, and moves in place, store their requests."""
    return bool(move.resource_claims or (move.requests and not move.in_place))


def stored_replacement(move: Move, ledger: Ledger) -> PodInfo:
    """Returns a pod with the requests and claims that the move has stored for its hold."""
    parts = tuple(move.requests or ())
    sources = (source.partition("/") for source in move.resource_claims or ())
    pod = PodInfo(
        uid=EXPECTED + move.uid,
        namespace=move.namespace,
        name=move.pod,
        requests=dict(sum(map(Counter, parts), Counter[str]())),
        devices=parts,
        resource_claims=tuple(
            PodClaim(name) if kind == _CLAIM else PodClaim("", name) for kind, _, name in sources
        ),
    )
    return ledger.counted(pod)


def by_container(new: PodInfo) -> list[Resources]:
    """Splits the pod's requests as its containers split its devices. The first gets all that is left.

    A plugin that shares GPUs, by MPS or by time-slicing, refuses a container that asks for more than one.
    """
    left, others = Counter(new.own_requests), list[Resources]()
    for devices in new.devices[1:]:
        if share := Counter(devices) & left:
            others.append(share)
            left -= share
    return [left, *others]


def lacks_devices(hold: PodInfo, ledger: Ledger) -> bool:
    """True if one of the hold's claims is known to be missing, not allocated, or not alone on its devices."""
    index = ledger.dra.claims
    claims = (index.by_name.get((hold.namespace, name)) for name in claim_names(hold))
    return not ledger.dra.unread and not all(
        claim and claim.allocated and not index.has_other_claim(hold.uid, claim.devices) for claim in claims
    )


class Holds:
    """One operation's holds, as the ledger had them when this was made."""

    def __init__(self, pods: Iterable[PodInfo], ledger: Ledger) -> None:
        self.all = list(pods)
        live = (
            pod for pod in self.all if not (pod.terminating or pod.finished or lacks_devices(pod, ledger))
        )
        self._live = {(pod.annotations.get(names.HOLD_POD_ANNOTATION), pod.node): pod for pod in live}

    def of(self, move: Move) -> PodInfo | None:
        """Returns the live hold for this move on its target."""
        return self._live.get((move.uid, move.target_node))
