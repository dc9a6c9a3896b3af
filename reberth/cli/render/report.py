"""Prints `reberth report` as text that fits one screen, and its progress. Like nodes share a row."""

import re
import shlex
import sys
import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from reberth.api.names import MOVABLE_LABEL
from reberth.cli.failure import printable, tell
from reberth.cli.render.status import new_console, print_line
from reberth.model.wording import counted, listed
from reberth.views.report.result import Change, ChangeKind, DefragGain, NodeEntry, Report, Verdict
from reberth.views.report.trials import Progress
from reberth.views.source import Source

T = TypeVar("T")
_Lines = Iterator[tuple[str, str]]
"""Lines, each with its style."""

_NARROWEST, _WIDEST = 80, 100
_HEIGHT = 40
_MOST_IN_DETAIL = 3
_SECONDS_BETWEEN_UPDATES = 0.1
_FILE_LACKS = re.compile(r"The file has no (\w+); assumed")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Shows progress on stderr: on a terminal as one line that it erases, and otherwise a line a stage."""
    on_terminal, stages, shown_at = sys.stderr.isatty(), set[str](), 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal shown_at
        if on_terminal and (stage not in stages or time.monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES):
            count = f": {done:,} of {total:,}" if total else ""
            print(f"\r\x1b[K{stage}{count}", end="", file=sys.stderr, flush=True)
            shown_at = time.monotonic()
        elif total and not (on_terminal or stage in stages):
            tell(f"{stage}...")
        stages.add(stage)

    try:
        yield show
    finally:
        if on_terminal and stages:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def print_report(report: Report, source: Source, *, everything: bool) -> None:
    console = new_console()
    width = max(min(console.width, _WIDEST), _NARROWEST)
    pages = (
        list(_Page(report, source, width, rows).lines())
        for rows in ([None] if everything else range(8, 0, -1))
    )
    lines: list[tuple[str, str]] = []
    for lines in pages:
        if len(lines) <= _HEIGHT:
            break
    for text, style in lines:
        print_line(console, text, style)


class _Page:
    def __init__(self, report: Report, source: Source, width: int, rows: int | None) -> None:
        """`rows` bounds each list. None lists everything."""
        self._report, self._source, self._width, self._rows = report, source, width, rows

    def lines(self) -> _Lines:
        if not self._report.nodes:
            yield "The cluster has no nodes.", "bold"
        parts = (self._nodes, self._blockers, self._models, self._defrag) if self._report.nodes else ()
        for position, lines in enumerate(filter(None, (list(part()) for part in (*parts, self._notes)))):
            yield from [("", "")] * bool(position) + lines

    def _nodes(self) -> _Lines:
        nodes = self._report.nodes
        counts = Counter(node.verdict for node in nodes)
        rest = [f"{counts[v]:,} {v.lower()}" for v in (Verdict.BLOCKED, Verdict.UNDECIDED) if counts[v]]
        heading = f"{counts[Verdict.DRAINABLE]:,} of {counted(len(nodes), 'node')} can be drained now"
        yield (
            heading + ", each on its own" * (len(nodes) > 1) + (f"; {listed(rest)}." if rest else "."),
            "bold",
        )
        yield "", ""
        if self._rows is None or len(nodes) <= _MOST_IN_DETAIL:
            for node in nodes:
                yield from self._in_detail(node)
        else:
            yield from self._grouped(nodes)

    def _in_detail(self, node: NodeEntry) -> _Lines:
        name = f"{node.name} ({listed(node.closed)})" if node.closed else node.name
        if node.drainable:
            waits = f", and a wait for {counted(node.awaited, 'pod')} to end" if node.awaited else ""
            yield from self._wrapped(
                f"{name}: can be drained, with {counted(node.restarts, 'restart')}{waits}", "green"
            )
            return
        yield from self._wrapped(f"{name}: {node.verdict.lower()}", "red")
        for found in (shown := self._first(node.blockers)):
            yield from self._wrapped(f"{found.reason}: {found}", indent=2)
        if more := len(node.blockers) - len(shown):
            yield f"  And {counted(more, 'more blocker')}. --all lists each.", "dim"
        if way := node.way_out:
            changes = [change.message for change in way.changes if change.objects]
            steps = "; ".join([*changes, *([shlex.join(way.flags)] if way.flags else ())])
            yield (
                f"  Way out, with {counted(way.restarts, 'restart')}: {steps}",
                "bold",
            )  # whole, to be copied

    def _grouped(self, nodes: Sequence[NodeEntry]) -> _Lines:
        by_need = defaultdict(list)
        for node in nodes:
            by_need[_need(node, lambda change: change.summary)].append(node)
        groups = sorted(by_need.items(), key=lambda item: (not item[1][0].drainable, -len(item[1])))
        yield "NODES  RESTARTS  WHAT A DRAIN OF ONE NEEDS", "bold"
        for need, group in (shown := self._first(groups)):
            exact = {_need(node, lambda change: change.message) for node in group}
            need = exact.pop() if len(exact) == 1 and len(max(exact)) <= self._width - 17 else need
            costs = [
                n.way_out.restarts if n.way_out else n.restarts for n in group if n.way_out or n.drainable
            ]
            span = "-".join(map(str, sorted({min(costs), max(costs)}))) if costs else ""
            start = f"{len(group):>5,}  {span:<8}  "
            for line, _ in self._wrapped(need, indent=len(start), hanging=0):
                yield start + line[len(start) :], "green" if group[0].drainable else ""
                start = " " * len(start)
            yield start + self._as_many([node.name for node in group], len(start)), "dim"
        if left_out := sum(len(group) for _, group in groups[len(shown) :]):
            yield (
                f"{left_out:>5,}            Other changes, of {counted(len(groups) - len(shown), 'kind')}",
                "",
            )
        if not all(node.drainable for node in nodes):
            yield "A plan has checked each change. `reberth report NODE` or --all gives the details.", "dim"

    def _blockers(self) -> _Lines:
        if not (ranked := self._report.blockers) or len(self._report.nodes) == 1:
            return
        shown = self._first(ranked)
        reason = max(len("BLOCKER"), *(len(one.reason) for one in shown))
        yield f"{'BLOCKER':<{reason}}  NODES  WORKLOADS, WITH THE NODES THAT EACH PINS", "bold"
        for one in shown:
            start = f"{one.reason:<{reason}}  {one.nodes:>5,}  "
            workloads = [f"{name} ({nodes:,})" for name, nodes in one.workloads.most_common()]
            yield (start + self._as_many(workloads, len(start))).rstrip(), ""
        if more := len(ranked) - len(shown):
            yield f"And {counted(more, 'more reason')}.", "dim"

    def _models(self) -> _Lines:
        models, shown = self._report.models, self._first(self._report.models)
        columns = ["nodes", "drainable", "gpus", "used", "held", "free", "closed", "stranded"]
        columns = [c for c in columns if c not in ("held", "closed") or any(getattr(m, c) for m in models)]
        rows = [["GPU MODEL", *map(str.upper, columns)]]
        for one in shown:
            name = printable(one.model) or ("(not labelled)" if one.gpus else "(no GPUs)")
            rows.append([name, *(f"{getattr(one, column):,}" for column in columns)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        first = min(widths[0], self._width - sum(width + 2 for width in widths[1:]))
        for position, (name, *cells) in enumerate(rows):
            numbers = map(str.rjust, cells, widths[1:])
            yield "  ".join([_clipped(name, first).ljust(first), *numbers]), "" if position else "bold"
        if more := len(models) - len(shown):
            yield f"And {counted(more, 'more model')}.", "dim"

    def _defrag(self) -> _Lines:
        report, waiting = self._report, self._report.waiting
        if any(one.gpus for one in report.models):
            if report.defrag_with_consent and not report.defrag.consenting:
                yield f"No GPU pod consents to be moved ({MOVABLE_LABEL}), so a Defrag would move none.", ""
            else:
                yield from self._gain(report.defrag)
            if report.defrag_with_consent:
                yield from self._gain(report.defrag_with_consent)
        kinds = [counted(n, noun) for n, noun in ((waiting.pods, "GPU pod"), (waiting.gangs, "gang")) if n]
        if not kinds:
            yield "No GPU pod is waiting.", ""
            return
        fit = f"; there is room now for {waiting.fit_now:,} of them" if waiting.fit_now else ""
        yield from self._wrapped(f"Waiting now: {listed(kinds)}{fit}. `reberth top` says why.")

    def _gain(self, gain: DefragGain) -> _Lines:
        start = "If every pod consented, a Defrag" if gain.consent_assumed else "A Defrag"
        beside = f", beside the {gain.already_free:,} free now" if gain.already_free else ""
        if not gain.freed:
            outcome = (
                "would free no whole node" if gain.proven else "might free a node, but none was found in time"
            )
            yield from self._wrapped(f"{start} {outcome}{beside}.")
            return
        nodes = f"{'at least ' * (not gain.proven)}{counted(len(gain.freed), 'whole node')}"
        yield from self._wrapped(
            f"{start} would free {nodes} with {counted(gain.moves, 'move')}{beside}.", "bold"
        )
        models = Counter(gain.freed.values())
        freed = [f"{count:,} {model or 'with no model'}" for model, count in models.most_common()]
        yield "  Freed: " + self._as_many(freed if any(models) and self._rows else list(gain.freed), 9), ""
        if self._report.waiting.pods or self._report.waiting.gangs:
            starts = [f"{one.name} ({counted(one.gpus, 'GPU')})" for one in gain.starts]
            yield "  Would then start: " + self._as_many(starts or ["nothing that has no room now"], 20), ""
        yield f"  {self._command(gain)}", "cyan"

    def _command(self, gain: DefragGain) -> str:
        """Returns the Defrag's command, for the cluster or the files that the report has read."""
        source, arguments = self._source, list(gain.arguments)
        for flag, value in (("--kubeconfig", source.kubeconfig), ("--context", source.context)):
            arguments += [flag, value] if value else []
        if source.files and "--dry-run" not in arguments:
            arguments.append("--dry-run")
        arguments += [word for name in source.files for word in ("-f", name)]
        if source.model_label and "--dry-run" in arguments:
            arguments += ["--gpu-model-label", source.model_label]
        return shlex.join(["reberth", "defrag", *arguments])

    def _notes(self) -> _Lines:
        report, notes = self._report, list(self._report.warnings)
        if self._rows is not None and (kinds := [m[1] for m in map(_FILE_LACKS.match, notes) if m]):
            notes = [n for n in notes if not (_FILE_LACKS.match(n) or n.startswith("This saves all"))]
            notes.append(f"The file lacks {listed(kinds)}. --all says what was assumed.")
        changes = (change for node in report.nodes if node.way_out for change in node.way_out.changes)
        if not report.defrag.consent_assumed and any(one.kind == ChangeKind.ADD_NODE for one in changes):
            notes.append("Moving other pods may spare a new node: try --max-extra-moves 8 --assume-consent.")
        for note in (shown := self._first(notes)):
            yield from (
                [(f"note: {note}", "yellow")]
                if self._rows is None
                else self._wrapped(f"note: {note}", "yellow")
            )
        if more := len(notes) - len(shown):
            yield f"And {counted(more, 'more note')}. --all lists each.", "dim"

    def _first(self, items: Sequence[T]) -> Sequence[T]:
        return items[: self._rows]

    def _wrapped(self, text: str, style: str = "", *, indent: int = 0, hanging: int = 2) -> _Lines:
        first, rest = " " * indent, " " * (indent + hanging)
        wrapper = textwrap.TextWrapper(self._width, first, rest, break_on_hyphens=False)
        return ((line, style) for line in wrapper.wrap(printable(text)))

    def _as_many(self, names: Sequence[str], indent: int) -> str:
        """Returns as many of the names as fit on the rest of a line, and the number of the others."""
        if self._rows is None or not names:
            return ", ".join(names)
        room = self._width - indent
        for count in range(min(len(names), room), 0, -1):
            more = f" and {len(names) - count:,} more" if names[count:] else ""
            if len(text := ", ".join(names[:count])) + len(more) <= room:
                break
        return _clipped(text, room - len(more)) + more


def _need(node: NodeEntry, words: Callable[[Change], str]) -> str:
    """Returns what it takes to drain the node."""
    if node.drainable:
        return "No change, but a wait for pods to end" if node.awaited else "No change"
    changes = list(map(words, node.way_out.changes)) if node.way_out else []
    if node.verdict == Verdict.UNDECIDED:
        return "Undecided in the time allowed" + (f". This would do: {'; '.join(changes)}" if changes else "")
    if changes:
        return f"{len(changes)} changes: {'; '.join(changes)}" if changes[1:] else changes[0]
    reasons = listed(sorted({found.reason for found in node.blockers}))
    if node.way_out_sought:
        return f"See its blockers, {reasons}: no change that was tried is enough"
    return f"Blocked by {reasons}. Raise --time-limit for a way out"


def _clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
