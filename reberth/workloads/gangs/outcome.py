"""Reads from its status whether a gang's owner has ended, whatever its kind."""

from enum import StrEnum

from reberth.model.objects import Json, dig, items_at


class Outcome(StrEnum):
    FAILED = "Failed"
    SUCCEEDED = "Succeeded"


_CONDITIONS = {
    **dict.fromkeys(("Failed", "FailureTarget"), Outcome.FAILED),
    **dict.fromkeys(("Complete", "Completed", "Succeeded", "SuccessCriteriaMet"), Outcome.SUCCEEDED),
}
_STATES = {
    **_CONDITIONS,
    **dict.fromkeys(("ValidationFailed", "Aborting", "Aborted", "Terminated"), Outcome.FAILED),
    "Completing": Outcome.SUCCEEDED,
}
# Those of a JobSet, a RayJob and Volcano's Job, and the usual one of other operators.
_STATE_FIELDS = (("terminalState",), ("jobDeploymentStatus",), ("state", "phase"), ("phase",))


def outcome_of(body: Json) -> Outcome | None:
    """Returns how the owner has ended, or None while it may still run pods."""
    true = (found for found in items_at(body, "status", "conditions") if found.get("status") == "True")
    outcomes = {_CONDITIONS.get(str(condition.get("type"))) for condition in true}
    outcomes |= {_STATES.get(str(dig(body, "status", *field))) for field in _STATE_FIELDS}
    return next((outcome for outcome in Outcome if outcome in outcomes), None)
