"""What drains, Defrags and rollouts promise about DRA devices. A history with none breaks no such rule."""

from itertools import pairwise

from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION
from tests.soak.devices import suits


def no_device_has_two_claims(history, _):
    for state, claim, other in _clashes(history):
        listed = ", ".join("/".join(device) for device in sorted(claim.devices & other.devices))
        yield f"{claim.name} was allocated {listed} at {state.revision}, which {other.name} had"


def scheduler_raced_itself(history):
    """True if devices were given out twice, as they can be before 1.34.4, and Reberth could not help it.

    That holds for two pods that it never gated, and for two members of a gang.
    """
    gated = {pod.uid for _, pod in history.first(lambda pod: pod.gated)}
    members = {pod.uid for _, pod in history.first(lambda pod: history.gang and pod.app == history.gang)}
    pairs = [pair for _, *pair in _clashes(history)]
    if not pairs or any(claim.of_a_hold for pair in pairs for claim in pair):
        return False
    owners = ({claim.owner for claim in pair} for pair in pairs)
    return all(not both & gated or both <= members for both in owners)


def lost_to_their_scheduler(history):
    """Returns the UIDs of the bound pods, never gated, whose claim for an extended resource was deleted.

    kube-scheduler 1.34 does that if it hears of pods late, and so tries one again that it has bound.
    """
    gated, lost = {pod.uid for _, pod in history.first(lambda pod: pod.gated)}, set()
    for before, state in pairwise(history.states):
        for uid in before.claims.keys() - state.claims.keys() if state.claims is not before.claims else ():
            claim = before.claims[uid]
            pod = state.pods.get(claim.owner)
            if pod and pod.node and pod.live and claim.devices and "-extended-resources-" in claim.name:
                lost.add(pod.uid)
    return lost - gated


def devices_are_held_before_any_eviction(history, excuses):
    """That there is a hold at all is for the rules about room.

    A pod's own hold has its devices at that moment. But for a shuffle's, the other holds have had theirs.
    """
    if not history.models:
        return
    pods = {pod.uid: pod for _, pod in history.first(lambda pod: not pod.hold_of)}

    def is_served(state, hold):
        return hold.node not in history.dra_nodes or _serve(history, state, hold, pods[hold.hold_for])

    held_since = {}
    for state in history.states:
        for hold in _holds(state):
            if hold.hold_for not in held_since and is_served(state, hold):
                held_since[hold.hold_for] = state.revision
    members = history.first(lambda pod: history.gang and pod.app == history.gang and pod.deleted)
    for state, stopped in {
        pod.uid: (state, pod) for state, pod in (*members, *history.departures())
    }.values():
        own = [hold for hold in _holds(state) if hold.hold_for == stopped.uid]
        runs = set() if history.shuffles else {hold.hold_of for hold in own}
        peers = [hold for hold in _holds(state) if hold.hold_of in runs and _stays(state, hold.hold_for)]
        lacking = {
            hold.hold_for
            for hold in (*own, *peers)
            if held_since.get(hold.hold_for, state.revision) >= state.revision
        }
        # A claim that somebody deletes can go between the last look and the eviction.
        if own and not excuses.may_take_room and not any(is_served(state, hold) for hold in own):
            lacking.add(stopped.uid)
        for name in sorted(pods[uid].name for uid in lacking):
            yield f"{stopped.name} was stopped at {state.revision} with no devices held for {name}"


def pods_run_with_their_devices(history, _):
    """Each has them as it starts. In the end a bound pod has them, and runs unless its node is broken."""

    def needs_devices(pod):
        return pod.live and not pod.hold_of and pod.size[0] and (pod.model or pod.node in history.dra_nodes)

    for state, pod in history.first(lambda pod: pod.phase == "Running" and needs_devices(pod)):
        if not _serve(history, state, pod, pod):
            yield f"{pod.name} started on {pod.node} at {state.revision} without the devices that it asks for"
    end = history.end
    lost = lost_to_their_scheduler(history)
    for pod in (pod for pod in end.pods.values() if pod.node and needs_devices(pod) and pod.uid not in lost):
        node = end.objects.get(("Node", pod.node))
        if not _serve(history, end, pod, pod):
            yield f"{pod.name} is left on {pod.node} without the devices that it asks for"
        elif (
            node
            and pod.phase != "Running"
            and FAULT_ANNOTATION not in node["metadata"].get("annotations", {})
        ):
            yield f"{pod.name} has its devices on {pod.node}, but is left {pod.phase}"


def no_claim_of_a_hold_is_left_behind(history, _):
    for claim in history.end.claims.values():
        if claim.of_a_hold:
            yield f"{claim.name} is left, with {len(claim.devices)} devices"


RULES = (
    no_device_has_two_claims,
    devices_are_held_before_any_eviction,
    pods_run_with_their_devices,
    no_claim_of_a_hold_is_left_behind,
)
IN_THE_END = (pods_run_with_their_devices, no_claim_of_a_hold_is_left_behind)


def _clashes(history):
    """Yields each state in which a claim is allocated a device that another has, with the two claims."""
    for before, state in pairwise(history.states):
        if state.claims is before.claims:
            continue
        for claim in state.claims.values():
            had = before.claims[claim.uid].devices if claim.uid in before.claims else frozenset()
            for other in state.claims.values() if claim.devices != had else ():
                if other is not claim and claim.devices & other.devices:
                    yield state, claim, other


def _holds(state):
    return [pod for pod in state.pods.values() if pod.hold_of and pod.hold_for and pod.node]


def _stays(state, uid):
    return uid in state.pods and state.pods[uid].live and not state.pods[uid].detached


def _serve(history, state, owner, pod):
    """True if the owner's claims have devices of its node, as many as the pod asks for and of its model."""
    models = [history.models.get(one) for one in state.devices_of(owner.uid) if one[0] == owner.node]
    return sum(bool(model) and suits(pod.model, model) for model in models) >= pod.size[0]
