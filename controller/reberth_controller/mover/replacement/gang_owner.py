"""Tells from a gang's top owners whether its members are still owed, which its own Jobs may not show."""

from enum import Enum, auto

from reberth.actions.suspend import suspended_by
from reberth.api.gangs import GangOwner, GangRestart
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Forbidden
from reberth.kube.client.parallel import each
from reberth.kube.gather import gather
from reberth.model.objects import dig
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.gangs.kinds.all_kinds import built_in_kind
from reberth.workloads.gangs.outcome import Outcome, outcome_of
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context

_GROWS_BACK_WITHIN = 60.0
"""Seconds for which an autoscaled gang, such as a RayJob's new cluster, keeps the room of absent members."""


class Demand(Enum):
    WANTS_PODS = auto()
    WANTS_NONE = auto()
    """It has been deleted, has succeeded or shrunk, or somebody else has suspended it."""
    FAILED = auto()


async def demand_of(context: Context, operation: Operation, gang: GangRestart) -> Demand:
    """Reads the gang's owners, and warns of each that wants no pods. One that may not be read wants them."""

    async def read(owner: GangOwner) -> Demand:
        try:
            body = await context.api.find(owner.api_kind, owner.name, gang.namespace)
        except Forbidden:
            return Demand.WANTS_PODS
        if (why := _why_no_pods(owner, body)) is None:
            return Demand.FAILED if body and outcome_of(body) else Demand.WANTS_PODS
        operation.warn("Risk", f"{owner.kind} {gang.namespace}/{owner.name} does not run again: {why}.")
        return Demand.WANTS_NONE

    found = await each(gang.owners, read)
    if Demand.FAILED in found:
        return Demand.FAILED
    wanted = Demand.WANTS_PODS in found and not await _has_shrunk(context, operation, gang)
    return Demand.WANTS_PODS if wanted else Demand.WANTS_NONE


async def _has_shrunk(context: Context, operation: Operation, gang: GangRestart) -> bool:
    """True if the gang has run for a while with fewer pods than it had, and its owner asks for no more."""
    states_size = all(o.suspend_field and built_in_kind(o.api_kind.group, o.kind) for o in gang.owners)
    if not (states_size and operation.has_lasted(_GROWS_BACK_WITHIN, gang.started_at)):
        return False
    uids = (move.replacement_uid for move in operation.status.moves if move.gang_key == gang.key)
    new = [context.ledger.pods[uid] for uid in uids if uid and uid in context.ledger.pods]
    if not (new and all(pod.ready for pod in new)):
        return False
    now = GangIndex(context.ledger, await gather(context.api, new)).of(new[0])
    return now is None or now.size <= len(new)


def _why_no_pods(owner: GangOwner, body: Json | None) -> str | None:
    """Returns why the owner creates no more pods, unless it does, or has failed."""
    if body is None or body["metadata"]["uid"] != owner.uid or body["metadata"].get("deletionTimestamp"):
        return "it has been deleted"
    if outcome := outcome_of(body):
        return "it has succeeded, maybe as its pods exit with 0" if outcome == Outcome.SUCCEEDED else None
    paused = owner.suspend_field and dig(body, *owner.suspend_field.split(".")) and not suspended_by(body)
    return "somebody else has suspended it" if paused else None
