"""What the leader does: one run for each resource that needs one, and the sweepers beside them."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from pydantic import ValidationError

from reberth.api import names
from reberth.api.moves import FINAL_PHASES, Move, Phase
from reberth.api.nodedrain import OnDelete
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.kinds import DEFRAG, DEFRAG_POLICY, NODE_DRAIN, Kind
from reberth.kube.retry import Backoff
from reberth.model.objects import dig
from reberth_controller.controllers.defrag.run import DefragRun
from reberth_controller.controllers.defrag_policy.reconciler import Keeper
from reberth_controller.controllers.nodedrain.run import DrainRun
from reberth_controller.mover.bare_pods.recreate import restore_orphans
from reberth_controller.mover.run import Run
from reberth_controller.mover.sweep import keep_gates, sweep
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.kopf_events import follow

log = logging.getLogger(__name__)

_RELIST_SECONDS = 60.0

RUNS: Mapping[Kind, Callable[[Context, Json], Run]] = {NODE_DRAIN: DrainRun, DEFRAG: DefragRun}


def needs_a_run(body: Json) -> bool:
    metadata, phase = body["metadata"], dig(body, "status", "phase")
    has_finalizer = names.FINALIZER in metadata.get("finalizers", ())
    if metadata.get("deletionTimestamp"):
        return has_finalizer
    if dig(body, "status", "observedGeneration") != metadata["generation"]:
        return True
    if phase in FINAL_PHASES:  # it keeps its finalizer only to lift its cordon one day
        return has_finalizer != bool(dig(body, "spec", "onDelete") == OnDelete.UNCORDON)
    return bool(phase != Phase.PREVIEWED)


class Leading:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._runs: dict[str, Run] = {}  # by UID
        self._to_read: asyncio.Queue[tuple[Kind, str]] = asyncio.Queue()
        self._tasks = asyncio.TaskGroup()
        self._policies = Keeper(context)

    async def run(self) -> None:
        context = self._context
        found = await self._list_all()
        async with self._tasks as tasks:
            # Every run is known before anything is swept, or a resumed one would lose its holds and gates.
            for kind, body in sorted(found, key=lambda pair: pair[1]["metadata"]["creationTimestamp"]):
                self._start(kind, body)
            for job in (context.events.run(), keep_gates(context), sweep(context), self._read_changed()):
                tasks.create_task(job)
            tasks.create_task(self._policies.run())
            if context.settings.may_recreate:
                tasks.create_task(restore_orphans(context))
            if context.settings.multi_cluster:
                from reberth_controller.multicluster import setup

                tasks.create_task(setup.run(context))
            tasks.create_task(self._list_now_and_then())
            await follow([*RUNS, DEFRAG_POLICY], self._notice)

    async def _list_all(self) -> list[tuple[Kind, Json]]:
        context, backoff = self._context, Backoff()
        while True:
            try:
                found = [(kind, body) for kind in RUNS for body in await context.api.list(kind)]
                # This replica's watch may not have shown the last leader's last writes yet.
                moves = (m for _, b in found if needs_a_run(b) for m in dig(b, "status", "moves", default=[]))
                with suppress(ValidationError):  # `_start` reports it
                    await context.catch_up(map(Move.model_validate, moves))
                return found
            except KubeError as error:
                await backoff.wait("custom resources", error)

    async def _list_now_and_then(self) -> NoReturn:
        """If the watch is broken, a drain begins late, rather than never."""
        while True:
            await asyncio.sleep(_RELIST_SECONDS)
            with suppress(KubeError):
                for kind in RUNS:
                    for body in await self._context.api.list(kind):
                        self._notice(kind, body, deleted=False)

    def _notice(self, kind: Kind, body: Json, deleted: bool) -> None:
        self._policies.notice(kind)
        if run := self._runs.get(body["metadata"]["uid"]):
            run.record.gone |= deleted
            run.update(body)
        elif kind in RUNS and not deleted and needs_a_run(body):
            self._to_read.put_nowait((kind, body["metadata"]["name"]))

    async def _read_changed(self) -> NoReturn:
        """A run starts from a live read: an event may carry a status older than the one last written."""
        backoff = Backoff()
        while True:
            kind, name = await self._to_read.get()
            known = set(self._runs)
            try:
                body = await self._context.api.find(kind, name)
                backoff.reset()
            except KubeError as error:
                await backoff.wait(f"{kind.kind} {name}", error)
                self._to_read.put_nowait((kind, name))
                continue
            if body and body["metadata"]["uid"] not in known:
                self._start(kind, body)

    def _start(self, kind: Kind, body: Json) -> None:
        if not needs_a_run(body):
            return
        try:
            run = RUNS[kind](self._context, body)
        except ValidationError as error:
            title = f"{kind.kind} {body['metadata']['name']}"
            log.error("Cannot read %s. Is its CRD newer? %s", title, error, extra={"resource": title})
            return
        self._runs[run.record.uid] = run
        self._context.records[run.record.uid] = run.record
        self._tasks.create_task(self._see_through(kind, run))

    async def _see_through(self, kind: Kind, run: Run) -> None:
        await run.run()
        del self._runs[run.record.uid], self._context.records[run.record.uid]
        self._to_read.put_nowait((kind, run.record.metadata.name))  # it may have changed as the run ended
