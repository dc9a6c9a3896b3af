"""A pod with no controller is stored in a Secret from before its eviction until it exists again.

It is a Secret since a pod's environment can hold credentials. Nothing owns it, so it outlives its drain.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from reberth.api import names
from reberth.api.moves import Action, Move
from reberth.cleanup.stored import KEY, discard, is_untouched, secret_name
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError, Conflict
from reberth.kube.client.kinds import POD, SECRET
from reberth_controller.mover.manifest import manifest_of
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context


async def store(context: Context, record: Record, move: Move, *, dry_run: bool = False) -> Json:
    """Returns the manifest. Raises NotFound or Conflict, as its eviction would, if the pod has gone."""
    pod = await context.api.get(POD, move.pod, move.namespace)
    if pod["metadata"]["uid"] != move.uid:
        raise Conflict(409, "Conflict", f"{move.key} is another pod by now")
    manifest = manifest_of(pod)
    secret = {
        "metadata": {
            "name": secret_name(move.uid),
            "namespace": context.settings.namespace,
            "labels": {"app.kubernetes.io/managed-by": "reberth", names.STORED_LABEL: record.uid},
        },
        "stringData": {KEY: json.dumps(manifest)},
    }
    try:
        await context.api.create(SECRET, secret, dry_run=dry_run)
    except Conflict:  # from an earlier try, perhaps by an earlier drain
        await context.api.patch(
            SECRET, secret_name(move.uid), secret, context.settings.namespace, dry_run=dry_run
        )
    return manifest


@asynccontextmanager
async def kept_safe(context: Context, record: Record, move: Move) -> AsyncIterator[None]:
    """Goes around an eviction."""
    if move.action != Action.RECREATE:
        yield
        return
    await store(context, record, move)
    try:
        yield
    except ApiError as error:
        # After a plain no, whoever deletes the pod means it to stay deleted. A 5xx may yet be carried out.
        if error.status < 500 and is_untouched(
            await context.api.find(POD, move.pod, move.namespace), move.uid
        ):
            await discard(context.api, context.settings.namespace, move.uid)
        raise


async def try_recreating(context: Context, record: Record, move: Move) -> None:
    """A dry run. That the name is taken is found last, once admission has had its say."""
    manifest = await store(context, record, move, dry_run=True)
    try:
        with suppress(Conflict):
            await context.api.create(POD, manifest, dry_run=True)
    except ApiError as error:
        if "exceeded quota" not in error.message:  # the pod itself still counts against the quota
            raise
