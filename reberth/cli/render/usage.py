"""Prints `reberth top` as text. In a large cluster, nodes and pods that are alike share a row."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace
from rich.console import Console

from reberth.cli.failure import printable
from reberth.cli.render.picture import Legend, Picture
from reberth.cli.render.status import new_console, print_line, table
from reberth.model.ledger import Ledger, NodeState
from reberth.model.pod import PodInfo
from reberth.model.resources import describe
from reberth.model.wording import counted
from reberth.placement.waiting import PendingCause
from reberth.views.usage import Pool, Usage
from reberth.views.waiting_gangs import GangEntry

_MOST_NODE_ROWS = 40
_MOST_POD_ROWS = 20


def print_usage(usage: Usage, *, everything: bool) -> None:
    console = new_console()
    for pool in usage.pools:
        _print_nodes(console, pool, usage.namespace, everything)
        _print_totals(console, pool)
    console.print(
        Legend(any(pool.room.closed for pool in usage.pools)) if usage.pools else "No node has GPUs."
    )
    console.print()
    _print_gangs(console, usage.gangs, everything)
    in_gangs = {uid for gang in usage.gangs for uid in gang.uids}
    alone = [(pod, cause) for pod, cause in usage.waiting if pod.uid not in in_gangs]
    if alone or not usage.gangs:
        _print_waiting(console, alone, everything)
    for note in dict.fromkeys(usage.notes):
        print_line(console, f"note: {note}", "yellow")


def _print_nodes(console: Console, pool: Pool, namespace: str, everything: bool) -> None:
    groups = [[slot] for slot, _ in pool.nodes]
    if not everything and len(groups) > _MOST_NODE_ROWS:
        groups = _alike(pool)
    shown = groups if everything else groups[:_MOST_NODE_ROWS]
    rows = Ledger()  # only to be drawn
    for first, *others in shown:
        label = printable(_and_more(first.node.name, len(others)))
        rows.slots[label] = replace(first, node=replace(first.node, name=label))
    print_line(console, pool.resource, "bold")
    console.print(Picture(rows, list(rows.slots), pool.resource, namespace, pool.closed))
    if len(shown) < len(pool.nodes):
        left_out = sum(map(len, groups[len(shown) :]))
        rest = f", and {left_out} with less free are left out" if left_out else ""
        note = f"A row shows one of several nodes that are alike{rest}. --all lists each."
        print_line(console, note, "dim")


def _alike(pool: Pool) -> list[list[NodeState]]:
    """Groups the nodes that have equal GPU counts and state. The most free come first."""
    groups: dict[tuple[int, int, int, int, tuple[str, ...]], list[NodeState]] = defaultdict(list)
    for slot, room in pool.nodes:
        state = (-room.free, room.total, room.used, room.held, pool.closed.why(slot.node))
        groups[state].append(slot)
    return [groups[state] for state in sorted(groups)]


def _print_totals(console: Console, pool: Pool) -> None:
    room = pool.room
    nodes = counted(room.nodes, "node")
    only_nodes = not any(own.closed and pool.closed.is_open(slot.node) for slot, own in pool.nodes)
    closed = (
        f", {room.closed} idle {'on closed nodes' if only_nodes else 'but closed'}" if room.closed else ""
    )
    counts = f"{room.used} used, {room.held} held, {room.free} free ({room.stranded} stranded){closed}"
    console.print()
    print_line(console, f"{describe(pool.resource, room.total)} on {nodes}: {counts}.")
    largest = describe(pool.resource, room.largest_fit) if room.largest_fit else "none"
    print_line(console, f"Largest pod that still fits: {largest}.", "bold")
    console.print()


def _print_gangs(console: Console, gangs: Sequence[GangEntry], everything: bool) -> None:
    if not gangs:
        return
    shown = gangs if everything else gangs[:_MOST_POD_ROWS]
    rows = (
        [
            gang.title,
            str(gang.pods),
            str(gang.gpus),
            gang.cause.reason,
            f"{gang.cause.message}. {gang.defrag}",
        ]
        for gang in shown
    )
    console.print(table(["WAITING GANG", "PODS", "GPUS", "REASON", "WHY"], rows))
    if len(shown) < len(gangs):
        print_line(console, f"{len(gangs)} gangs are waiting. --all lists each.", "dim")
    console.print()


def _print_waiting(
    console: Console, waiting: Sequence[tuple[PodInfo, PendingCause]], everything: bool
) -> None:
    if not waiting:
        print_line(console, "No GPU pod is waiting.")
        return
    rows = [(pod.key, cause) for pod, cause in waiting]
    if not everything and len(rows) > _MOST_POD_ROWS:
        groups: dict[PendingCause, list[str]] = defaultdict(list)
        for key, cause in rows:
            groups[cause].append(key)
        rows = [(_and_more(keys[0], len(keys) - 1), cause) for cause, keys in groups.items()][:_MOST_POD_ROWS]
    console.print(table(["WAITING POD", "REASON", "WHY"], ([key, c.reason, c.message] for key, c in rows)))
    if len(rows) < len(waiting):
        print_line(console, f"{len(waiting)} GPU pods are waiting. --all lists each.", "dim")


def _and_more(name: str, others: int) -> str:
    return f"{name} and {others} more" if others else name
