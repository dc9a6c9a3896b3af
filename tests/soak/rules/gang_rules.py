"""What a drain promises to a gang. A scenario has one gang at most, and then one drain and no other mover."""

from reberth.api import names
from tests.soak.history import condition, is_over, phase_of


def has_room(history, name):
    """True if the members on the drained nodes fit the others, as things stood when the drain was created."""
    state, sources = history.life_of(name)[0][0], history.runs[name]["spec"]["nodeNames"]
    moving = [pod for pod in _first_members(history) if pod.node in sources]
    places = 0
    for node in state.all("Node"):
        used = sum(pod.size[0] for pod in state.pods.values() if pod.node == node and not pod.ended)
        free = state.gpus(node, moving[0].model) - used
        places += 0 if node in sources else free // moving[0].size[0]
    return places >= len(moving)


def gang_drain_ends_as_it_should(history, excuses):
    excused = excuses.may_stop or history.came_ungated(excuses)
    for name, drain in history.gang_drains.items():
        status, possible = drain.get("status", {}), has_room(history, name)
        outcome = f"{status.get('phase')}: {status.get('message')} {status.get('warnings', '')}"
        if not is_over(drain):
            if ("NodeDrain", name) in history.end.objects:
                yield f"{name} never ended; it is {outcome}"
        elif status["phase"] != "Succeeded" and possible and not excused:
            yield f"{name} was possible, but is {outcome}"
        if _stops(history) and (not possible or status.get("phase") == "Refused"):
            yield f"{name} stopped its gang, though it could not succeed, and is {outcome}"


def room_is_kept_for_every_member_before_the_stop(history, excuses):
    for drain in history.gang_drains.values():
        for state, _ in _stops(history)[: 0 if excuses.may_take_room else 1]:
            holds = {
                pod.hold_for: pod for pod in state.pods.values() if pod.hold_of and pod.phase == "Running"
            }
            for pod in _first_members(history):
                if pod.node in drain["spec"]["nodeNames"]:
                    if pod.uid not in holds or holds[pod.uid].size != pod.size:
                        yield f"the gang was stopped at {state.revision} with no hold for {pod.name}"
                elif names.GUARD_LABEL not in state.objects["Node", pod.node]["metadata"]["labels"]:
                    yield f"the gang was stopped at {state.revision} with no guard on {pod.node}"


def gang_restarts_whole_and_once(history, excuses):
    """It may start more often only where a kubelet or a lost node has cost a new member its room."""
    for name, drain in history.gang_drains.items():
        members, stopped = _first_members(history), {pod.uid for _, pod in _stops(history)}
        if stopped and (spared := [pod.name for pod in members if pod.uid not in stopped]):
            yield f"{name} stopped its gang, but not {', '.join(spared)}"
        started = history.first(lambda pod: pod.app == history.gang and pod.phase == "Running")
        if len(started) > 2 * len(members) and not _may_lose_room(history, excuses):
            yield f"{name} had its gang of {len(members)} start {len(started)} pods"
        if phase_of(drain) == "Succeeded" and drain["status"]["restarts"] < len(members):
            yield f"{name} counts {drain['status']['restarts']} restarts for a gang of {len(members)}"


def gang_runs_whole_in_the_end(history, excuses):
    """A cancel is no excuse: a gang that was stopped is brought back first."""
    for name, drain in history.gang_drains.items():
        members, now = _first_members(history), history.end.running(history.gang)
        owned_up = condition(drain, "WorkloadsReady") == "False" or history.warns("room was lost")
        if len(now) < len(members) and not (owned_up and _may_lose_room(history, excuses)):
            yield f"{name} left its gang with {len(now)} of {len(members)} members on a node"
        if phase_of(drain) == "Succeeded" and any(pod.node in drain["spec"]["nodeNames"] for pod in now):
            yield f"{name} succeeded with a member still on its nodes"


RULES = (
    gang_drain_ends_as_it_should,
    room_is_kept_for_every_member_before_the_stop,
    gang_restarts_whole_and_once,
    gang_runs_whole_in_the_end,
)


def left_suspended(owner):
    """Yields a breach if the gang's top owner, as it is in the end, is suspended or has Reberth's label."""
    spec = owner["spec"]
    labelled = names.SUSPENDED_BY_LABEL in owner["metadata"].get("labels", {})
    if labelled or spec.get("suspend") or spec.get("runPolicy", {}).get("suspend"):
        yield f"{owner['kind']} {owner['metadata']['name']} is left suspended"


def _may_lose_room(history, excuses):
    return (excuses.may_take_room and not excuses.cancelled) or history.came_ungated(excuses)


def _first_members(history):
    return history.life_of(next(iter(history.gang_drains)))[0][0].running(history.gang)


def _stops(history):
    """Returns each of the first members that was told to stop, with the state in which it was."""
    uids = {pod.uid for pod in _first_members(history)}
    return history.first(lambda pod: pod.uid in uids and not pod.live)
