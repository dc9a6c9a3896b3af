"""Whether a planned move still stands, asked just before its eviction."""

from contextlib import ExitStack

from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import Blocker, Move
from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import Misfit, shortfall
from reberth.placement.snapshot import World
from reberth.planner.assignment import preemption
from reberth.planner.eligibility.consent import consents, movable_in
from reberth.planner.eligibility.detached import make_way
from reberth.planner.result import DrainRequest
from reberth.planner.assignment.targets import objection
from reberth.planner.eligibility import triage
from reberth.planner.eligibility.protected import caution


def recheck(world: World, request: DrainRequest, move: Move, hold: PodInfo | None) -> str | None:
    """What has changed, reading on from the pod's name; None if nothing has. The world is left as it was."""
    pod = world.ledger.pods[move.uid]
    if pod.node not in request.nodes and not consents(pod, movable_in(world.objects)):
        return f"no longer consents to being moved ({names.MOVABLE_LABEL})"
    if pod.node not in request.nodes and (why_not := caution(pod, ())) and why_not.reason == "DoNotDisrupt":
        return why_not.message  # for an extra, whatever a pod rule says
    step = triage(pod, world.objects, request)
    if isinstance(step, Blocker):
        return step.message
    if step.action != move.action:
        return f"now falls under a rule that says {step.action}"
    if step.surge != bool(move.surge):
        return f"would now be {'replaced' if step.surge else 'evicted'} first"
    if step.replacement is None:
        return None
    if hold is None or hold.node not in world.ledger.slots:
        return f"has lost its hold on {move.target_node}"
    if shortfall(step.replacement.requests, hold.requests):
        return "would now be replaced by a pod that is larger than its hold"
    new, node = step.replacement, hold.node
    if why := world.unmodelled(new):
        return f"now {why.message}"
    with ExitStack() as stack:
        stack.callback(world.remove(hold.uid))
        stack.callback(make_way(world, pod, surge=step.surge))
        verdict = objection(world, request, new, node) or world.misfit(new, node)
    verdict = verdict or _threat(world, request, replace(new, node=node), pod, hold)
    return f"can no longer go to {node}: it {verdict.message}" if verdict else None


def _threat(
    world: World, request: DrainRequest, bound: PodInfo, old: PodInfo, hold: PodInfo
) -> Misfit | None:
    """Judged as the planner does: in the state in which every hold has been handed over."""
    node, holds = bound.node or "", request.holds | {hold.uid}
    rivals = [
        rival
        for rival in preemption.contenders(world, bound.priority)
        if rival.uid != request.room_for
        if preemption.could_use(world, rival, node, holds) and preemption.is_stuck(world, rival)
    ]
    if not rivals:
        return None
    pods = world.ledger.pods
    with ExitStack() as stack:
        for other in [pods[uid] for uid in holds - {hold.uid} if uid in pods]:
            if moved := pods.get(other.annotations.get(names.HOLD_POD_ANNOTATION, "")):
                stand_in = replace(moved, node=other.node, requests=other.requests, phase="Pending")
                stack.callback(world.remove(other.uid))
                stack.callback(world.put(stand_in))
        stack.callback(world.remove(hold.uid))
        stack.callback(world.remove(old.uid))
        stack.callback(world.put(bound))
        rival = preemption.preemptor(world, rivals, bound)
    return preemption.threat(rival, bound) if rival else None
