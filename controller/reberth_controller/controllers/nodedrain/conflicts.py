"""When a drain has to wait for another. One that waits holds nothing, so drains cannot deadlock."""

from itertools import takewhile

from reberth.api import names
from reberth.api.moves import ACTIVE_PHASES, PLANNED, Action, Move, Phase
from reberth.kube.gather import gather
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.workloads.owners import belongs_to_node
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context

_CAPPED = "NodeCapReached"


async def rules_between(context: Context, record: Record) -> Snapshot:
    """A world with no pods or nodes: only what it takes to tell whether two drains' pods interact."""
    others = context.others_at_work(record)
    theirs = [pod for other in others for move in _under_way(other) for pod in _pods_of(context, other, move)]
    pods = [*_own_pods(context, record), *theirs]
    # Every other drain waits for these reads, and they grow with the number of drains.
    needed = others and any(map(_refers_to_objects, pods))
    return Snapshot(Ledger(), await gather(context.api, pods) if needed else Objects())


def _refers_to_objects(pod: PodInfo) -> bool:
    volumes, terms = pod.volumes, pod.affinity + pod.anti_affinity
    by_namespace = any(term.namespace_selector is not None for term in terms)
    return bool(by_namespace or volumes.claims or volumes.ephemeral or volumes.inline_disks)


def reason_to_wait(context: Context, record: Record, rules: Snapshot) -> tuple[str, str] | None:
    """A condition's reason, and its message."""
    if conflict := _conflict(context, record, rules):
        return "Queued", conflict
    if not (cap := context.settings.max_draining_nodes):
        return None
    # One that has asked an autoscaler for nodes counts, or a queue would ask for the whole pool's.
    holding = {hold.labels[names.HOLD_LABEL] for hold in context.all_holds()}
    draining = sum(
        len(other.status.nodes)
        for other in context.records.values()
        if other is not record and (other.status.phase in ACTIVE_PHASES or other.uid in holding)
    )
    if draining + len(record.status.nodes) > cap:
        return _CAPPED, f"this cluster drains at most {cap} node{'s' if cap > 1 else ''} at once"
    # First come, first served, or small drains would starve a large one.
    for other in takewhile(lambda other: other is not record, context.records.values()):
        planned = other.status.condition(PLANNED)
        if other.status.phase == Phase.WAITING and planned and planned.reason == _CAPPED:
            return _CAPPED, f"{other.title} is ahead in the queue"
    return None


def _conflict(context: Context, record: Record, rules: Snapshot) -> str | None:
    sources = {node.name for node in record.status.nodes}
    for other in context.others_at_work(record):
        if shared := sources & {node.name for node in other.status.nodes}:
            return f"{other.title} is emptying {min(shared)}"
        unfinished = [move for move in other.status.moves if move.pending or move.in_flight]
        if shared := sources & {node for m in unfinished for node in (m.target_node, m.landed_on) if node}:
            return f"{other.title} is moving pods onto {min(shared)}"
        if shared := sources & {move.source_node for move in unfinished}:
            return f"{other.title} is moving pods off {min(shared)}"
        if pair := _entangled(context, record, other, rules):
            return f"{other.title} is moving {pair[0].key}, which bears on where {pair[1].key} may go"
    return None


def _entangled(
    context: Context, record: Record, other: Record, rules: Snapshot
) -> tuple[Move, PodInfo] | None:
    """Holds keep resources only, so a plan cannot see where such a pod of another drain will be."""
    own = _own_pods(context, record)
    minding = [pod for pod in own if rules.depends_on_neighbours(pod)]
    for move in _under_way(other):
        pods = _pods_of(context, other, move)
        # After a restart between an old pod and its replacement, there is nothing to compare with.
        if not pods and minding and move.target_node:
            return move, minding[0]
        for theirs in pods:
            for pod in own if rules.depends_on_neighbours(theirs) else minding:
                if rules.interacts(pod, theirs):
                    return move, pod
    return None


def _under_way(record: Record) -> list[Move]:
    return [m for m in record.status.moves if (m.pending or m.in_flight) and m.action != Action.WAIT]


def _pods_of(context: Context, record: Record, move: Move) -> list[PodInfo]:
    pods = context.ledger.pods
    old = pods.get(move.uid) or record.last_seen.get(move.uid)
    return [pod for pod in (old, pods.get(move.replacement_uid or "")) if pod]


def _own_pods(context: Context, record: Record) -> list[PodInfo]:
    pods = (pod for node in record.status.nodes for pod in context.ledger.pods_on(node.name).values())
    return [pod for pod in pods if not belongs_to_node(pod)]
