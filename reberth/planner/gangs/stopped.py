"""Shows a search, which moves one pod at a time, a gang's members as the scheduler will see them.

The members that change node are all gone before any replacement is bound, so they are in no replacement's
way by anti-affinity or spread. Their room is still of no use: it is not free when the holds are made.
Other pods' rules see them as they are.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields
from typing import TypeVar

from msgspec.structs import replace

from reberth.api import names
from reberth.model.pod import PodInfo, PodTerm, Spread
from reberth.model.selectors import Requirement, Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.what_if import what_if
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove

_Term = TypeVar("_Term", PodTerm, Spread)
_OLD, _NEW = f"{names.GROUP}/old-member-of", f"{names.GROUP}/new-member-of"  # never on a real pod
_ROOM = "room:"


def as_if_stopped(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest, stack: ExitStack
) -> list[PlannedMove]:
    """Returns the moves to search with, and changes the snapshot to match. Closing `stack` undoes that."""
    new = ((move.unit, move.replacement) for move in moves if move.gang and move.replacement)
    repelling = {unit for unit, pod in new if pod.anti_affinity or pod.spread}
    marked = [_marked(move) if move.unit in repelling else move for move in moves]
    sources = set(request.nodes)
    for move in (move for move in marked if move.gang):
        if move.pod.node not in sources:
            stack.callback(snapshot.put(move.pod.without_room()))
            _pass_claims(snapshot, move.pod.uid, _ROOM + move.pod.uid, stack)
            stack.callback(snapshot.put(_room_of(move.pod, request)))
        elif move.unit in repelling:
            stack.callback(snapshot.put(move.pod))
    return marked


def with_own_room(members: Sequence[PlannedMove], snapshot: Snapshot) -> ExitStack:
    """Gives members off the drained nodes their room back, for a search whose later waves can use it."""
    holds = [snapshot.ledger.pods[_ROOM + move.pod.uid] for move in members]
    stack = what_if(snapshot, gone=holds, bound=[move.pod for move in members])
    for move in members:
        _pass_claims(snapshot, _ROOM + move.pod.uid, move.pod.uid, stack)
    return stack


def _pass_claims(snapshot: Snapshot, giver: str, taker: str, stack: ExitStack) -> None:
    """Makes one pod's ResourceClaims another's, by their UIDs, so that its devices go with its room."""
    ledger = snapshot.ledger
    for claim in ledger.dra.claims.by_user.get(giver, ()):
        ledger.put_dra(replace(claim, user=taker))
        stack.callback(ledger.put_dra, claim)


def _marked(move: PlannedMove) -> PlannedMove:
    """Returns the move with labels and terms by which its gang's old and new pods overlook each other."""

    def mark(pod: PodInfo, own: str, other: str) -> PodInfo:
        but = Selector((Requirement(other, "NotIn", (move.unit,)),))
        anti_affinity, spread = _narrowed(pod.anti_affinity, but), _narrowed(pod.spread, but)
        return replace(pod, labels={**pod.labels, own: move.unit}, anti_affinity=anti_affinity, spread=spread)

    new = mark(move.replacement or move.pod, _NEW, _OLD)
    return with_fields(move, pod=mark(move.pod, _OLD, _NEW), replacement=new)


def _narrowed(terms: tuple[_Term, ...], but: Selector) -> tuple[_Term, ...]:
    return tuple(replace(term, selector=term.selector & but) if term.selector else term for term in terms)


def _room_of(pod: PodInfo, request: PlanRequest) -> PodInfo:
    """Returns a hold that takes the pod's room, and that no search moves or evicts."""
    return PodInfo(
        uid=_ROOM + pod.uid,
        name=pod.name,
        namespace=request.operator_namespace,
        labels={names.HOLD_LABEL: ""},
        requests=pod.own_requests,
        host_ports=pod.host_ports,
        priority=max(pod.priority, 0),
        node=pod.node,
        phase="Running",
    )
