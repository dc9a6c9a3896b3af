"""What each option promises beyond a plain drain. They are rules like those of judge.py."""

from reberth.api import names
from tests.soak.feasible import FEASIBLE, INFEASIBLE, best_score, feasibility, planning_window, score_of
from tests.soak.history import condition, deadline_of, epoch, is_over, is_target, phase_of, selects, uses


def dry_run_touches_nothing_and_is_right(history, excuses):
    for name, drain in history.using("dryRun"):
        if history.departures(drain) or any(_traces(*pair) for pair in history.life_of(name)):
            yield f"{name} is a dry run, but touched the cluster"
        if phase_of(drain) == "Previewed":
            blocked, answer = bool(drain["status"].get("blockers")), feasibility(history, name)
            if answer == (FEASIBLE if blocked else INFEASIBLE) and not met_a_rollout(history, drain):
                yield f"{name} was {answer}, but its preview says: {drain['status'].get('message')}"
        elif is_over(drain) and not excuses.may_stop:
            yield f"{name} is a dry run, but is {phase_of(drain)}"


def immediate_cordon_comes_first(history, _):
    for name, _ in history.using("Immediately"):
        for state, drain in history.life_of(name):
            begun = phase_of(drain) not in (None, "Previewed") and not _is_deleted(drain)
            if begun and not all(map(state.is_cordoned, drain["spec"]["nodeNames"])):
                yield f"{name} is {phase_of(drain)} at {state.revision} with a node not cordoned"
                break


def plan_is_the_best_there_is(history, excuses):
    """As many pods as can move, by priority; then as many on preferred nodes; then the fewest nodes."""
    for name, last in history.using("allowPartial", "targets.preferred", "FewestNodes"):
        window = planning_window(history, name)
        drain = window[-1][1]
        if condition(drain, "Planned") != "True" or not (
            is_over(drain) or condition(drain, "Reserved") == "True"
        ):
            continue
        least = min(best_score(state, drain, hopeful=False) for state, _ in window)
        most = max(best_score(state, drain, hopeful=True) for state, _ in window)
        may_be_less = excuses.may_stop or met_a_rollout(history, drain) or met_a_rollout(history, last)
        if (score := score_of(history, drain)) > most or (score < least and not may_be_less):
            yield f"{name} planned {score}, where brute force finds from {least} to {most}"
        if (
            phase_of(last) == "PartiallyDrained"
            and score_of(history, last)[:2] < least[:2]
            and not may_be_less
        ):
            yield f"{name} moved {score_of(history, last)} in the end, where brute force finds {least}"
        if (uses(drain, "allowPartial") or uses(drain, "FewestNodes")) and not drain["status"].get("optimal"):
            yield f"{name} did not prove so small a plan optimal"


def pods_go_only_to_required_targets(history, excuses):
    for name, drain in history.using("targets.required"):
        uid = drain["metadata"]["uid"]
        holds = (pod for _, pod in history.first(lambda pod: pod.node) if pod.hold_of == uid)
        used = {hold.node for hold in holds if not hold.name.startswith("keep-off-")}
        for move in drain.get("status", {}).get("moves", ()):
            used.add(move.get("targetNode"))
            # A pod that a rollout or a scale-up made goes where its scheduler likes, and may be counted.
            changed = len(history.specs_of(move.get("workload", "").partition("/")[2])) > 1
            if not (changed or excuses.may_take_room or excuses.webhook_was_down):
                used.add(move.get("landedOn"))
        for node in sorted(filter(None, used)):
            if not is_target(drain, history.end.objects["Node", node], "required"):
                yield f"{name} used {node}, which targets.required rules out"


def only_selected_pods_leave(history, _):
    for name, drain in history.using("podSelector"):
        for _, pod in history.departures(drain):
            if not selects(drain, pod):
                yield f"{name} moved {pod.name}, which its podSelector leaves out"


def waiting_is_harmless_and_lasts(history, excuses):
    for name, last in history.drains.items():
        allowed = {"finalizer"} | ({"hold", "label"} if uses(last, "Provision") else set())
        allowed |= {"cordon"} if last["spec"].get("cordon") in ("Immediately", "External") else set()
        waiting = (pair for pair in history.life_of(name) if phase_of(pair[1]) == "Waiting")
        for trace in sorted({trace for pair in waiting for trace in _traces(*pair)} - allowed):
            yield f"{name} had a {trace} while it was Waiting"
        gave_up = uses(last, "Wait") and phase_of(last) in ("Refused", "PartiallyDrained")
        if gave_up and not (excuses.may_stop or met_a_rollout(history, last)):
            deadline = deadline_of(last)
            if deadline is None or epoch(last["status"]["finishedAt"]) < deadline:
                yield f"{name} is {phase_of(last)} before its waitTimeout"


def new_nodes_are_used_before_time_runs_out(history, excuses):
    """A drain plans once more as its wait ends, which would hide that it slept through the nodes' coming."""
    for name, drain in history.using("Provision"):
        deadline, began = deadline_of(drain), drain.get("status", {}).get("startedAt")
        if deadline and began and epoch(began) >= deadline and not excuses.may_stop:
            yield f"{name} sat out its waitTimeout, though an autoscaler gave it every node that it asked for"


def surge_never_leaves_fewer_ready(history, _):
    for name, drain in history.using("SurgeFirst"):
        life = [state for state, _ in history.life_of(name)]
        for state, pod in history.evictions(drain):
            if ("Deployment", pod.app) not in state.objects or _evicted_unready(history, pod.app):
                continue
            wanted = min(spec["replicas"] for spec in history.specs_of(pod.app))
            had, ready = (sum(p.ready for p in at.running(pod.app)) for at in (life[0], state))
            broken = any(condition(node, "Ready") != "True" for node in state.all("Node").values())
            if pod.ready and ready < min(had, wanted) and not broken:
                yield f"evicting {pod.name} left {ready} Ready, where there were {had}"


def no_pod_is_left_detached(history, excuses):
    """It may serve on for as long as its Deployment lacks a pod, if the drain was stopped and says so."""
    end = history.end
    moves = [move for drain in history.drains.values() for move in drain.get("status", {}).get("moves", ())]
    for pod in (pod for pod in end.pods.values() if pod.detached):
        needed = sum(p.ready and not p.detached for p in end.running(pod.app)) < end.replicas(pod.app)
        owned_up = any(move["uid"] == pod.uid and move.get("detached") for move in moves)
        if not (needed and owned_up and excuses.may_stop):
            yield f"{pod.name} is left detached"


RULES = (
    dry_run_touches_nothing_and_is_right,
    immediate_cordon_comes_first,
    plan_is_the_best_there_is,
    pods_go_only_to_required_targets,
    only_selected_pods_leave,
    waiting_is_harmless_and_lasts,
    new_nodes_are_used_before_time_runs_out,
    surge_never_leaves_fewer_ready,
    no_pod_is_left_detached,
)


def over_the_cap(changes, cap):
    """The one rule over a whole batch. Yields each node with which more than `cap` were draining."""
    labels, at_work, before = {}, set(), set()
    for change in changes:
        if change.kind == "Node":
            labels[change.name] = change.object["metadata"].get("labels", {}).get(names.DRAINING_LABEL)
        elif change.kind == "NodeDrain":
            active = change.type != "DELETED" and phase_of(change.object) in ("Reserving", "Moving")
            (at_work.add if active else at_work.discard)(change.uid)
        draining = {node for node, uid in labels.items() if uid in at_work}
        for node in sorted(draining - before) if len(draining) > cap else ():
            yield node, f"over_the_cap: {node} made {len(draining)} nodes draining at {change.revision}"
        before = draining


def met_a_rollout(history, drain):
    """A surge cannot move a pod whose revision is being replaced. The status must say so, and be right."""
    return uses(drain, "SurgeFirst") and any(
        blocker["reason"] == "RolloutInProgress"
        and len({str(spec["template"]) for spec in history.specs_of(blocker["pod"].rsplit("-", 2)[0])}) > 1
        for blocker in drain.get("status", {}).get("blockers", ())
    )


def _is_deleted(drain):
    return "deletionTimestamp" in drain["metadata"]


def _traces(state, drain):
    nodes = [state.objects["Node", name] for name in drain["spec"]["nodeNames"]]
    found = {
        "hold": any(pod.hold_of == drain["metadata"]["uid"] for pod in state.pods.values()),
        "cordon": any(map(state.is_cordoned, drain["spec"]["nodeNames"])),
        "label": any(names.DRAINING_LABEL in node["metadata"].get("labels", {}) for node in nodes),
        "finalizer": drain["metadata"].get("finalizers"),
    }
    return {trace for trace, there in found.items() if there}


def _evicted_unready(history, app):
    """A pod that is not Ready when it is planned for is evicted first, though it may be Ready by then."""
    plain = {pod.uid for _, pod in history.evictions() if pod.app == app and not pod.detached}
    pods = (state.pods.get(uid) for state in history.states if state.all("NodeDrain") for uid in plain)
    return any(pod and pod.live and not pod.ready for pod in pods)
