"""Finds holds in the ledger, and the room of those that are yet to be made."""

from collections import Counter
from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Move
from reberth.model.pod import EXPECTED, PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth_controller.runtime.context import Context


def all_holds(context: Context) -> list[PodInfo]:
    namespace = context.settings.namespace
    return [pod for pod in context.ledger.pods_in(namespace).values() if is_hold(pod, namespace)]


def stored_replacement(move: Move) -> PodInfo:
    """Returns a pod with the requests that the move has stored for its hold."""
    parts = tuple(move.requests or ())
    total = sum(map(Counter, parts), Counter[str]())
    return PodInfo(uid=EXPECTED + move.uid, name=move.pod, requests=dict(total), devices=parts)


class Holds:
    """One operation's holds, as the ledger had them when this was made."""

    def __init__(self, pods: Iterable[PodInfo]) -> None:
        self.all = list(pods)
        live = (pod for pod in self.all if not pod.terminating and not pod.finished)
        self._live = {(pod.annotations.get(names.HOLD_POD_ANNOTATION), pod.node): pod for pod in live}

    def of(self, move: Move) -> PodInfo | None:
        """Returns the live hold for this move on its target."""
        return self._live.get((move.uid, move.target_node))
