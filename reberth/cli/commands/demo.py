"""`reberth demo`: shows placement, three drains, a refusal and a gang's move on a temporary control plane."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from reberth.cli.failure import tell
from reberth.cli.interrupts import catch_interrupts
from reberth.cli.options.common import BinariesFolder

_SVG_COLUMNS = 92


def demo(
    svg: Annotated[
        Path | None,
        typer.Option(dir_okay=False, writable=True, help="Also save the output as this SVG file."),
    ] = None,
    binaries: BinariesFolder = None,
) -> None:
    """Pack, drain, refuse and move a gang on a real control plane with stand-in GPU nodes."""
    from rich.console import Console

    from reberth.cli.demo.cluster import DemoCluster
    from reberth.cli.demo.scenarios import run_scenarios
    from reberth.sandbox.binaries import find
    from reberth.sandbox.sandbox import Sandbox

    if svg and not svg.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {svg.parent}", param_hint="--svg")
    check_interrupt = catch_interrupts()
    # Without the sandbox extra no download starts, and the error says all there is to say.
    programs = find(folder=binaries, announce=tell if find_spec("rattler") else lambda message: None)
    console = Console(record=bool(svg), width=_SVG_COLUMNS if svg else None, highlight=False, markup=False)
    tell("Starting a control plane on this machine. Ctrl-C removes everything.")
    with Sandbox(programs) as box:
        run_scenarios(DemoCluster(box, console), check_interrupt)
    if svg:
        # Rich's template fetches a font from the web. The reader's own monospace font will do.
        drawing = re.sub(r"\s*@font-face \{.*?\}", "", console.export_svg(title="reberth demo"), flags=re.S)
        svg.write_text(drawing, encoding="utf-8")
