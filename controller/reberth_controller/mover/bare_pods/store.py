"""Saves a bare pod in a Secret before its eviction, and tries recreating it as a dry run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from reberth.actions.bare_pods import discard, is_untouched, store
from reberth.api.kinds import POD
from reberth.api.moves import Action, Move
from reberth.kube.client.errors import ApiError, Conflict
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context


@asynccontextmanager
async def stored_first(context: Context, operation: Operation, move: Move) -> AsyncIterator[None]:
    """Saves a pod to be recreated in a Secret before the block evicts it. A refusal deletes the Secret."""
    api, namespace, recreates = context.api, context.settings.namespace, move.action == Action.RECREATE
    if recreates:
        await store(api, namespace, move, operation.uid)
    try:
        yield
    except ApiError as error:
        # After a refusal, whoever deletes the pod means it to stay deleted.
        if (
            recreates
            and error.is_refusal
            and is_untouched(await api.find(POD, move.pod, move.namespace), move.uid)
        ):
            await discard(api, namespace, move.uid)
        raise


async def try_recreating(context: Context, operation: Operation, move: Move) -> None:
    """Dry-runs saving and recreating a bare pod. Raises any denial, but for a taken name or a full quota."""
    manifest = await store(context.api, context.settings.namespace, move, operation.uid, dry_run=True)
    try:
        with suppress(Conflict):
            await context.api.create(POD, manifest, dry_run=True)
    except ApiError as error:
        if "exceeded quota" not in error.message:  # the pod itself still counts against the quota
            raise
