"""Prints a drain's or a Defrag's status, as text or as JSON."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reberth.api.moves import Action, Move, MoveStatus
from reberth.cli.failure import printable
from reberth.cli.render.picture import Picture
from reberth.model.ledger import Ledger
from reberth.model.resources import GPU

if TYPE_CHECKING:
    from reberth.views.preview import Preview

_NO_TARGET = {Action.EVICT: "(evicted)", Action.WAIT: "(left to end)", Action.SKIP: "(stays)"}


def new_console(*, stderr: bool = False) -> Console:
    """Returns a Rich console that wraps no lines when its output is piped, so that grep finds each whole."""
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    return console


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_line(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    made = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return made


def destination(move: Move) -> str:
    return move.landed_on or move.target_node or _NO_TARGET.get(move.action, "")


def print_findings(console: Console, status: MoveStatus) -> None:
    for blocker in status.blockers:
        print_line(console, f"{blocker.reason}: {blocker}", "red")
    if status.failure and status.failure not in status.blockers:
        print_line(console, f"{status.failure.reason}: {status.failure}", "red")
    if status.optimal is not None:
        proof = "It is proven that no plan is better." if status.optimal else "A better plan may exist."
        print_line(console, proof)


def print_moves(console: Console, moves: Sequence[Move], ledger: Ledger | None = None) -> None:
    """Prints a table of the moves. With a ledger, it shows each pod's GPUs too."""
    columns: dict[str, Callable[[Move], str]] = {}
    if any(move.wave for move in moves):
        columns["WAVE"] = lambda move: str((move.wave or 0) + 1)
    columns["POD"] = lambda move: move.key
    if ledger:
        columns["GPUS"] = lambda move: str(ledger.gpus(ledger.pods[move.uid].requests))
    columns |= {"ACTION": lambda move: move.action, "FROM": lambda move: move.source_node, "TO": destination}
    if moves:
        console.print(table(list(columns), ([cell(move) for cell in columns.values()] for move in moves)))


def print_preview(preview: "Preview") -> None:
    console, status = new_console(), preview.status
    print_line(console, f"{status.message}.", "bold red" if status.blockers else "bold green")
    if status.moves or status.blockers:
        console.print()
    print_moves(console, status.moves, preview.before)
    print_findings(console, status)
    print_pictures(console, status, preview.before, preview.after, preview.namespace)
    if status.warnings:
        console.print()
    for warning in status.warnings:
        print_line(console, f"note: {warning}", "yellow")


def print_pictures(
    console: Console, status: MoveStatus, before: Ledger, after: Ledger | None, namespace: str
) -> None:
    """Draws the moves' nodes before and after. With no `after`, it draws the nodes with the most room."""
    nodes, slots = [node.name for node in status.nodes if node.name in before.slots], before.slots
    resource = _gpu_resource(before, nodes or list(slots))
    if after is None:
        views = {f"Now, {'beside ' if nodes else ''}the nodes with the most room": before}
        others = (name for name in sorted(slots) if name not in nodes and resource in slots[name].free)
        nodes += sorted(others, key=lambda name: -slots[name].free[resource])[:5]
    else:
        views = {"Before": before, "After": after}
        ends = {name for move in status.moves for name in (move.source_node, destination(move))}
        nodes += sorted(ends - {*nodes})
    for title, ledger in views.items() if resource and nodes else ():
        console.print(f"\n{title}", style="bold")
        console.print(Picture(ledger, [name for name in nodes if name in ledger.slots], resource, namespace))


def _gpu_resource(ledger: Ledger, nodes: Sequence[str]) -> str:
    """Returns the GPU resource to draw for these nodes, or "" if they have none."""
    offers = (ledger.slots[node].node.allocatable for node in nodes)
    found = {name for offer in offers for name, count in offer.items() if count and ledger.is_gpu(name)}
    return GPU if GPU in found else min(found, default="")
