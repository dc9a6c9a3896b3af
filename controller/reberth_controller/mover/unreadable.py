"""Reads a NodeDrain or Defrag that has a value which this release does not know, as after a rollback."""

import copy
from functools import reduce
from operator import getitem

from pydantic import ValidationError

from reberth.api.defrag import Defrag
from reberth.api.moves import Action, MoveState, Phase
from reberth.api.nodedrain import NodeDrain
from reberth.kube.client.api import Json

OperationModel = type[NodeDrain] | type[Defrag]


def read_or_approximate(model: OperationModel, body: Json) -> tuple[NodeDrain | Defrag, str | None]:
    """Parses the resource. If that fails, returns the cause too, and a stand-in that is never written back.

    The stand-in takes whatever is unknown to be under way, so that its holds, gates and fences are kept.
    """
    try:
        return model.model_validate(body), None
    except ValidationError as error:
        problems = error.errors()
    cause = f"{'.'.join(map(str, problems[0]['loc']))} is {str(problems[0]['input'])[:63]!r}"
    body = copy.deepcopy(body)
    try:
        for *path, field in (problem["loc"] for problem in problems):
            parent: Json = reduce(getitem, path, body)  # type: ignore[arg-type]
            if field == "phase":
                parent["phase"] = Phase.FAILED if parent.get("finishedAt") else Phase.MOVING
            elif field == "state":
                matched = parent.get("replacementUid")
                parent["state"] = MoveState.HANDING_OVER if matched else MoveState.EVICTING
            elif field == "action":
                parent["action"] = Action.MOVE
            else:
                del parent[str(field)]
        return model.model_validate(body), cause
    except (ValidationError, LookupError, TypeError):
        bare = {"metadata": body["metadata"], "spec": {}, "status": {"phase": Phase.MOVING}}
        return model.model_validate(bare), cause
