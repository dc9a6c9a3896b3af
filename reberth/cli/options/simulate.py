"""The --plot and --policy options that both `reberth simulate` commands take."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from reberth.views import Failure

Plot = Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Also draw the result.")]


def check_plot(plot: Path | None) -> None:
    if plot and (plot.suffix.lower() != ".svg" or not plot.parent.is_dir() or plot.is_dir()):
        raise Failure(f"--plot is {plot}, but must name an .svg file in a folder that exists.")


def chosen_policies(given: Iterable[str], known: Collection[str]) -> list[str]:
    names = list(dict.fromkeys(given))
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"There is no policy {unknown[0]!r}. Use one of {', '.join(known)}.")
    return names
