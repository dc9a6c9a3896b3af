"""Draws each node's GPUs as used, held and free. The marks differ in shape, so colour is optional."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from reberth.api import names
from reberth.cli.failure import printable
from reberth.model.ledger import Ledger, NodeState
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU, describe
from reberth.views.closed_nodes import ClosedNodes
from reberth.views.gpu_parts import GpuPart, gpu_parts

_MARKS = {"used": "▆", "held": "▒", "free": "·", "closed": "-"}
_ASCII_MARKS = {"used": "#", "held": "=", "free": ".", "closed": "-"}
_STYLES = {"used": "green", "held": "yellow", "free": "dim", "closed": "red"}
_COUNTED = ("used", "held", "free")
_MOST_DRAWN = 16
"""With more GPUs than this on one node, the bars are drawn to scale and not one GPU at a time."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class Picture:
    """Draws, through Rich, a bar of used, held and free GPUs for each node, then the pods that wait."""

    ledger: Ledger
    nodes: Sequence[str] | None = None
    """The rows, in order. By default every node that has or uses the resource, by name."""
    resource: str = GPU
    namespace: str = names.DEFAULT_NAMESPACE
    """The operator's namespace. A pod elsewhere is no hold, whatever its labels say."""
    closed: ClosedNodes | None = None
    """If given, the idle GPUs of the nodes that it calls closed are not drawn as free."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        marks = _ASCII_MARKS if options.ascii_only else _MARKS
        rows = [(slot, self._parts(slot)) for slot in self._slots()]
        largest = max((sum(part.gpus for part in parts) for _, parts in rows), default=0)
        counts = (Column(justify="right", overflow="fold") for _ in _COUNTED)
        name, gpus, notes = (Column(overflow="fold") for _ in range(3))
        table = Table.grid(name, gpus, *counts, notes, padding=(0, 2))
        closed = self.closed or ClosedNodes(self.ledger)
        for slot, parts in rows:
            totals = {kind: sum(part.gpus for part in parts if part.state == kind) for kind in marks}
            figures = (Text(f"{totals[k]} {k}", _STYLES[k] if totals[k] else "dim") for k in _COUNTED)
            bar = _bar(parts, marks) if largest <= _MOST_DRAWN else _scaled_bar(totals, largest, marks)
            note = self._notes(slot, closed, totals["closed"])
            table.add_row(Text(slot.node.name, "bold"), bar, *figures, Text(printable(note), "red"))
        yield table if rows else Text(f"No node has {self.resource}.")
        waiting = [pod for pod in self.ledger.waiting.values() if self._asks(pod) and not pod.terminating]
        for pod in sorted(waiting, key=lambda pod: pod.key)[:_MOST_NAMED]:
            yield Text(f"Pending: {pod.key}, {describe(self.resource, self._asks(pod))}", "bold red")
        if len(waiting) > _MOST_NAMED:
            yield Text(f"Pending: {len(waiting) - _MOST_NAMED} more", "bold red")

    def _slots(self) -> list[NodeState]:
        slots = self.ledger.slots
        if self.nodes is not None:
            return [slots[name] for name in self.nodes]
        return [slots[name] for name in sorted(slots) if self._parts(slots[name])]

    def _asks(self, pod: PodInfo) -> int:
        return pod.requests.get(self.resource, 0)

    def _parts(self, slot: NodeState) -> list[GpuPart]:
        is_open = self.closed is None or self.closed.is_open(slot.node)
        return gpu_parts(slot, self.resource, self.namespace, is_open=is_open)

    def _notes(self, slot: NodeState, closed: ClosedNodes, idle: int) -> str:
        free = slot.free.get(self.resource, 0)
        notes = ", ".join([*closed.why(slot.node), *([f"{-free} over capacity"] if free < 0 else [])])
        return f"{idle} idle: {notes or 'tainted, or part of a GPU in use'}" if idle else notes


@dataclass(frozen=True)
class Legend:
    """Draws, through Rich, the key to the marks for used, held and free GPUs."""

    with_closed: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        marks = _ASCII_MARKS if options.ascii_only else _MARKS
        meanings = {"used": "used by a pod", "held": "held for a pod that will move", "free": "free"}
        if self.with_closed:
            meanings["closed"] = "idle, but closed"
        yield Text("   ").join(
            Text.assemble((marks[kind], _STYLES[kind]), f" {meaning}") for kind, meaning in meanings.items()
        )


def _bar(parts: list[GpuPart], marks: dict[str, str]) -> Text:
    """Draws a node's GPUs at two columns each, with those of one pod joined."""
    return Text(" ").join(
        Text((" " if kind in ("free", "closed") else marks[kind]).join(marks[kind] * count), _STYLES[kind])
        for kind, count, _ in parts
    )


def _scaled_bar(totals: dict[str, int], largest: int, marks: dict[str, str]) -> Text:
    edges = (round(end * 2 * _MOST_DRAWN / largest) for end in accumulate(totals.values(), initial=0))
    return Text().join(
        Text(marks[kind] * max(end - start, count > 0), _STYLES[kind])
        for (kind, count), (start, end) in zip(totals.items(), pairwise(edges), strict=True)
    )
