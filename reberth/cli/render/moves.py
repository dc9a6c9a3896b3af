"""Lays out a plan's moves as rows of text: one for a lone pod, and a few for a gang of any size."""

from collections.abc import Iterable, Iterator, Sequence

from reberth.api.moves import Action, Move
from reberth.model.wording import counted

HEADINGS = ("WAVE", "POD", "GPUS", "ACTION", "FROM", "TO")
_NO_TARGET = {Action.EVICT: "(evicted)", Action.WAIT: "(left to end)", Action.SKIP: "(stays)"}
_MOST_MEMBERS_LISTED = 4

Row = tuple[str, str, str, str, str, str]


def destination(move: Move) -> str:
    return move.landed_on or move.target_node or _NO_TARGET.get(move.action, "")


def units_of(moves: Iterable[Move]) -> list[list[Move]]:
    """Groups the moves, in their order: those of one gang together, and each other one alone."""
    units: dict[str, list[Move]] = {}
    for move in moves:
        units.setdefault(move.unit, []).append(move)
    return list(units.values())


def listed_moves(moves: Iterable[Move]) -> list[Move]:
    """Returns the moves that have a row of their own."""
    return [move for unit in units_of(moves) for move in _split(unit)[0]]


def rows_of(moves: Iterable[Move]) -> Iterator[Row]:
    """Yields the cells under `HEADINGS`. A gang has a row for all of it, and its members' rows below."""
    for unit in units_of(moves):
        first, wave = unit[0], str((unit[0].wave or 0) + 1)
        if first.gang is None:
            yield wave, first.key, _gpus(unit), first.action, first.source_node, destination(first)
            continue
        listed, others, in_place = _split(unit)
        action = first.action if first.action in (Action.WAIT, Action.SKIP) else "Restart"
        yield wave, f"{first.gang_title} ({counted(len(unit), 'pod')})", _gpus(unit), action, "", ""
        for move in listed:
            yield "", f"  {move.key}", _gpus([move]), move.action, move.source_node, destination(move)
        if others:
            ends = _places(move.source_node for move in others), _places(map(destination, others))
            yield "", f"  {counted(len(others), 'more pod')}", _gpus(others), others[0].action, *ends
        if in_place:
            nodes = _places(move.source_node for move in in_place)
            yield "", f"  {counted(len(in_place), 'pod')}", _gpus(in_place), "Restart", nodes, "(in place)"


def route_of(members: Sequence[Move]) -> str:
    """Returns where a gang's pods go, such as `1 pod gpu-a -> gpu-e, 3 in place`."""
    listed, others, in_place = _split(members)
    parts = []
    if moving := listed + others:
        sources, targets = _places(move.source_node for move in moving), _places(map(destination, moving))
        on = " on" if len({move.source_node for move in moving}) > 1 else ""
        parts.append(f"{counted(len(moving), 'pod')}{on} {sources} -> {targets}")
    if in_place:
        parts.append(f"{len(in_place) if parts else counted(len(in_place), 'pod')} in place")
    return ", ".join(parts)


def _split(unit: Sequence[Move]) -> tuple[list[Move], list[Move], list[Move]]:
    """Returns the moves that are listed one by one, the others that change node, and those in place."""
    in_place = [move for move in unit if move.gang and destination(move) == move.source_node]
    moving = [move for move in unit if not move.gang or destination(move) != move.source_node]
    cut = len(moving) if len(moving) <= _MOST_MEMBERS_LISTED + 1 else _MOST_MEMBERS_LISTED
    return moving[:cut], moving[cut:], in_place


def _gpus(moves: Iterable[Move]) -> str:
    return str(sum(move.gpus or 0 for move in moves))


def _places(nodes: Iterable[str]) -> str:
    distinct = set(nodes)
    return distinct.pop() if len(distinct) == 1 else counted(len(distinct), "node")
