"""Sums up a NodeDrain, a Defrag or a NodeRollout in one row: who asked, why, and what came of it."""

from reberth.api import names
from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.moves import Phase
from reberth.api.node_rollout import RolloutPhase
from reberth.api.reasons import Reason
from reberth.model.objects import Json, controller_of, count_at, dig, items_at
from reberth.model.wording import counted, listed

_MOST_NAMED = 4
_OPERATORS = {"In": "in", "NotIn": "notin"}


def summary_of(kind: str, body: Json, *, gone: bool) -> Json:
    """Returns the row. `gone` says that the object has been deleted."""
    meta, spec, status = body["metadata"], body.get("spec") or {}, body.get("status") or {}
    phase, owner = status.get("phase") or "Pending", controller_of(body)
    has_ended = has_finished(kind, body) or phase == Phase.PREVIEWED
    outcome = {field: status.get(field) for field in ("message", "progress", "restarts")}
    if gone and not has_ended:  # its status still tells of what it was going to do
        phase, outcome = "Cancelled", outcome | {"message": "It was deleted", "restarts": _restarted(status)}
    elif has_ended and dig(status, "failure", "reason") == Reason.CANCELLED:
        phase = "Cancelled"
    elif meta.get("deletionTimestamp") and not has_ended:
        phase = "Cancelling"
    return {
        "kind": kind,
        "name": meta["name"],
        "uid": meta.get("uid"),
        "phase": phase,
        "active": not (has_ended or gone),
        "gone": gone,
        "who": _requester(body),
        "owner": owner and {"kind": owner.kind, "name": owner.name},
        "why": spec.get("reason") or dig(spec, "drain", "reason"),
        "subject": subject_of(spec),
        "created": str(meta.get("creationTimestamp") or ""),
        **outcome,
    }


def has_finished(kind: str, body: Json) -> bool:
    """True if nothing is left to cancel. A rollout that has failed can go on, and may keep nodes closed."""
    is_resumable = kind == NODE_ROLLOUT.kind and dig(body, "status", "phase") == RolloutPhase.FAILED
    return bool(dig(body, "status", "finishedAt")) and not is_resumable


def mentions(body: Json) -> str:
    """Returns the names of the nodes, pods and workloads that an operation has touched, for a search."""
    nodes = (node.get("name") for node in items_at(body, "status", "nodes"))
    fields = ("namespace", "pod", "workload", "gang", "sourceNode", "targetNode")
    moves = (move.get(field) for move in items_at(body, "status", "moves") for field in fields)
    return " ".join(map(str, filter(None, (*nodes, *moves))))


def _restarted(status: Json) -> int:
    """Counts the restarts of a rollout's steps that had started, or the moves that had."""
    steps, moves = (
        [one for one in items_at(status, key) if "startedAt" in one] for key in ("steps", "moves")
    )
    return sum(count_at(step, "restarts") for step in steps) + len(moves)


def _requester(body: Json) -> str | None:
    if owner := controller_of(body):
        return f"{owner.kind} {owner.name}"
    evicting = (user for pod in items_at(body, "spec", "pods") for user in pod.get("requestedBy") or ())
    users = [dig(body, "metadata", "annotations", names.REQUESTED_BY_ANNOTATION), *evicting]
    return listed(list(dict.fromkeys(filter(None, users)))) or None


def subject_of(spec: Json) -> str:
    """Returns which nodes a spec empties, or what it makes room for."""
    selector = _written(spec.get("nodeSelector") or {})
    if nodes := spec.get("nodeNames"):
        return listed(nodes) if len(nodes) <= _MOST_NAMED else f"{nodes[0]} and {len(nodes) - 1} more nodes"
    if wanted := spec.get("makeRoomFor"):
        return f"room for {wanted.get('kind') or 'pod'} {wanted.get('namespace')}/{wanted.get('name')}"
    if count := spec.get("freeNodes"):
        return counted(count, "free node") + (f" of {selector}" if selector else "")
    return selector


def _written(selector: Json) -> str:
    """Returns a label selector as kubectl takes it."""
    terms = [f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items()]
    for term in items_at(selector, "matchExpressions"):
        key, operator, values = term.get("key"), term.get("operator", ""), term.get("values") or []
        if operator not in _OPERATORS:
            terms.append(f"{'!' * (operator == 'DoesNotExist')}{key}")
        elif len(values) == 1:
            terms.append(f"{key}{'=' if operator == 'In' else '!='}{values[0]}")
        else:
            terms.append(f"{key} {_OPERATORS[operator]} ({','.join(values)})")
    return ",".join(terms)
