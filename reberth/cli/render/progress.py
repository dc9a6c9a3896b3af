"""Prints a line for each change in a status and, on a terminal, a footer that stays current."""

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from reberth.api.moves import FINAL_PHASES, MoveState, MoveStatus, Phase
from reberth.cli.failure import printable
from reberth.cli.render.status import destination, print_findings, print_line, print_moves

_STYLES = {MoveState.DONE: "green", MoveState.FAILED: "red"}


class ProgressLines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._footer = Spinner("line", "Waiting for the controller")
        self._live = Live(self._footer, console=console, transient=True)
        self._said: dict[str, str] = {}

    def __enter__(self) -> None:
        if self._console.is_terminal:
            self._live.start()

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def say(self, line: str, style: str = "") -> None:
        print_line(self._console, line, style)

    def once(self, subject: str, line: str, style: str) -> None:
        if self._said.get(subject) != line:
            self._said[subject] = line
            self.say(line, style)

    def show(self, text: str) -> None:
        self._footer.update(text=Text(printable(text)))


class Progress(ProgressLines):
    def update(self, status: MoveStatus) -> None:
        if status.phase is None:
            return
        if status.phase != Phase.PREVIEWED:
            if status.phase not in FINAL_PHASES:
                message = (status.message or "").removeprefix("Waiting: ")
                self.once("phase", f"{status.phase}: {message}", "bold")
            for move in status.moves:
                line = f"  {move.key}  {move.source_node} -> {destination(move)}  {move.state}"
                detail = f" (wave {move.wave + 1})" if move.wave else ""
                detail += f": {move.message}" if move.message else ""
                self.once(move.uid, line + detail, _STYLES.get(move.state, ""))
        for warning in status.warnings:
            self.once(warning, f"warning: {warning}", "yellow")
        self.show(f"{status.phase} {status.progress or ''}")

    def conclude(self, status: MoveStatus) -> None:
        if status.phase == Phase.PREVIEWED:
            print_moves(self._console, status.moves)
        print_findings(self._console, status)
        if status.phase in FINAL_PHASES or status.phase == Phase.PREVIEWED:
            style = "bold red" if status.blockers or status.failure else "bold"
            self.say(f"{status.phase}: {status.message}", style)
