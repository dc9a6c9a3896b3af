"""Prints a drain's or a Defrag's status, as text or as JSON."""

import json
from collections.abc import Iterable, Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reberth.api.moves import Action, Move, MoveStatus
from reberth.cli.failure import printable
from reberth.cli.render.moves import HEADINGS, destination, listed_moves, rows_of
from reberth.cli.render.picture import Picture
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU, Resources
from reberth.model.wording import counted
from reberth.placement.gpu_usage import is_open
from reberth.views.closed_nodes import ClosedNodes

if TYPE_CHECKING:
    from reberth.views.preview import Preview

_MOST_BESIDE = 5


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


def print_findings(console: Console, status: MoveStatus) -> None:
    for blocker in status.blockers:
        print_line(console, f"{blocker.reason}: {blocker}", "red")
    if status.failure and status.failure not in status.blockers:
        print_line(console, f"{status.failure.reason}: {status.failure}", "red")
    if status.optimal is not None:
        proof = "It is proven that no plan is better." if status.optimal else "A better plan may exist."
        print_line(console, proof)


def print_moves(console: Console, moves: Sequence[Move], *, with_gpus: bool = False) -> None:
    """Prints a table with a row for each lone pod, and a few rows for each gang."""
    hidden = {"WAVE": not any(move.wave for move in moves), "GPUS": not with_gpus}
    shown = [not hidden.get(heading) for heading in HEADINGS]
    if moves:
        console.print(
            table(list(compress(HEADINGS, shown)), (list(compress(r, shown)) for r in rows_of(moves)))
        )


def print_preview(preview: "Preview") -> None:
    console, status = new_console(), preview.status
    print_line(console, f"{status.message}.", "bold red" if status.blockers else "bold green")
    if preview.reason:
        print_line(console, f"Reason: {preview.reason}")
    if status.moves or status.blockers:
        console.print()
    print_moves(console, status.moves, with_gpus=True)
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
    sources = [node.name for node in status.nodes if node.name in before.slots]
    ends = {name for move in listed_moves(status.moves) for name in (move.source_node, destination(move))}
    concerned = {move.key for move in status.moves if move.action != Action.SKIP}
    concerned |= {f"{blocker.namespace}/{blocker.pod}" for blocker in status.blockers}
    pods = [pod for pod in before.pods.values() if pod.key in concerned]
    resources = _gpu_resources(before, pods, sources or list(before.slots))
    if after is None:
        rows = {resource: sources + _most_room(before, resource, sources, pods) for resource in resources}
        roomy = any(len(nodes) > len(sources) for nodes in rows.values())
        title = f"Now, {'beside ' if sources else ''}the nodes with the most room" if roomy else "Now"
        views = {title: before}
    else:
        rows = dict.fromkeys(resources, sources + sorted(ends - {*sources}))
        views = {"Before": before, "After": after}
    for title, ledger in views.items():
        having = {r: [name for name in nodes if _has(ledger, name, r)] for r, nodes in rows.items()}
        if any(having.values()):
            console.print(f"\n{title}", style="bold")
        for resource in filter(having.get, having):
            if resources != [GPU]:
                print_line(console, resource)
            console.print(Picture(ledger, having[resource], resource, namespace))
    moved = (move for move in status.moves if move.gang and move.target_node and not move.in_place)
    used = {name for move in moved for name in (move.source_node, destination(move))}
    if after and (undrawn := used - ends - {*sources}):
        print_line(
            console, f"Not drawn: {counted(len(undrawn), 'more node')} that gangs move to or from.", "dim"
        )


def _has(ledger: Ledger, node: str, resource: str) -> bool:
    slot = ledger.slots.get(node)
    return bool(slot and (slot.node.allocatable.get(resource) or slot.free.get(resource)))


def _most_room(ledger: Ledger, resource: str, sources: Sequence[str], pods: Sequence[PodInfo]) -> list[str]:
    """Returns the other nodes with the most GPUs free, of those that take new pods such as these."""
    closed = ClosedNodes(ledger)

    def takes_pods(node: NodeInfo) -> bool:
        taints = closed.taints(node)  # not a fence, which passes, and which a plan overlooks
        return is_open(node) and (not taints or any(all(map(pod.tolerates, taints)) for pod in pods))

    slots = ledger.slots
    others = (n for n in sorted(slots) if n not in sources and _has(ledger, n, resource))
    ranked = sorted(others, key=lambda name: -slots[name].free.get(resource, 0))
    return list(islice((name for name in ranked if takes_pods(slots[name].node)), _MOST_BESIDE))


def _gpu_resources(ledger: Ledger, pods: Sequence[PodInfo], nodes: Sequence[str]) -> list[str]:
    """Returns the GPU resources that the pods ask for or, if none does, that the nodes have."""

    def among(amounts: Iterable[Resources]) -> list[str]:
        return sorted({name for each in amounts for name, n in each.items() if n and ledger.is_gpu(name)})

    return among(pod.requests for pod in pods) or among(ledger.slots[n].node.allocatable for n in nodes)
