"""Explains why each pending GPU pod has no node, by the same fit rules that a plan uses."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.api import names
from reberth.model.ledger import Ledger, NodeState
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.model.wording import counted
from reberth.placement.gpu_usage import free_for
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.snapshot import Snapshot

_NOT_READY = Misfit("NodeNotReady", "cannot run on a node that is not Ready")


@dataclass(frozen=True)
class PendingCause:
    reason: str
    message: str
    """The rest of a sentence that starts with the pod's name."""


def waiting_gpu_pods(ledger: Ledger) -> list[PodInfo]:
    """Returns the pending pods that ask for GPUs, longest waiting first."""
    pods = (pod for pod in ledger.waiting.values() if not pod.terminating and ledger.wants_gpus(pod))
    return sorted(pods, key=lambda pod: (pod.created, pod.key))


def causes(ledger: Ledger, objects: Objects) -> Iterator[tuple[PodInfo, PendingCause]]:
    """Yields each pending GPU pod and why it waits. Each is judged alone, so two may fit the same room."""
    snapshot = Snapshot(ledger, objects)
    snapshot.honour_nominations()
    known: dict[Hashable, PendingCause] = {}
    for pod in waiting_gpu_pods(ledger):
        key = _cache_key(snapshot, pod)
        if key not in known:
            known[key] = _cause(snapshot, pod)
        yield pod, known[key]


def _cache_key(snapshot: Snapshot, pod: PodInfo) -> Hashable:
    """Returns a key shared by pods that every rule treats alike, so that thousands are judged once."""
    name = pod.name if pod.volumes.ephemeral else ""  # such a claim is called after its pod
    labels = pod.labels if snapshot.depends_on_neighbours(pod) else {}
    plain = replace(
        pod.without_devices(), uid="", name=name, version=0, created="", owner=None, labels=labels
    )
    profile = snapshot.models.profile_of(pod)
    return repr(plain), profile and profile.name, snapshot.shape(pod), snapshot.traits(pod)


def _cause(snapshot: Snapshot, pod: PodInfo) -> PendingCause:
    if pod.gates == (names.GATE,):
        return PendingCause("Gated", "is gated by Reberth, while a pod of its workload moves")
    if pod.gates:
        return PendingCause("Gated", f"waits for the scheduling gate {', '.join(pod.gates)}")
    if pod.nominated:
        message = f"is nominated for {pod.nominated}, and waits for room to be freed there"
        return PendingCause("Nominated", message)
    slots = list(snapshot.ledger.slots.values())
    large = [slot for slot in slots if not shortfall(pod.requests, slot.node.allocatable)]
    if not large:
        return _too_big(snapshot.ledger, pod, slots)
    fixed = {s.node.name: snapshot.fixed_misfit(pod, s.node) if s.node.ready else _NOT_READY for s in slots}
    if all(fixed[slot.node.name] for slot in large):
        return _by_rule(fixed[slot.node.name] for slot in large)
    roomy = [slot.node.name for slot in large if not shortfall(pod.requests, slot.free)]
    if verdicts := {name: snapshot.misfit(pod, name) for name in roomy if not fixed[name]}:
        fitting = [name for name, verdict in verdicts.items() if verdict is None]
        return _fits(snapshot, pod, min(fitting)) if fitting else _by_rule(verdicts.values())
    cause = _no_room(snapshot.ledger, pod, [slot for slot in slots if not fixed[slot.node.name]])
    if not roomy:
        return cause
    elsewhere = _by_rule(fixed[name] for name in roomy).message
    return PendingCause(cause.reason, f"{cause.message}. Where there is room, it {elsewhere}")


def _too_big(ledger: Ledger, pod: PodInfo, slots: Sequence[NodeState]) -> PendingCause:
    for resource in sorted(pod.requests, key=lambda name: not ledger.is_gpu(name)):
        most = max((slot.node.allocatable.get(resource, 0) for slot in slots), default=0)
        if pod.requests[resource] > most:
            have = f"the largest node has {figure(resource, most)}" if most else "no node has any"
            return PendingCause("TooBig", f"needs {describe(resource, pod.requests[resource])}; {have}")
    needs = ", ".join(describe(resource, amount) for resource, amount in sorted(pod.requests.items()))
    return PendingCause("TooBig", f"needs {needs}; no one node has all of that")


def _no_room(ledger: Ledger, pod: PodInfo, allowed: Sequence[NodeState]) -> PendingCause:
    for resource in filter(ledger.is_gpu, pod.requests):
        needed, free = pod.requests[resource], [free_for(ledger, pod, slot, resource) for slot in allowed]
        found = f"needs {describe(resource, needed)}; the nodes that it may use have {sum(free)} free"
        if sum(free) < needed:
            return PendingCause("ClusterFull", found)
        if max(free) < needed:
            return PendingCause("Fragmented", f"{found}, but at most {max(free)} on one")
        allowed = [slot for slot, own in zip(allowed, free, strict=True) if own >= needed]
    lacking = Counter(short.resource for slot in allowed if (short := shortfall(pod.requests, slot.free)))
    resource = lacking.most_common(1)[0][0]
    needs = describe(resource, pod.requests[resource])
    some = f"{lacking[resource]} of the {counted(len(allowed), 'node')} with its GPUs free"
    message = f"needs {needs}, which {some} {'lacks' if lacking[resource] == 1 else 'lack'}"
    return PendingCause("NodeResourcesFit", message)


def _fits(snapshot: Snapshot, pod: PodInfo, node: str) -> PendingCause:
    if unknown := snapshot.unmodelled(pod):
        return PendingCause("NotModelled", f"has room on {node}, but {unknown.message}")
    scheduler = pod.scheduler or "default-scheduler"
    return PendingCause("Fits", f"fits on {node}; if it goes on waiting, check the scheduler {scheduler}")


def _by_rule(verdicts: Iterable[Misfit | None]) -> PendingCause:
    counts = Counter(filter(None, verdicts)).most_common(3)
    parts = (f"{verdict.message} ({count} node{'s' if count > 1 else ''})" for verdict, count in counts)
    return PendingCause(counts[0][0].rule, "; ".join(parts))
