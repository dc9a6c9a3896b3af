"""The promises of a drain, each a function that yields a line for every breach in a history.

A stated limit excuses a breach only if a fault that can cause it struck, and the status owns up to it.
"""

from dataclasses import dataclass, replace

from reberth.api import names
from tests.soak.feasible import FEASIBLE, INFEASIBLE, feasibility
from tests.soak.history import (
    RUN_KINDS,
    condition,
    is_cordoned_by_tool,
    is_over,
    phase_of,
    selects,
    size_of,
    uses,
)
from tests.soak.rules import (
    claim_rules,
    gang_rules,
    option_rules,
    requester_rules,
    rollout_rules,
    shuffle_rules,
)

_DRAINED = ("Succeeded", "PartiallyDrained")


@dataclass(frozen=True)
class Excuses:
    may_stop: bool = False
    may_take_room: bool = False
    webhook_was_down: bool = False
    cancelled: bool = False
    evictions_may_pass: bool = False


def drains_end_as_they_should(history, excuses):
    for name, drain in history.drains.items():
        status, answer = drain.get("status", {}), feasibility(history, name)
        outcome = f"{status.get('phase')}: {status.get('message')} {status.get('warnings', '')}"
        if not is_over(drain):
            if ("NodeDrain", name) in history.end.objects:
                yield f"{name} never ended; it is {outcome}"
        elif status["phase"] not in ("Succeeded", "Previewed"):
            partial, stopped = status["phase"] == "PartiallyDrained", excuses.may_stop
            excused = stopped or history.came_ungated(excuses) or option_rules.met_a_rollout(history, drain)
            if answer == FEASIBLE and not excused:
                yield f"{name} was feasible, but is {outcome}"
            elif uses(drain, "allowPartial") and not (partial or excused):
                yield f"{name} could have moved a part, but is {outcome}"
            if partial and not (uses(drain, "allowPartial") and condition(drain, "Drained") == "False"):
                yield f"{name} needs allowPartial, and Drained false, to be {outcome}"
            if not status.get("blockers"):
                yield f"{name} names no blocker, and is {outcome}"
        hopeless = answer == INFEASIBLE and not uses(drain, "allowPartial")
        if history.evictions(drain) and (hopeless or status.get("phase") == "Refused"):
            yield f"{name} evicted a pod, though it was {answer} and is {outcome}"


def success_means_empty(history, _):
    """A partial drain names each pod that stays."""
    for name in history.drains:
        life = history.life_of(name)
        for state, drain in [pair for pair in life if phase_of(pair[1]) in _DRAINED][:1]:
            # A pod that names its node can arrive at any time, also just after the drain's last look.
            last_look = [life[0], *history.evictions(drain)][-1][0]
            for pod in state.pods.values():
                stays = selects(drain, pod) and not pod.ended and pod.uid in last_look.pods
                if stays and not (phase_of(drain) == "PartiallyDrained" and pod.name in _named(drain)):
                    yield f"{name} succeeded with {pod.name} still on {pod.node}"


def room_is_held_before_any_eviction(history, excuses):
    holds = history.first(lambda pod: pod.hold_of and pod.phase == "Running")
    for name, drain in history.drains.items():
        sources, uid = drain["spec"]["nodeNames"], drain["metadata"]["uid"]
        ours = [(state, hold) for state, hold in holds if hold.hold_of == uid and hold.node not in sources]
        for state, evicted in history.departures(drain):
            # A hold that somebody deletes can go between the last look and the eviction.
            held = {
                hold.hold_for: hold.size
                for since, hold in ours
                if since.revision < state.revision and (hold.uid in state.pods or excuses.may_take_room)
            }
            known = ours[0][0].pods if ours else state.pods
            left = (
                _named(state.objects.get(("NodeDrain", name), drain)) if uses(drain, "allowPartial") else ()
            )
            staying = [p for p in state.pods.values() if selects(drain, p) and p.live and not p.detached]
            staying = [pod for pod in staying if pod.name not in left]
            for pod in (evicted, *(pod for pod in staying if pod.uid in known and known[pod.uid].node)):
                gpu, cpu = held.get(pod.uid, (-1, -1))
                if gpu < pod.size[0] or cpu < pod.size[1]:
                    yield f"{evicted.name} was evicted at {state.revision} with no room held for {pod.name}"


def no_node_is_over_capacity(history, _):
    for state, pod in history.first(lambda pod: pod.node and not pod.ended):
        there = [other for other in state.pods.values() if other.node == pod.node and not other.ended]
        used = [sum(other.size[n] for other in there) for n in (0, 1)]
        capacity = size_of(state.objects["Node", pod.node]["status"]["capacity"])
        used[0] *= pod.node not in history.dra_nodes  # there the claims tell, one device at a time
        if any(amount > most for amount, most in zip(used, capacity, strict=True)):
            yield f"{pod.name} took {pod.node} to {used} GPUs and CPUs of {capacity} at {state.revision}"


def no_budget_is_broken(history, _):
    for state, pod in history.evictions():
        floor, ready = state.must_stay_ready(pod.app), sum(other.ready for other in state.running(pod.app))
        if pod.ready and floor is not None and ready < floor:
            yield f"evicting {pod.name} left {ready} Ready, under a budget of {floor}"


def no_pod_is_evicted_into_a_lowered_quota(history, _):
    """A scenario's quota admits no replacement. Only an eviction that was under way may follow it."""
    in_force = (s for s in history.states if any(q.get("status") for q in s.all("ResourceQuota").values()))
    if (lowered := next(in_force, None)) is None:
        return
    runs = (run for kind in RUN_KINDS for run in lowered.all(kind).values())
    moves = (move for run in runs for move in run.get("status", {}).get("moves", ()))
    under_way = {move["uid"] for move in moves if move.get("evictionSentAt") or move.get("startedAt")}
    for state, pod in history.evictions():
        if state.revision > lowered.revision and pod.uid not in under_way and not pod.detached:
            yield f"{pod.name} was evicted at {state.revision}, though the quota admits no replacement"


def nothing_is_left_behind(history, _):
    for pod in history.end.pods.values():
        if pod.hold_of or pod.gated:
            yield f"{pod.name} is left {'gated' if pod.gated else 'holding room'}"
    drained = {
        node
        for name, drain in history.runs.items()
        for node in drain["spec"].get("nodeNames", ())
        if not history.rollout and _must_stay_cordoned(history, name, node)
    }
    drained |= {name for name, node in history.end.all("Node").items() if is_cordoned_by_tool(node)}
    for name, node in history.end.all("Node").items():
        if any(taint["key"] == names.FENCE for taint in node["spec"].get("taints", ())):
            yield f"{name} is left fenced"
        if names.GUARD_LABEL in node["metadata"].get("labels", {}):
            yield f"{name} is left guarded"
        if names.DRAINING_LABEL in node["metadata"].get("labels", {}):
            yield f"{name} is left labelled as draining"
        if bool(node["spec"].get("unschedulable")) != (name in drained):
            yield f"{name} is left {'open' if name in drained else 'cordoned'}"
    for name, drain in (history.end.all("NodeDrain") | history.end.all("Defrag")).items():
        on_guard = uses(drain, "Uncordon") and "deletionTimestamp" not in drain["metadata"]
        if drain["metadata"].get("finalizers") and not on_guard:
            yield f"{name} is left with its finalizer"


def no_pod_is_left_waiting(history, excuses):
    """Replicas are alike, so count: a workload ends with as many on nodes as it had, if it wants them."""
    had = {}
    for state, pod in history.departures():
        had.setdefault(pod.app, sum(not other.detached for other in state.running(pod.app)) + 1)
    for app, before in had.items():
        replicas, running = history.end.replicas(app), len(history.end.running(app))
        wanted = before if replicas is None else min(before, replicas)
        owned_up = any(
            condition(drain, "WorkloadsReady") == "False"
            and any(pod.app == app for _, pod in history.departures(None if history.shuffles else drain))
            for drain in history.runs.values()
        )
        if running < wanted and not (owned_up and (excuses.may_take_room or history.came_ungated(excuses))):
            yield f"{app} is left with {running} of {wanted} pods on a node"


def no_bystander_is_disturbed(history, excuses):
    sources = {
        node
        for drain in (history.drains | history.gang_drains).values()
        for node in drain["spec"]["nodeNames"]
    }
    for _, pod in history.departures():
        if (
            pod.node not in sources
            and not history.shuffles
            and not (history.gang and pod.app == history.gang)
        ):
            yield f"{pod.name} was evicted from {pod.node}, which nobody drains"
    lost_room = excuses.may_take_room and (
        history.warns("room was lost")
        or any(condition(drain, "WorkloadsReady") == "False" for drain in history.runs.values())
    )
    if not (
        lost_room or history.came_ungated(excuses) or history.warns("tolerates every taint and comes first")
    ):
        for state, pod in history.first(lambda pod: pod.preempted):
            yield f"{pod.name} was preempted on {pod.node} at {state.revision}"
    for _, pod in history.first(lambda pod: not pod.managed and not pod.hold_of):
        last = [state.pods[pod.uid] for state in history.states if pod.uid in state.pods][-1]
        if pod.uid not in history.end.pods and not (last.preempted or last.evicted):
            yield f"{pod.name} was deleted"


RULES = (
    drains_end_as_they_should,
    success_means_empty,
    room_is_held_before_any_eviction,
    no_node_is_over_capacity,
    no_budget_is_broken,
    no_pod_is_evicted_into_a_lowered_quota,
    nothing_is_left_behind,
    no_pod_is_left_waiting,
    no_bystander_is_disturbed,
    *option_rules.RULES,
    *shuffle_rules.RULES,
    *gang_rules.RULES,
    *claim_rules.RULES,
    *requester_rules.RULES,
)
IN_THE_END = (
    nothing_is_left_behind,
    no_pod_is_left_waiting,
    option_rules.no_pod_is_left_detached,
    gang_rules.gang_runs_whole_in_the_end,
    *claim_rules.IN_THE_END,
    *requester_rules.IN_THE_END,
)
"""Those that time can still mend once the drains are over."""
_UNLESS_AN_EVICTION_PASSED = (no_pod_is_left_waiting, no_bystander_is_disturbed, *gang_rules.RULES)
"""A pod that another tool evicts has no room kept for it, as without Reberth."""

ROLLOUT_RULES = (
    no_node_is_over_capacity,
    no_budget_is_broken,
    nothing_is_left_behind,
    *rollout_rules.RULES,
    *claim_rules.RULES,
)
ROLLOUT_IN_THE_END = (nothing_is_left_behind, *rollout_rules.IN_THE_END, *claim_rules.IN_THE_END)


def judge(history, excuses, *, only_the_end=False):
    if claim_rules.scheduler_raced_itself(history):  # a node is then overfull, and a pod never starts
        return []
    if history.rollout:
        rules = ROLLOUT_IN_THE_END if only_the_end else ROLLOUT_RULES
    else:
        rules = IN_THE_END if only_the_end else RULES
    if history.passed:
        rules = [rule for rule in rules if rule not in _UNLESS_AN_EVICTION_PASSED]
        excuses = replace(excuses, may_stop=excuses.may_stop or excuses.evictions_may_pass)
    return [f"{rule.__name__}: {breach}" for rule in rules for breach in rule(history, excuses)]


def _must_stay_cordoned(history, name, node):
    drain = history.runs[name]
    if drain["spec"].get("cordon") == "External":  # that is the tool's
        return False
    if uses(drain, "Uncordon") and ("NodeDrain", name) not in history.end.objects:
        return False
    if uses(drain, "Immediately"):  # one that is deleted at once may not come as far as its cordon
        return any(state.is_cordoned(node) for state in history.states if ("Node", node) in state.objects)
    return phase_of(drain) in _DRAINED


def _named(drain):
    return {blocker.get("pod") for blocker in drain.get("status", {}).get("blockers", ())}
