"""Finds holds in the ledger, and the room of those that are yet to be made."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from reberth.actions.hold_claims import claim_names
from reberth.api import names
from reberth.api.kinds import RESOURCE_CLAIM
from reberth.api.moves import Move
from reberth.model.ledger import Ledger
from reberth.model.pod import EXPECTED, PodClaim, PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth_controller.runtime.context import Context


def all_holds(context: Context) -> list[PodInfo]:
    namespace = context.settings.namespace
    return [pod for pod in context.ledger.pods_in(namespace).values() if is_hold(pod, namespace)]


def stored_replacement(move: Move, ledger: Ledger) -> PodInfo:
    """Returns a pod with the requests and claims that the move has stored for its hold."""
    parts = tuple(move.requests or ())
    total = dict(sum(map(Counter, parts), Counter[str]()))
    sources = (source.partition("/") for source in move.resource_claims or ())
    claims = tuple(
        PodClaim(name) if kind == RESOURCE_CLAIM.kind else PodClaim("", name) for kind, _, name in sources
    )
    pod = PodInfo(
        uid=EXPECTED + move.uid, namespace=move.namespace, name=move.pod, requests=total, devices=parts
    )
    return ledger.counted(replace(pod, resource_claims=claims))


def lacks_devices(hold: PodInfo, ledger: Ledger) -> bool:
    """True if one of the hold's claims is missing or not allocated, so that it does not keep its room."""
    claims = (ledger.dra.claims.by_name.get((hold.namespace, name)) for name in claim_names(hold))
    return not all(claim and claim.allocated for claim in claims)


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
