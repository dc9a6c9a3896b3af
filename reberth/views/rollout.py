"""Previews a rollout: plans it as the controller would, and returns the plan as a status."""

import time
from dataclasses import replace

from reberth.api.node_rollout import MOST_NODES, NodeRolloutSpec, RolloutStatus, WhenNoRoom
from reberth.model.objects import Objects
from reberth.pipeline import gather_objects
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.sources import NO_NODE_MATCHES, nodes_matching
from reberth.planner.request import PlanRequest, request_to_empty
from reberth.planner.rollout.plan import plan_rollout
from reberth.planner.rollout.result import RolloutLimits
from reberth.planner.rollout.status import record_preview
from reberth.views import Failure
from reberth.views.preview import as_installed, assumed_consent
from reberth.views.source import Reading, Source


def preview_rollout(
    source: Source,
    spec: NodeRolloutSpec,
    *,
    allow_recreate: bool = False,
    seconds: float | None = None,
    assume_consent: bool = False,
) -> RolloutStatus:
    async def load(reading: Reading) -> tuple[Reading, PlanRequest, Objects]:
        if not (nodes := nodes_matching(reading.ledger, spec.node_selector)):
            raise Failure(NO_NODE_MATCHES)
        goal = request_to_empty(tuple(nodes), spec.drain)
        goal = replace(goal, may_recreate=allow_recreate, assume_consent=assume_consent)
        request = await as_installed(goal, reading)
        return reading, request, await gather_objects(reading.reader, reading.ledger, request, in_steps=True)

    with source.blaming_files("plan from"):
        reading, request, objects = source.read(load)
        installed, nodes = reading.installed, len(request.nodes)
        most = spec.most_unavailable(nodes, installed.max_draining_nodes)
        limits = RolloutLimits(most, spec.when_no_room == WhenNoRoom.PAUSE)
        deadline = time.monotonic() + (installed.planning_time if seconds is None else seconds)
        snapshot = Snapshot(reading.ledger, objects)
        plan = plan_rollout(snapshot, request, limits, lambda: time.monotonic() > deadline, compare=True)
    record_preview(status := RolloutStatus(), plan)
    if most < spec.most_unavailable(nodes):
        status.warnings.append(f"The chart's drain.maxDrainingNodes keeps each step to {most}.")
    if nodes > MOST_NODES:
        status.warnings.append(f"One NodeRollout takes up to {MOST_NODES:,} nodes. Roll these in parts.")
    status.warnings += [*assumed_consent(request), *installed.notes, *reading.notes]
    return status
