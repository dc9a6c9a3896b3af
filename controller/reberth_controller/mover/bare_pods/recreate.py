"""Creates stored pods again: for a move, and for whatever a crash or a deleted drain left unfinished."""

import asyncio
import logging
import time
from typing import NoReturn

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.moves import Action, Move, MoveState
from reberth.api.reasons import Reason
from reberth.cleanup.stored import (
    LATEST_EVICTION,
    Stored,
    discard,
    is_copy,
    is_untouched,
    restore,
    secret_name,
)
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.client.kinds import POD, SECRET
from reberth.kube.client.parallel import each
from reberth.kube.retry import Backoff
from reberth_controller.mover import progress
from reberth_controller.mover.record import Record
from reberth_controller.mover.replacement import matching
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

_RETRY_INTERVAL, _SWEEP_INTERVAL = 1.0, 2.0


class Recreator:
    """Does for one resource's moves what a controller does for the others."""

    def __init__(self, context: Context, record: Record) -> None:
        self._context, self._record = context, record
        self._due: dict[str, float] = {}  # by pod UID

    async def recreate_due(self) -> None:
        now, due = time.monotonic(), []
        for move in self._record.status.moves:
            if move.action == Action.RECREATE and move.state == MoveState.EVICTING:
                old = self._context.ledger.pods.get(move.uid)
                over = old is None or (old.finished and not old.terminating)
                if over and now >= self._due.get(move.uid, 0):
                    self._due[move.uid] = now + _RETRY_INTERVAL
                    due.append(move)
        await each(due, self._recreate)

    async def _recreate(self, move: Move) -> None:
        context, record = self._context, self._record
        try:
            secret = await _secret_of(context, move)
            pod = await (
                restore(context.api, context.settings.namespace, Stored.read(secret))
                if secret
                else context.api.find(POD, move.pod, move.namespace)
            )
        except ValueError as error:
            return progress.fail(record, move, Reason.RECREATE_FAILED, f"cannot be created again: {error}.")
        except ApiError as error:
            if error.temporary:
                raise
            # A quota returns a moment after its pod has gone, so even a 403 is tried until the time-out.
            move.message = f"could not be created again: {' '.join(error.message.split())}"
            return None
        if pod is None or pod["metadata"]["uid"] == move.uid:
            if (pod is None and secret is None) or is_untouched(pod, move.uid):
                move.state, move.message = MoveState.NO_REPLACEMENT_NEEDED, "was deleted by others, or ended"
            return None
        new = await context.cache.confirm_pod(move.namespace, move.pod, pod["metadata"]["uid"])
        if new and matching.could_replace(move, new):
            matching.claim(record, move, new)
        elif new and not new.terminating:
            why = f"it failed ({new.reason or 'see its status'})" if new.finished else "it has a controller"
            progress.fail(record, move, Reason.RECREATE_FAILED, f"has a successor of its name, but {why}.")
        return None


async def account_for_stored(context: Context, record: Record) -> None:
    """As a run ends: creates what can be created now, and names each Secret that has to stay."""

    async def account(move: Move) -> None:
        if (secret := await _secret_of(context, move)) is None:
            return
        try:
            pod = await restore(context.api, context.settings.namespace, Stored.read(secret))
        except (ApiError, ValueError) as error:
            if isinstance(error, ApiError) and error.temporary:
                raise
            pod = None
        if is_untouched(pod, move.uid) or (pod and is_copy(pod, move.uid)):
            return
        taken = pod is not None and pod["metadata"]["uid"] != move.uid
        outlook = "another pod has taken its name" if taken else "it is created again as soon as it can be"
        where = f"{context.settings.namespace}/{secret_name(move.uid)}"
        record.warn("PodStored", f"{move.key} is kept in the Secret {where}; {outlook}.")

    if context.settings.may_recreate:
        await each([move for move in record.status.moves if move.action == Action.RECREATE], account)


async def restore_orphans(context: Context) -> NoReturn:
    """Sees to the stored pods whose drain has ended or is gone."""
    backoff = Backoff()
    reported: set[str] = set()

    async def see_to(secret: Json) -> None:
        metadata = secret["metadata"]
        try:
            stored = Stored.read(secret)
            if _has_a_move(context, stored):
                return
            pod = await restore(context.api, context.settings.namespace, stored)
            aged = time.time() - epoch(metadata["creationTimestamp"]) > LATEST_EVICTION
            if aged and is_untouched(pod, stored.uid) and not _has_a_move(context, stored):
                await discard(context.api, context.settings.namespace, stored.uid)
        except (ApiError, ValueError) as error:
            if metadata["uid"] not in reported:
                reported.add(metadata["uid"])
                log.warning("The pod in the Secret %s cannot be created yet: %s", metadata["name"], error)

    while True:
        try:
            found = await context.api.list(SECRET, context.settings.namespace, labels=names.STORED_LABEL)
            await each(found, see_to)
            backoff.reset()
        except KubeError as error:
            await backoff.wait("stored pods", error)
        await asyncio.sleep(_SWEEP_INTERVAL)


async def _secret_of(context: Context, move: Move) -> Json | None:
    return await context.api.find(SECRET, secret_name(move.uid), context.settings.namespace)


def _has_a_move(context: Context, stored: Stored) -> bool:
    return any(move.uid == stored.uid and (move.pending or move.in_flight) for move in context.moves())
