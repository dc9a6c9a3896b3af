"""Prints a rollout's plan, and its progress with a bar."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from reberth.api.moves import Blocker
from reberth.api.node_rollout import NodeProgress, RolloutPhase, RolloutStatus, RolloutStep, WorkloadRestarts
from reberth.cli.render.progress import ProgressLines
from reberth.cli.render.status import new_console, print_line, table
from reberth.model.wording import counted
from reberth.workloads.gangs.gang import title_of

_MOST_ROWS, _MOST_BLOCKERS, _MOST_NOTES = 40, 20, 12
_STYLES: dict[str, str] = {
    NodeProgress.DONE: "green",
    NodeProgress.FAILED: "red",
    NodeProgress.SKIPPED: "yellow",
}


def print_rollout_preview(status: RolloutStatus) -> None:
    console = new_console()
    print_line(console, f"{status.message}.", "bold red" if status.blockers else "bold green")
    console.print()
    steps = [
        (str(n), " ".join(step.nodes), str(step.restarts), _remark(step))
        for n, step in enumerate(status.steps, 1)
    ]
    columns = 4 if any(row[3] for row in steps) else 3
    console.print(table(("STEP", "NODES", "RESTARTS", "NOTE")[:columns], (row[:columns] for row in steps)))
    if status.workloads:
        rows = [_row(one.name, [one]) for one in status.workloads[:_MOST_ROWS]]
        if rest := status.workloads[_MOST_ROWS:]:
            rows.append(_row(counted(len(rest), "other workload"), rest))
        console.print()
        console.print(
            table(
                ("WORKLOAD", "PODS", "RESTARTS", "IN A DRAIN LOOP"), [*rows, _row("In all", status.workloads)]
            )
        )
    if status.blockers or status.warnings or status.optimal:
        console.print()
    if status.optimal:
        print_line(console, "It is proven that no order is better.")
    print_blockers(console, status.blockers)
    _print_some(console, [f"note: {warning}" for warning in status.warnings], _MOST_NOTES, "yellow")


def print_blockers(console: Console, blockers: Sequence[Blocker]) -> None:
    """Prints the blockers. The pods that have the same one share a line."""
    alike: dict[tuple[str, str], list[Blocker]] = {}
    for found in blockers:
        alike.setdefault((found.reason, found.message), []).append(found)
    lines = []
    for first, *others in alike.values():
        also = (
            f" The same goes for {', '.join(f'{one.namespace}/{one.pod}' for one in others)}."
            if others
            else ""
        )
        lines.append(f"{first.reason}: {first}{also if first.pod else ''}")
    _print_some(console, lines, _MOST_BLOCKERS, "red")


def _row(title: str, workloads: Sequence[WorkloadRestarts]) -> list[str]:
    columns = zip(*((one.pods, one.restarts, one.drain_loop_restarts) for one in workloads), strict=True)
    pods, restarts, in_a_loop = map(sum, columns)
    return [title, str(pods), str(restarts), str(in_a_loop or "-")]  # pods that are waited for are left out


def _print_some(console: Console, lines: Sequence[str], most: int, style: str) -> None:
    for line in lines[:most]:
        print_line(console, line, style)
    if lines[most:]:
        print_line(console, f"And {len(lines) - most} more; -o json has them.", style)


def _remark(step: RolloutStep) -> str:
    gangs = ", ".join(title_of(*key.split("/", 1)) for key in step.paused_gangs or ())
    return "; ".join(filter(None, ("waits first" if step.blocked else "", gangs and f"pauses {gangs}")))


class RolloutProgress(ProgressLines):
    def __init__(self, console: Console) -> None:
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("nodes"), TimeElapsedColumn()
        self._bars = Bars(*columns, console=console)
        self._bar = self._bars.add_task("", total=None)
        super().__init__(console, self._bars)
        self._is_first = True
        self.is_unread = False
        """True once the terminal or the pipe has been closed."""

    def say(self, line: str, style: str = "") -> None:
        """Prints the line if it can. Lost output is no reason to break an upgrade off."""
        try:
            super().say(line, style)
        except (OSError, SystemExit):  # Rich exits at a broken pipe
            self._console.quiet = self.is_unread = True

    def update(self, status: RolloutStatus) -> None:
        through = status.nodes_in(NodeProgress.DONE, NodeProgress.SKIPPED)
        self._bars.update(self._bar, total=len(status.nodes) or None, completed=len(through))
        earlier = {entry.uid for entry in through} if self._is_first else ()  # they were, before this run
        self._is_first = False
        if step := status.current_step:
            line = f"Step {len(status.started_steps)}: {' '.join(step.nodes)}"
            self.once(step.drain or "", "; ".join(filter(None, (line, _remark(step)))), "bold")
        for entry in (entry for entry in status.nodes if entry.state != NodeProgress.PENDING):
            line = f"  {entry.name}  {entry.state}" + (f": {entry.message}" if entry.message else "")
            if entry.uid in earlier:
                self._said[entry.uid] = line
            self.once(entry.uid, line, _STYLES.get(entry.state, ""))
        if status.phase == RolloutPhase.WAITING:
            self.once("waiting", status.message or "", "yellow")
        for warning in status.warnings:
            self.once(warning, f"warning: {warning}", "yellow")
        self.show(status.message or "")

    def conclude(self, status: RolloutStatus) -> None:
        if status.phase:
            style = "bold" if status.phase == RolloutPhase.SUCCEEDED else "bold red"
            self.say(f"{status.phase} ({status.progress or 0} nodes): {status.message}", style)
