"""What a Defrag, or a drain with maxExtraMoves, promises. A scenario has one at most, and no other drain."""

from tests.soak.history import is_over, phase_of
from tests.soak.shuffles import Piece, fewest_moves, limit_of


def shuffle_ends_as_it_should(history, excuses):
    for name, run in history.shuffles.items():
        status, possible = run.get("status", {}), is_possible(history, name)
        outcome = f"{status.get('phase')}: {status.get('message')} {status.get('warnings', '')}"
        if not is_over(run):
            if (run["kind"], name) in history.end.objects:
                yield f"{name} never ended; it is {outcome}"
        elif status["phase"] != "Succeeded":
            if possible and not (excuses.may_stop or history.came_ungated(excuses)):
                yield f"{name} was possible, but is {outcome}"
            if not status.get("blockers"):
                yield f"{name} names no blocker, and is {outcome}"
        if history.evictions() and (not possible or status.get("phase") == "Refused"):
            yield f"{name} evicted a pod, though it could not succeed, and is {outcome}"


def shuffle_plans_the_fewest_moves(history, _):
    for name in history.shuffles:
        plans = (run["status"] for _, run in history.life_of(name) if run.get("status", {}).get("moves"))
        if first := next(plans, None):
            sources, fewest = _sources(history.runs[name]), _fewest(history, name)
            extras = sum(move["sourceNode"] not in sources for move in first["moves"])
            if extras != fewest:
                yield f"{name} planned {extras} moves, where brute force finds {fewest}"


def only_consenting_pods_move_and_each_once(history, _):
    for name, run in history.shuffles.items():
        start = history.life_of(name)[0][0]
        extras = [pod for _, pod in history.departures() if pod.node not in _sources(run)]
        for pod in extras:
            if pod.uid not in start.pods:
                yield f"{name} moved {pod.name}, which had only just been started"
            elif not _may_move(pod, _needy(start, run)):
                yield f"{name} moved {pod.name}, which does not consent, or has a higher priority"
        if len(extras) > limit_of(run["spec"]):
            yield f"{name} moved {len(extras)} other pods, and was allowed {limit_of(run['spec'])}"


def own_room_is_held_before_each_eviction(history, excuses):
    holds = history.first(lambda pod: pod.hold_of and pod.phase == "Running")
    for state, pod in history.departures() if history.shuffles else ():
        if not any(
            (hold.hold_for, hold.size) == (pod.uid, pod.size)
            and hold.node != pod.node
            and since.revision < state.revision
            and (hold.uid in state.pods or excuses.may_take_room)
            for since, hold in holds
        ):
            yield f"{pod.name} was evicted at {state.revision} before its own room was held"


def success_means_that_the_room_was_made(history, _):
    for name in history.shuffles:
        life = history.life_of(name)
        for state, run in [pair for pair in life if phase_of(pair[1]) == "Succeeded"][:1]:
            for pod in _needy(life[0][0], run):
                now = state.pods.get(pod.uid)
                if pod.node and now and not now.ended:
                    yield f"{name} succeeded with {pod.name} still on {pod.node}"
                if not pod.node and not (now and now.node):
                    yield f"{name} succeeded, but {pod.name} did not get the room"


RULES = (
    shuffle_ends_as_it_should,
    shuffle_plans_the_fewest_moves,
    only_consenting_pods_move_and_each_once,
    own_room_is_held_before_each_eviction,
    success_means_that_the_room_was_made,
)


def is_possible(history, name):
    fewest = _fewest(history, name)
    return fewest is not None and fewest <= limit_of(history.runs[name]["spec"])


def _fewest(history, name):
    """Nothing changes before the first plan, only GPUs are scarce, and all pods want one model."""
    state, run = history.life_of(name)[0]
    nodes = [name for name in state.all("Node") if name not in _sources(run)]
    pods, needy = [pod for pod in state.pods.values() if pod.live and pod.node in nodes], _needy(state, run)
    model = next((pod.model for pod in needy), None)
    free = [state.gpus(name, model) - sum(pod.size[0] for pod in pods if pod.node == name) for name in nodes]
    movable = [Piece(nodes.index(pod.node), pod.size[0]) for pod in pods if _may_move(pod, needy)]
    return fewest_moves(free, movable, [pod.size[0] for pod in needy])


def _sources(run):
    return run["spec"].get("nodeNames", ())


def _needy(state, run):
    """The pods that room is made for."""
    waiting = run["spec"].get("makeRoomFor", {}).get("name")
    return [pod for pod in state.pods.values() if pod.name == waiting or pod.node in _sources(run)]


def _may_move(pod, needy):
    return pod.consents and pod.managed and all(pod.priority <= other.priority for other in needy)
