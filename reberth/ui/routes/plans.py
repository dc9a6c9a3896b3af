"""Previews a drain, a Defrag or a rollout for the page, with the nodes before and after."""

import asyncio
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request

from reberth.api.defrag import DefragSpec
from reberth.api.node_rollout import NodeRolloutSpec
from reberth.model.objects import Json
from reberth.ui.background import in_thread
from reberth.ui.cluster.base import Cluster
from reberth.ui.losses import losses_of
from reberth.ui.overview import Overview
from reberth.ui.settings import Settings
from reberth.ui.specs import Form, KindName, Spec, spec_of
from reberth.ui.summaries import subject_of
from reberth.views.preview import TRY_EXTRA_MOVES, Preview, preview_defrag, preview_drain
from reberth.views.rollout import preview_rollout
from reberth.views.source import Source

_MOST_AT_ONCE = 2
"""A search runs to its end even if the page has dropped it, and one such must not delay the next."""
_MOST_DRAWN = 120
_LISTED_WITHIN = 0.1


def router(cluster: Cluster, overview: Overview, settings: Settings) -> APIRouter:
    routes, planners = APIRouter(), asyncio.Semaphore(_MOST_AT_ONCE)

    @routes.post("/plans/{kind}")
    async def plan(kind: KindName, form: Form, request: Request) -> Json:
        spec = spec_of(kind, form)
        async with planners:
            while not await request.is_disconnected():  # the page drops a request when its form changes
                if await overview.ready():
                    found = await in_thread(partial(preview, cluster.source(), spec, form.assume_consent))
                    losses = list(losses_of(spec, found["status"]))
                    return found | {"subject": subject_of(spec.to_json()), "losses": losses}
                await asyncio.sleep(_LISTED_WITHIN)
        return {}

    def preview(source: Source, spec: Spec, assume_consent: bool) -> Json:
        if isinstance(spec, DefragSpec):
            found = preview_defrag(source, spec, assume_consent=assume_consent)
            return drawn(found) | {"mayStart": bool(found.status.moves)}
        recreate, seconds = settings.allow_recreate, settings.planning_seconds
        if isinstance(spec, NodeRolloutSpec):
            status = preview_rollout(
                source, spec, allow_recreate=recreate, seconds=seconds, assume_consent=assume_consent
            )
            return {"status": status.to_json(), "mayStart": bool(status.steps)}
        found = preview_drain(
            source, spec, allow_recreate=recreate, seconds=seconds, assume_consent=assume_consent
        )
        return drawn(found) | {"mayStart": found.after is not None or spec.waits_for_plan}

    def drawn(found: Preview) -> Json:
        """Returns the status, and the tiles of the nodes that are emptied or that pods leave or go to."""
        status, maker = found.status, overview.maker_for(found.before)
        gangs = {move.uid: move.gang_title for move in status.moves if move.gang_title}
        touched = [node.name for node in status.nodes]
        touched += sorted(name for move in status.moves if (name := move.target_node) and not move.in_place)
        touched += sorted(move.source_node for move in status.moves)
        touched = [name for name in dict.fromkeys(touched) if name in found.before.slots]
        old, after = found.before, found.after or found.before
        new = frozenset(
            uid for name in touched for uid in after.pods_on(name) if uid not in old.pods_on(name)
        )
        maker = replace(maker, gangs={**maker.gangs, **gangs}, new_pods=new)
        tiles = {
            when: ledger and [maker.tile(ledger, ledger.slots[name]) for name in touched[:_MOST_DRAWN]]
            for when, ledger in (("before", found.before), ("after", found.after))
        }
        status.warnings = [text for text in status.warnings if text != TRY_EXTRA_MOVES]  # a button does that
        if found.after is None:
            status.forget_plan()
        return {"status": status.to_json(), **tiles, "omitted": len(touched[_MOST_DRAWN:])}

    return routes
