"""Suspends a Job or a gang's owner, which deletes its pods with no failure counted, and resumes it.

One write sets the suspend field and a label, so whatever Reberth has suspended can always be found.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from reberth.api import names
from reberth.api.gangs import GangOwner
from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.model.objects import dig


@dataclass(frozen=True)
class Suspendable:
    """An object whose pods are stopped by setting one field to true."""

    kind: Kind
    field: str
    """A path such as spec.suspend."""
    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, kind: Kind, field: str, body: Json) -> "Suspendable":
        meta = body["metadata"]
        return cls(kind, field, meta["namespace"], meta["name"], meta["uid"])

    def patch(self, operation_uid: str | None) -> Json:
        """Returns the merge patch that suspends it for an operation, or with None resumes it."""
        value: object = operation_uid is not None
        nested = reduce(lambda inner, key: {key: inner}, reversed(self.field.split(".")[1:]), value)
        labels = {names.SUSPENDED_BY_LABEL: operation_uid}
        return {"metadata": {"labels": labels}, self.field.partition(".")[0]: nested}


def suspendable_owners(namespace: str, owners: Iterable[GangOwner]) -> list[Suspendable]:
    """Returns those of a gang's owners that are suspended to stop it."""
    return [
        Suspendable(o.api_kind, o.suspend_field, namespace, o.name, o.uid) for o in owners if o.suspend_field
    ]


def suspended_by(body: Json | None) -> str | None:
    """Returns the UID of the drain or Defrag that has suspended the object, if one has."""
    uid: str | None = dig(body, "metadata", "labels", names.SUSPENDED_BY_LABEL)
    return uid


async def suspend(
    api: Api,
    target: Suspendable,
    operation_uid: str,
    may: Callable[[Json], bool] = lambda _: True,
    *,
    dry_run: bool = False,
) -> bool:
    """Suspends the object, if `may` holds for it as it then is. Returns whether this operation has."""

    def change(live: Json) -> Json | None:
        # With the label and no suspension, another controller has undone it, and would do so again.
        taken = dig(live, *target.field.split(".")) or suspended_by(live) == operation_uid
        return None if taken or not may(live) else target.patch(operation_uid)

    now = await edit(api, target.kind, target.name, target.namespace, change, uid=target.uid, dry_run=dry_run)
    return suspended_by(now) == operation_uid


async def resume(api: Api, target: Suspendable, may: Callable[[Json], bool] = lambda _: True) -> bool:
    """Resumes the object if Reberth has suspended it, and `may` holds. Anybody else's suspension stays.

    Returns whether the object exists, and is not suspended.
    """

    def change(live: Json) -> Json | None:
        if not (suspended_by(live) and may(live)):
            return None
        patch = target.patch(None)
        return {"metadata": patch["metadata"]} if _was_set_by_another(live, target.field) else patch

    now = await edit(api, target.kind, target.name, target.namespace, change, uid=target.uid)
    return now is not None and not dig(now, *target.field.split("."))


def _was_set_by_another(body: Json, field: str) -> bool:
    """True if `managedFields` shows that somebody else has changed the field since Reberth's suspension."""

    def managers(*path: str) -> set[str]:
        entries, keys = dig(body, "metadata", "managedFields", default=()), [f"f:{key}" for key in path]
        return {each.get("manager") for each in entries if dig(each, "fieldsV1", *keys) == {}}

    marked, set_by = managers("metadata", "labels", names.SUSPENDED_BY_LABEL), managers(*field.split("."))
    return names.FIELD_MANAGER in marked and bool(set_by) and names.FIELD_MANAGER not in set_by


async def find_suspended(api: Api, kind: Kind, field: str) -> list[Suspendable]:
    """Lists what Reberth has suspended of a kind. Finds none if the kind is not served, or not readable."""
    try:
        found = await api.list(kind, labels=names.SUSPENDED_BY_LABEL)
    except (Forbidden, NotFound):
        return []
    return [Suspendable.of(kind, field, body) for body in found]
