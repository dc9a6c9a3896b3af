"""Records a DefragPolicy's recent Defrags in its status, for its cooldowns and hourly limit on moves."""

from collections.abc import Iterable, Sequence

from reberth.api.base import epoch, seconds, timestamp
from reberth.api.defrag import Defrag
from reberth.api.defrag_policy import DefragPolicy, PastDefrag
from reberth.api.moves import FINAL_PHASES, Move, Phase
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.owners import workloads_of

HOUR = 3600


def recent_defrags(
    policy: DefragPolicy, own: Sequence[Defrag], ledger: Ledger, now: float
) -> list[PastDefrag]:
    """Returns the policy's new `status.recent`: summaries of its Defrags, even deleted ones, oldest first."""
    known = {past.name: past for past in policy.status.recent}
    seen = {defrag.metadata.name: summarise(defrag, defrag.status.moves, ledger) for defrag in own}
    for name, past in known.items():
        if name not in seen:  # if it went before its end was seen, it may have done all that it was allowed
            seen[name] = past.model_copy(update={"finished_at": past.finished_at or timestamp(now)})
        elif seen[name].finished_at is None:
            seen[name].workloads = sorted({*seen[name].workloads, *past.workloads})
        elif past.finished_at:
            seen[name] = past
    recent = sorted(seen.values(), key=lambda past: (past.finished_at is None, past.finished_at, past.name))
    span = max(HOUR, seconds(policy.spec.workload_rest))
    return [past for past in recent if is_within(past, span, now) or past is recent[-1]]


def summarise(defrag: Defrag, moves: Iterable[Move], ledger: Ledger) -> PastDefrag:
    status, wanted = defrag.status, defrag.spec.make_room_for
    over = status.phase in FINAL_PHASES
    counted = [move for move in moves if move.started_at or not over]
    workloads = {move.gang_key or move.workload_ref.key for move in counted}
    if wanted and (counted or status.phase == Phase.SUCCEEDED):
        pods = ledger.pods_in(wanted.namespace).values()
        for pod in (pod for pod in pods if pod.name == wanted.name):
            gang = GangIndex(ledger, Objects()).of(pod)
            workloads.add(gang.key if gang else workloads_of(pod)[-1].key)
    return PastDefrag(
        name=defrag.metadata.name,
        pod=f"{wanted.namespace}/{wanted.name}" if wanted else "",
        phase=status.phase,
        moves=len(counted) if over else defrag.spec.max_moves,
        workloads=sorted(workloads),
        finished_at=status.finished_at if over else None,
    )


def is_within(past: PastDefrag, span: float, now: float) -> bool:
    # The timestamp is rounded down to the second.
    return past.finished_at is None or now < epoch(past.finished_at) + 1 + span


def moves_in_last_hour(policy: DefragPolicy, now: float) -> int:
    return sum(past.moves for past in policy.status.recent if is_within(past, HOUR, now))


def in_cooldown(policies: Iterable[DefragPolicy], now: float) -> frozenset[str]:
    """Returns the workloads that any policy has moved lately, so that no two pass one back and forth."""
    recent = ((past, seconds(p.spec.workload_rest)) for p in policies for past in p.status.recent)
    return frozenset(key for past, span in recent if is_within(past, span, now) for key in past.workloads)


def to_prune(policy: DefragPolicy, own: Sequence[Defrag]) -> list[Defrag]:
    over = (defrag for defrag in own if defrag.status.phase in FINAL_PHASES)
    newest_first = sorted(over, key=lambda defrag: defrag.status.finished_at or "", reverse=True)
    return newest_first[policy.spec.history_limit :]
