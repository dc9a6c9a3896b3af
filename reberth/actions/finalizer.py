"""Adds Reberth's finalizer to one of its own resources, and removes it."""

from reberth.api import names
from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit


def has_finalizer(body: Json) -> bool:
    return names.FINALIZER in body["metadata"].get("finalizers", ())


async def set_finalizer(api: Api, kind: Kind, meta: Json, wanted: bool) -> Json | None:
    """Adds (unless being deleted) or removes the finalizer. Returns the resource, or None if gone."""

    def change(live: Json) -> Json | None:
        if has_finalizer(live) == wanted or (wanted and "deletionTimestamp" in live["metadata"]):
            return None
        others = [found for found in live["metadata"].get("finalizers", ()) if found != names.FINALIZER]
        return {"metadata": {"finalizers": [*others, names.FINALIZER] if wanted else others}}

    return await edit(api, kind, meta["name"], meta.get("namespace"), change, uid=meta["uid"])
