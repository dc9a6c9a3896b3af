"""Finds, once for a whole pool, the pods that a rollout may move and those that it has to wait for."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from reberth.api.moves import Action, Blocker
from reberth.api.node_rollout import RolloutReason
from reberth.api.nodedrain import OnWaitTimeout
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import verdict_on
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.review import MOST_PODS, review_moves
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.planner.rollout.job_retries import review_retries
from reberth.planner.rollout.result import workload_title
from reberth.workloads.owners import source_of

_LEFT_TO_END = {
    OnWaitTimeout.FAIL: "is left to end. To move it after a while, set waitTimeout and onWaitTimeout: Move.",
    OnWaitTimeout.MOVE: "is left to end, and is moved once waitTimeout has run out.",
}


@dataclass(frozen=True)
class Survey:
    moves: list[PlannedMove]
    """One for each pod on the nodes that may be moved or evicted."""
    blockers: dict[str, list[Blocker]]
    """By node."""
    pods: dict[str, list[str]]
    """By node, the workload of each running pod that has to leave it."""
    staying: list[PodInfo]
    """The GPU pods that a rule or the pod selector leaves on the nodes."""
    moving_once: set[str]
    """The UIDs of the pods that a second move could cost their Job."""

    def pods_on(self, nodes: Iterable[str]) -> Counter[str]:
        return Counter(workload for node in nodes for workload in self.pods.get(node, ()))


def survey(snapshot: Snapshot, request: PlanRequest) -> Survey:
    """Judges every pod on the request's nodes as if its node alone were drained, and Jobs as a whole."""
    ledger, moves, blockers, pods = snapshot.ledger, [], defaultdict(list), defaultdict(list)
    for name in (name for name in request.nodes if not snapshot.ledger.slots[name].node.ready):
        message = f"{name} is not Ready. Repair it, or delete the Node."
        blockers[name].append(Blocker(reason=RolloutReason.NODE_NOT_READY, message=message))
    staying = [
        p for p in pods_to_clear(ledger, replace(request, pod_selector=Selector())) if not request.selects(p)
    ]
    for pod in pods_to_clear(ledger, request):
        verdict = verdict_on(pod, snapshot, request)
        if isinstance(verdict, PlannedMove) and verdict.action == Action.SKIP:
            staying.append(pod)
            continue
        if not pod.terminating:
            pods[pod.node or ""].append(workload_title(pod, gangs_in(snapshot).of(pod)))
        if isinstance(verdict, Blocker):
            blockers[pod.node or ""].append(verdict)
        elif verdict.action == Action.WAIT:
            blockers[pod.node or ""].append(
                blocker(pod, RolloutReason.LEFT_TO_END, _LEFT_TO_END[request.policy.on_wait_timeout])
            )
        else:
            moves.append(verdict)
    out_of_retries, once = review_retries(moves, snapshot.objects)
    kept = out_of_retries | _kept_by_review(moves, snapshot, request)
    for move in moves:
        if found := kept.get(move.pod.uid):
            blockers[move.pod.node or ""].append(found)
    staying = [pod for pod in staying if ledger.gpus(pod.requests)]
    moves = [move for move in moves if move.pod.uid not in kept]
    return Survey(moves, dict(blockers), dict(pods), staying, once)


def _kept_by_review(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> dict[str, Blocker]:
    """Returns, by UID, the blockers that a drain of each pod's own node would meet in its review.

    Most pods pass a review of very many at once, which is far quicker. Only the others get one for each node.
    """
    doubted: set[str] = set()
    for batch in _batches(moves):
        doubted |= _by_uid(review_moves(batch, snapshot, request).blockers, batch).keys()
    groups: dict[tuple[str, str], list[PlannedMove]] = defaultdict(list)
    for move in (move for move in moves if move.pod.uid in doubted):
        groups[move.pod.node or "", move.pod.namespace].append(move)
    kept: dict[str, Blocker] = {}
    known: dict[Hashable, list[Blocker | None]] = {}
    for (node, _), group in groups.items():
        if (likeness := tuple(_likeness(move, snapshot) for move in group)) not in known:
            found = _by_uid(review_moves(group, snapshot, replace(request, nodes=(node,))).blockers, group)
            known[likeness] = [found.get(move.pod.uid) for move in group]
        for move, one in zip(group, known[likeness], strict=True):
            kept |= {move.pod.uid: blocker(move.pod, one.reason, one.message)} if one else {}
    return kept


def _likeness(move: PlannedMove, snapshot: Snapshot) -> Hashable:
    """Returns a key that is equal for pods which a review cannot tell apart."""
    pod = move.pod
    if gang := gangs_in(snapshot).of(pod):
        return gang.key, pod.has_claims and pod.uid
    return source_of(pod), move.action, pod.ready, pod.has_claims and pod.uid, *sorted(pod.labels.items())


def _batches(moves: Sequence[PlannedMove]) -> Iterator[list[PlannedMove]]:
    """Yields the moves in lists that, with all members of their gangs, one review can take."""
    units: dict[str, list[PlannedMove]] = defaultdict(list)
    for move in moves:
        units[move.unit].append(move)
    batch: list[PlannedMove] = []
    size = 0
    for unit in units.values():
        pods = len(unit[0].gang.running) if unit[0].gang else 1
        if size + pods > MOST_PODS:
            yield batch
            batch, size = [], 0
        batch, size = [*batch, *unit], size + pods
    yield batch


def _by_uid(blockers: Sequence[Blocker], moves: Sequence[PlannedMove]) -> Mapping[str, Blocker]:
    named = {(found.namespace, found.pod): found for found in reversed(blockers)}
    return {m.pod.uid: found for m in moves if (found := named.get((m.pod.namespace, m.pod.name)))}
