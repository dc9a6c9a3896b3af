"""Prints a line for each change in a status and, on a terminal, a footer that stays current."""

import re
from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from reberth.api.gangs import GangState
from reberth.api.moves import FINAL_PHASES, Move, MoveState, MoveStatus, Phase
from reberth.cli.failure import printable
from reberth.cli.render.moves import destination, route_of, units_of
from reberth.cli.render.status import print_findings, print_line, print_moves

_STYLES: dict[str, str] = {MoveState.DONE: "green", MoveState.FAILED: "red"}
_NAME_OR_NUMBER = re.compile(r"\S*[\d/-]\S*")


class ProgressLines:
    def __init__(self, console: Console, above_footer: RenderableType | None = None) -> None:
        self._console = console
        self._footer = Spinner("line", "Waiting for the controller")
        self._live = Live(
            Group(above_footer, self._footer) if above_footer else self._footer,
            console=console,
            transient=True,
        )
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
    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._sorts: set[tuple[str | None, str]] = set()

    def update(self, status: MoveStatus) -> None:
        if status.phase is None:
            return
        if status.phase != Phase.PREVIEWED:
            if status.phase not in FINAL_PHASES:
                message = (status.message or "").removeprefix("Waiting: ")
                self.once("phase", f"{status.phase}: {message}", "bold")
            states = {gang.key: gang.state for gang in status.gangs}
            for moves in units_of(status.moves):
                if moves[0].gang_key:
                    self._update_gang(moves, states.get(moves[0].gang_key))
                else:
                    self._update_move(moves[0])
        for warning in status.warnings:
            self.once(warning, f"warning: {warning}", "yellow")
        self.show(f"{status.phase} {status.progress or ''}")

    def _update_move(self, move: Move) -> None:
        line = f"  {move.key}  {move.source_node} -> {destination(move)}  {move.state}"
        detail = f" (wave {move.wave + 1})" if move.wave else ""
        detail += f": {move.message}" if move.message else ""
        self.once(move.uid, line + detail, _STYLES.get(move.state, ""))

    def _update_gang(self, moves: Sequence[Move], stored: GangState | None) -> None:
        """Prints a line for each state of the gang, and one for each sort of thing that its members say."""
        title, state = moves[0].gang_title, _state_of_gang(moves, stored)
        wave = f" (wave {moves[0].wave + 1})" if moves[0].wave else ""
        self.once(f"{title}", f"  {title}  {route_of(moves)}  {state}{wave}", _STYLES.get(state, ""))
        for move in moves:
            if move.message and (sort := (title, _NAME_OR_NUMBER.sub("", move.message))) not in self._sorts:
                self._sorts.add(sort)
                self.say(f"    {move.key}: {move.message}", "red" if move.state == MoveState.FAILED else "")

    def conclude(self, status: MoveStatus) -> None:
        if status.phase == Phase.PREVIEWED:
            print_moves(self._console, status.moves)
        print_findings(self._console, status)
        if status.phase in FINAL_PHASES or status.phase == Phase.PREVIEWED:
            style = "bold red" if status.blockers or status.failure else "bold"
            self.say(f"{status.phase}: {status.message}", style)


def _state_of_gang(moves: Sequence[Move], stored: GangState | None) -> str:
    """Returns how the gang's moves have ended or, until then, how far its restart has come."""
    states = {move.state for move in moves}
    if MoveState.FAILED in states:
        return MoveState.FAILED
    if not any(move.pending or move.in_flight for move in moves):
        return next((end for end in (MoveState.CANCELLED, MoveState.DONE) if end in states), moves[0].state)
    if stored in (GangState.STOPPING, GangState.STARTING):
        return stored
    if any(move.in_flight for move in moves):
        return GangState.STARTING
    return next((each for each in (MoveState.WAITING, MoveState.HELD) if each in states), MoveState.PLANNED)
