"""What a NodeRollout promises. A scenario has one at most, and no drains but those of its steps."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from reberth.api import names
from tests.soak.history import State, condition, maintenance_of, phase_of

SHORT_TIMEOUT = "10s"
"""The maintenanceTimeout where the tool is to give no answer. An outage can make any node miss it."""


@dataclass
class Service:
    """One node's maintenance: from the label `ready` until it, or its replacement, is done and fit."""

    node: str
    states: list[State] = field(default_factory=list)
    is_over: bool = False
    replaced: bool = False


def services(history):
    """Returns each maintenance. One that is asked for again before it is over is still the same."""
    found, start = [], _start(history)
    for name, first in _pool(history, start).items():
        service = None
        for state in history.states:
            node = _node_for(state, name)
            is_same = bool(node) and node["metadata"]["uid"] == first["metadata"]["uid"]
            if service is None and node and maintenance_of(node) == "ready" and state.all("NodeRollout"):
                found.append(service := Service(name))
            if service:
                service.replaced = not is_same
                if (
                    node
                    and _is_fit(state, node, start.gpus(name))
                    and (not is_same or maintenance_of(node) == "done")
                ):
                    service.is_over, service = True, None
                elif node and not (state.all("NodeRollout") or node["spec"].get("unschedulable")):
                    service = None  # the user has opened it, after a cancel
                else:
                    service.states.append(state)
    return found


def rollout_ends_as_it_should(history, excuses):
    """Each pool can be rolled, and its user retries. So only a cancel keeps it from succeeding."""
    rollout = history.rollout
    name, status = rollout["metadata"]["name"], rollout.get("status", {})
    if phase_of(rollout) != "Succeeded" and not (excuses.cancelled and not history.end.all("NodeRollout")):
        yield f"{name} never succeeded; it is {status.get('phase')}: {status.get('message')}"
    for state, failure in failures(history):
        labelled = (map(maintenance_of, s.all("Node").values()) for s in _until(history, state))
        match failure["reason"]:
            case "MaintenanceFailed":
                has_cause = any("failed" in labels for labels in labelled)
            case "MaintenanceTimedOut":
                has_cause = rollout["spec"]["maintenanceTimeout"] == SHORT_TIMEOUT
            case _:
                has_cause = history.came_ungated(excuses) or _lost_a_paused_gangs_node(history, state)
        if not has_cause:
            yield f"{name} failed for no cause at {state.revision}: {failure['message']}"


def only_an_empty_cordoned_node_is_labelled_ready(history, _):
    for state, name in _requests(history):
        if not state.is_cordoned(name):
            yield f"{name} was labelled ready at {state.revision} with no cordon"
        for pod in state.pods.values():
            if pod.node == name and not pod.ended:
                yield f"{name} was labelled ready at {state.revision} with {pod.name} on it"


def node_takes_no_pod_until_it_is_fit(history, _):
    """A replacement joins uncordoned, so only its pods are judged."""
    bound = history.first(lambda pod: pod.node)
    for service in services(history):
        nodes = {s.revision: node for s in service.states if (node := _node_for(s, service.node))}
        for state, pod in bound:
            if state.revision in nodes and pod.node == nodes[state.revision]["metadata"]["name"]:
                yield f"{pod.name} was bound to {pod.node} at {state.revision}, during its maintenance"
        uid = nodes[service.states[0].revision]["metadata"]["uid"]
        for at, node in nodes.items():
            if node["metadata"]["uid"] == uid and not node["spec"].get("unschedulable"):
                yield f"{service.node} was uncordoned at {at}, during its maintenance"
                break


def no_more_than_max_unavailable_are_cordoned(history, _):
    most, count = history.rollout["spec"]["maxUnavailable"], len(_pool(history, _start(history)))
    most = most if isinstance(most, int) else max(int(most.removesuffix("%")) * count // 100, 1)
    for state in history.states:
        if len(closed := sorted(filter(state.is_cordoned, state.all("Node")))) > most:
            yield f"{', '.join(closed)} were cordoned at {state.revision}, and maxUnavailable is {most}"
            return


def under_wait_no_gang_is_stopped_during_a_maintenance(history, excuses):
    if history.rollout["spec"]["whenNoRoom"] != "Wait" or history.came_ungated(excuses):
        return
    size = len(_start(history).running(history.gang))
    for service in services(history) if history.gang else ():
        for state in [s for s in service.states if len(s.running(history.gang)) < size][:1]:
            yield f"the gang was stopped at {state.revision}, during the maintenance of {service.node}"


def gang_is_started_again_and_counts_no_failure(history, _):
    """That it runs in the end is for `workloads_run_in_the_end`."""
    for state, rollout in _life(history):
        gangs = (
            g for drain in state.all("NodeDrain").values() for g in drain.get("status", {}).get("gangs", ())
        )
        if phase_of(rollout) == "Failed" and any(gang.get("state") == "Paused" for gang in gangs):
            yield f"the rollout is Failed at {state.revision}, and its gang is still paused"
            break
    for name, job in history.end.all("Job").items():
        if history.gang and name.startswith(history.gang) and (count := job.get("status", {}).get("failed")):
            yield f"the gang's Job {name} counts {count} failed pods"


def failure_stops_the_rollout_until_the_retry(history, _):
    def is_stopped(rollout):
        status = rollout.get("status", {})
        return status.get("failure") and status.get("retries", 0) == rollout["spec"]["retries"]

    unfit = {state.revision: service.node for service in services(history) for state in service.states}
    for state, name in _steps(history):
        if state.revision in unfit:
            yield f"{name} was created at {state.revision}, before {unfit[state.revision]} was fit"
        if any(map(is_stopped, state.all("NodeRollout").values())):
            yield f"{name} was created at {state.revision}, after a failure and before the retry"
    opened = {
        entry["name"]
        for state, rollout in _life(history)
        if is_stopped(rollout)
        for entry in rollout["status"].get("nodes", ())
        if entry["state"] == "Failed" and not entry.get("replaces")
        if (node := state.objects.get(("Node", entry["name"]))) and node["metadata"]["uid"] == entry["uid"]
        if not state.is_cordoned(entry["name"])
    }
    for name in sorted(opened):
        yield f"{name} has failed, but was open before the retry"


def no_step_starts_while_it_is_paused(history, _):
    """A step may still start until the controller has seen the change."""
    for state, name in _steps(history):
        for rollout in state.all("NodeRollout").values():
            seen = rollout.get("status", {}).get("observedGeneration") == rollout["metadata"]["generation"]
            if rollout["spec"]["paused"] and seen:
                yield f"{name} was created at {state.revision}, while the rollout was paused"


def each_node_is_serviced_once(history, _):
    """Only a retry may ask again."""
    pool, first_asked = _pool(history, _start(history)), {}
    for state, name in _requests(history):
        retries = max((r["spec"]["retries"] for r in state.all("NodeRollout").values()), default=0)
        if name.removesuffix("-new") not in pool:
            yield f"{name} was labelled ready, and is not of the pool"
        elif first_asked.get(name) == retries:
            yield f"{name} was labelled ready again at {state.revision}, with no retry"
        first_asked.setdefault(name, retries)
    for state in [state for state, rollout in _life(history) if phase_of(rollout) == "Succeeded"][:1]:
        through = {s.node for s in services(history) if s.is_over and s.states[-1].revision < state.revision}
        for name in sorted(pool.keys() - through):
            yield f"the rollout succeeded, but {name} was not serviced"


def restarts_are_counted_as_they_happened(history, _):
    """A pod that had not started, or that ended by itself as it was stopped, may count or not."""
    if phase_of(history.rollout) == "Succeeded":
        apps = {pod.app for pod in _start(history).pods.values()}
        ran = {pod.uid for _, pod in history.first(lambda pod: pod.phase == "Running" and pod.live)}
        stopped = [
            pod for _, pod in history.first(lambda pod: not pod.hold_of and (pod.deleted or pod.evicted))
        ]
        least, most = sum(pod.app in apps and pod.uid in ran for pod in stopped), len(stopped)
        if not least <= (counted := history.rollout["status"].get("restarts", 0)) <= most:
            yield f"the status counts {counted} restarts, and the observer from {least} to {most}"


def only_pods_of_the_pool_are_stopped(history, _):
    for state, pod in history.evictions():
        if pod.node and pod.node not in _pool(history, state) and pod.app != history.gang:
            yield f"{pod.name} was evicted from {pod.node}, which is not of the pool"
    for state, pod in history.first(lambda pod: pod.preempted):
        yield f"{pod.name} was preempted on {pod.node} at {state.revision}"


def workloads_run_in_the_end(history, _):
    """Also after a cancel, once the user has uncordoned the nodes that were in maintenance."""
    for app, had in Counter(pod.app for pod in _start(history).pods.values() if pod.live).items():
        if (ready := sum(pod.ready for pod in history.end.running(app))) < had:
            yield f"{app} is left with {ready} of {had} pods Ready"


def rollout_leaves_nothing_behind(history, _):
    """A cancel leaves the tool's answer, and the annotation that says why a node is cordoned."""
    end, succeeded = history.end, phase_of(history.rollout) == "Succeeded"
    for name, node in end.all("Node").items():
        if any(taint["key"] == names.ROLLOUT_TAINT for taint in node["spec"].get("taints", ())):
            yield f"{name} is left with the rollout's taint"
        marks = {names.MAINTENANCE_FOR_ANNOTATION, names.CORDONED_BY_ANNOTATION}
        marked = maintenance_of(node) or marks & node["metadata"].get("annotations", {}).keys()
        if maintenance_of(node) == "ready" or (marked and succeeded):
            yield f"{name} is left marked for maintenance"
    for name, rollout in end.all("NodeRollout").items():
        if rollout["metadata"].get("finalizers"):
            yield f"{name} is left with its finalizer"
    for name in () if end.all("NodeRollout") else end.all("NodeDrain"):
        yield f"{name} has outlived its rollout"


def cancel_leaves_cordoned_only_what_may_be_in_maintenance(history, _):
    last = _life(history)[-1][0]
    for gone in [state for state in history.states if state.revision > last.revision][:1]:
        begun = [service for service in services(history) if service.states[0].revision < gone.revision]
        for name in filter(gone.is_cordoned, gone.all("Node")):
            if name.removesuffix("-new") not in {service.node for service in begun}:
                yield f"{name} was left cordoned by the cancel, though its maintenance had not begun"


RULES = (
    rollout_ends_as_it_should,
    only_an_empty_cordoned_node_is_labelled_ready,
    node_takes_no_pod_until_it_is_fit,
    no_more_than_max_unavailable_are_cordoned,
    under_wait_no_gang_is_stopped_during_a_maintenance,
    gang_is_started_again_and_counts_no_failure,
    failure_stops_the_rollout_until_the_retry,
    no_step_starts_while_it_is_paused,
    each_node_is_serviced_once,
    restarts_are_counted_as_they_happened,
    only_pods_of_the_pool_are_stopped,
    workloads_run_in_the_end,
    rollout_leaves_nothing_behind,
    cancel_leaves_cordoned_only_what_may_be_in_maintenance,
)
IN_THE_END = (workloads_run_in_the_end, rollout_leaves_nothing_behind)


def failures(history):
    """Returns each failure that the rollout reported, with the state in which it did."""
    seen = [(None, None), *((state, r.get("status", {}).get("failure")) for state, r in _life(history))]
    return [(state, failure) for (_, before), (state, failure) in pairwise(seen) if failure and not before]


def paused_a_gang(history):
    drains = (drain for state in history.states for drain in state.all("NodeDrain").values())
    return any(
        g.get("state") == "Paused" for drain in drains for g in drain.get("status", {}).get("gangs", ())
    )


def _lost_a_paused_gangs_node(history, state):
    """A member's room is not kept on a node that has failed, or on a new one, so its drain may fail."""
    failed = any(
        f["reason"].startswith("Maintenance") and s.revision < state.revision for s, f in failures(history)
    )
    replaced = any(s.replaced and s.states[0].revision < state.revision for s in services(history))
    return paused_a_gang(history) and (failed or replaced)


def _life(history):
    return [(state, rollout) for state in history.states for rollout in state.all("NodeRollout").values()]


def _start(history):
    return next(state for state in history.states if state.all("NodeRollout"))


def _until(history, last):
    return (state for state in history.states if state.revision <= last.revision)


def _pool(history, state):
    wanted = history.rollout["spec"]["nodeSelector"]["matchLabels"].items()
    return {
        name: node for name, node in state.all("Node").items() if wanted <= node["metadata"]["labels"].items()
    }


def _node_for(state, name):
    """The tool gives a replacement the same name, or adds `-new`."""
    return state.objects.get(("Node", name)) or state.objects.get(("Node", f"{name}-new"))


def _is_fit(state, node, gpus_before):
    return condition(node, "Ready") == "True" and state.gpus(node["metadata"]["name"]) >= gpus_before


def _requests(history):
    """Yields each state in which a node's label turned to `ready`, with the node's name."""
    for before, state in pairwise(history.states):
        for name, node in state.all("Node").items():
            earlier = before.objects.get(("Node", name))
            if maintenance_of(node) == "ready" and not (earlier and maintenance_of(earlier) == "ready"):
                yield state, name


def _steps(history):
    """Yields each state in which a NodeDrain was created, with its name."""
    return ((history.life_of(name)[0][0], name) for name in history.runs)
