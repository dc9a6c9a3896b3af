"""Tells from a gang's top owners whether its members are still owed, which its own Jobs may not show."""

from enum import Enum, auto

from reberth.actions.suspend import suspended_by
from reberth.api.gangs import GangOwner, GangRestart
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.workloads.gangs.outcome import Outcome, outcome_of


class Demand(Enum):
    WANTS_PODS = auto()
    WANTS_NONE = auto()
    """It has been deleted, has succeeded, or somebody else has suspended it."""
    FAILED = auto()


async def demand_of(api: Api, gang: GangRestart) -> Demand:
    """Reads the gang's owners. One that may not be read is taken to want its pods."""

    async def read(owner: GangOwner) -> Demand:
        try:
            return _demand(owner, await api.find(owner.api_kind, owner.name, gang.namespace))
        except Forbidden:
            return Demand.WANTS_PODS

    found = await each(gang.owners, read)
    return next((one for one in (Demand.FAILED, Demand.WANTS_PODS) if one in found), Demand.WANTS_NONE)


def _demand(owner: GangOwner, body: Json | None) -> Demand:
    if body is None or body["metadata"]["uid"] != owner.uid or body["metadata"].get("deletionTimestamp"):
        return Demand.WANTS_NONE
    if outcome := outcome_of(body):
        return Demand.FAILED if outcome == Outcome.FAILED else Demand.WANTS_NONE
    paused = owner.suspend_field and dig(body, *owner.suspend_field.split(".")) and not suspended_by(body)
    return Demand.WANTS_NONE if paused else Demand.WANTS_PODS
