"""Turns a rollout's plan into the entries of a status."""

from reberth.api.node_rollout import RolloutPhase, RolloutStatus, RolloutStep, WorkloadRestarts
from reberth.model.wording import counted
from reberth.planner.rollout.result import RolloutPlan

MOST_BLOCKERS, MOST_WARNINGS, MOST_WORKLOADS = 100, 20, 200
"""How many of each a stored status lists."""


def record_plan(status: RolloutStatus, plan: RolloutPlan) -> None:
    """Puts the plan's steps in the place of those that have not started."""
    status.steps = status.started_steps + [
        RolloutStep(
            nodes=list(step.nodes),
            restarts=step.restarts.total(),
            paused_gangs=list(step.paused_gangs) or None,
            blocked=step.blocked or None,
        )
        for step in plan.steps
    ]
    status.blockers = plan.distinct_blockers
    status.warnings = list(plan.warnings)
    status.restarts = sum(step.restarts for step in status.steps)
    if status.pods is None:
        status.pods, status.drain_loop_restarts = plan.pods.total(), plan.drain_loop.total()


def record_preview(status: RolloutStatus, plan: RolloutPlan) -> None:
    """Fills in the status of a dry run, with each workload's restarts beside those of a plain drain loop."""
    status.phase, status.optimal, restarts = RolloutPhase.PREVIEWED, plan.optimal, plan.restarts
    record_plan(status, plan)
    workloads = (
        WorkloadRestarts(
            name=name,
            pods=plan.pods[name],
            restarts=restarts[name],
            drain_loop_restarts=plan.drain_loop[name],
        )
        for name in plan.pods.keys() | restarts.keys()
    )
    status.workloads = sorted(workloads, key=lambda one: (-one.restarts, -one.drain_loop_restarts, one.name))
    nodes = sum(len(step.nodes) for step in plan.steps)
    status.message = (
        f"A rollout would service {counted(nodes, 'node')} in {counted(len(plan.steps), 'step')}, with "
        f"{counted(restarts.total(), 'restart')} for {counted(plan.pods.total(), 'pod')}"
    )
    if plan.blockers:
        status.message += (
            f". It would wait for {counted(len(plan.blockers), 'node')} that it cannot empty now"
        )
    else:
        status.message += f". A drain loop would cause about {plan.drain_loop.total():,}"


def shorten(status: RolloutStatus) -> None:
    """Cuts the status's lists to the length that is stored."""
    del status.blockers[MOST_BLOCKERS:], status.warnings[MOST_WARNINGS:], status.workloads[MOST_WORKLOADS:]
