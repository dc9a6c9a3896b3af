"""Whether a drain can be done, and how well, by trying every placement. It uses nothing of the planner's.

The cluster changes while a drain waits for its plan, and nothing shows which state was planned on. So a drain
is feasible if it was in every such state, infeasible if it was in none, and otherwise may go either way.
"""

from functools import cache
from typing import NamedTuple

from tests.soak.devices import ANY, SELECTORS, suits
from tests.soak.history import condition, deadline_of, epoch, is_over, is_target, selects, size_of, uses

FEASIBLE, INFEASIBLE, EITHER = "feasible", "infeasible", "either"


class Score(NamedTuple):
    """Of a plan. The greater is the better, and an aim that the drain does not have counts as 0."""

    urgent: int = 0
    others: int = 0
    on_preferred: int = 0
    less_nodes: int = 0
    """The number of nodes that receive pods, negated."""


class _Room(NamedTuple):
    gpu: int
    cpu: int
    apps: frozenset
    preferred: bool
    costs_a_node: bool
    by_model: tuple[int, ...]
    """The free devices that suit each of SELECTORS. A device has one model, so counting is exact."""


def feasibility(history, name):
    window = planning_window(history, name)
    if all(can_drain(state, drain, hopeful=False) for state, drain in _since_last_timely_node(window)):
        return FEASIBLE
    return EITHER if any(can_drain(state, drain, hopeful=True) for state, drain in window) else INFEASIBLE


def planning_window(history, name):
    window = []
    for state, drain in history.life_of(name):
        window.append((state, drain))
        if is_over(drain) or condition(drain, "Reserved") == "True":
            break
    return window


def _since_last_timely_node(window):
    """A drain that waits must make use of a node that came well before its time ran out."""
    if (deadline := deadline_of(window[-1][1])) is None:
        return window

    def timely(state):
        return sum(epoch(node["metadata"]["creationTimestamp"]) + 3 < deadline for node in nodes(state))

    def nodes(state):
        return state.all("Node").values()

    return [pair for pair in window if timely(pair[0]) == timely(window[-1][0])]


def can_drain(state, drain, *, hopeful):
    """`hopeful` decides what is in passing: ending pods, nominations, and nodes that others are to drain."""
    leaving = _leaving(state, drain)
    if uses(drain, "Provision"):
        return all(_may_move(state, drain, pod, hopeful) for pod in leaving)
    score = best_score(state, drain, hopeful=hopeful)
    return score.urgent + score.others == len(leaving)


def best_score(state, drain, *, hopeful):
    pods = (pod for pod in _leaving(state, drain) if _may_move(state, drain, pod, hopeful))
    shapes = sorted(
        (*pod.size, pod.app if pod.apart else "", pod.priority > 0, pod.model or "") for pod in pods
    )
    return _best(tuple(reversed(shapes)), tuple(_rooms(state, drain, hopeful)))


def score_of(history, drain):
    """Of the plan in its status."""
    moves = [move for move in drain["status"].get("moves", ()) if move.get("targetNode")]
    pods = {pod.uid: pod for _, pod in history.first(lambda pod: True)}
    urgent = sum(pods[move["uid"]].priority > 0 for move in moves)
    nodes = [move["targetNode"] for move in moves]
    preferred = sum(_is_preferred(drain, history.end.objects["Node", node]) for node in nodes)
    return Score(urgent, len(moves) - urgent, preferred, -len(set(nodes)) * uses(drain, "FewestNodes"))


def _leaving(state, drain):
    return [pod for pod in state.pods.values() if pod.live and selects(drain, pod)]


def _is_preferred(drain, node):
    return uses(drain, "targets.preferred") and is_target(drain, node, "preferred")


def _may_move(state, drain, pod, hopeful):
    if (floor := state.must_stay_ready(pod.app)) is None:
        return pod.managed
    ready = state.replicas(pod.app) if hopeful else sum(other.ready for other in state.running(pod.app))
    surges = uses(drain, "SurgeFirst") and ("Deployment", pod.app) in state.objects and (hopeful or pod.ready)
    return ready + surges > floor


def _rooms(state, drain, hopeful):
    closed, uid = set(drain["spec"]["nodeNames"]), drain["metadata"]["uid"]
    if not hopeful:
        others = (other for other in state.all("NodeDrain").values() if not is_over(other))
        closed.update(node for other in others for node in other["spec"]["nodeNames"])
    for name, node in state.all("Node").items():
        usable = not node["spec"].get("unschedulable") and condition(node, "Ready") == "True"
        if name in closed or not usable or not is_target(drain, node, "required"):
            continue
        there = [
            pod
            for pod in state.pods.values()
            if pod.hold_of != uid
            and (
                pod.live and pod.node == name
                if hopeful
                else not pod.ended and (pod.node or pod.nominated) == name
            )
        ]
        gpu, cpu = size_of(node["status"]["allocatable"])
        gpu, cpu = gpu - sum(pod.size[0] for pod in there), cpu - sum(pod.size[1] for pod in there)
        devices = _free_devices(state, name, there, uid, hopeful)
        gpu = devices[ANY] if state.devices_on(name) else gpu
        apps = frozenset(pod.app for pod in there if pod.apart)
        aims = _is_preferred(drain, node), uses(drain, "FewestNodes")
        yield _Room(gpu, cpu, apps, *aims, tuple(devices.values()))


def _free_devices(state, node, there, drain_uid, hopeful):
    """Returns how many suit each of SELECTORS. A claim can have devices before its pod comes, and after."""
    own_holds = {pod.uid for pod in state.pods.values() if pod.hold_of == drain_uid}
    owners = {pod.uid for pod in there} if hopeful else {c.owner for c in state.claims.values()} - own_holds
    taken = {device for owner in owners for device in state.devices_of(owner)}
    models = [model for device, model in state.devices_on(node).items() if device not in taken]
    free = {wanted: sum(suits(wanted, model) for model in models) for wanted in SELECTORS}
    for pod in () if hopeful else (pod for pod in there if not state.devices_of(pod.uid)):
        for wanted in (wanted for wanted in free if wanted == ANY or suits(pod.model, wanted)):
            free[wanted] -= pod.size[0]
    return free


@cache
def _best(pods, rooms):
    if not pods:
        return Score()
    gpu, cpu, app, urgent, model = pods[0]
    claimed = [gpu * (model == wanted) for wanted in SELECTORS]
    best = _best(pods[1:], rooms)
    for n, room in enumerate(rooms):
        left = tuple(max(free, 0) - count for free, count in zip(room.by_model, claimed, strict=True))
        if gpu <= max(room.gpu, 0) and cpu <= room.cpu and app not in room.apps and min(left) >= 0:
            apps = room.apps | {app} if app else room.apps
            after = _Room(
                room.gpu - gpu, room.cpu - cpu, apps, room.preferred, costs_a_node=False, by_model=left
            )
            rest = _best(pods[1:], (*rooms[:n], after, *rooms[n + 1 :]))
            gain = urgent, not urgent, room.preferred, -room.costs_a_node
            best = max(best, Score(*map(sum, zip(rest, gain, strict=True))))
    return best
