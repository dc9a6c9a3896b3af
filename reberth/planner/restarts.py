"""Turns a plan into the entries of a status, with what each restart costs in pods and GPUs."""

from collections.abc import Iterable

from reberth.api.gangs import GangRestart
from reberth.api.moves import Move
from reberth.model.ledger import Ledger
from reberth.planner.result import PlannedMove


def move_entries(moves: Iterable[PlannedMove], ledger: Ledger) -> list[Move]:
    """Returns the entries for `status.moves`, each with its pod's GPUs."""
    entries = []
    for move in moves:
        entry = move.to_status()
        entry.gpus = ledger.gpus(move.pod.requests) or None
        entry.already_ended = move.pod.finished or move.pod.terminating or None
        entries.append(entry)
    return entries


def gang_entries(moves: Iterable[PlannedMove], ledger: Ledger) -> list[GangRestart]:
    """Returns the entries for `status.gangs`: one for each gang that the moves restart, in their order."""
    entries: dict[str, GangRestart] = {}
    for move in moves:
        if (gang := move.gang) is None or not move.evicts:
            continue
        if gang.key not in entries:
            entries[gang.key] = GangRestart(
                namespace=gang.namespace,
                name=gang.name,
                pods=0,
                gpus=0,
                owners=list(gang.owners),
                all_or_none=gang.all_or_none or None,
            )
        entry = entries[gang.key]
        entry.pods += 1
        entry.gpus += ledger.gpus(move.pod.requests)
        entry.grace_seconds = max(entry.grace_seconds, move.pod.grace)
    return list(entries.values())
