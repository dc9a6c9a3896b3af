"""The `reberth` command: the list of its commands, and the one place where an error becomes a message.

Every command's module is imported to build `--help`, so a module imports anything slow (the Kubernetes
client, a web server) inside its function.
"""

import sys
from typing import Annotated

import typer

from reberth.cli.commands.cleanup import cleanup
from reberth.cli.commands.defrag import defrag
from reberth.cli.commands.demo import demo
from reberth.cli.commands.drain import drain
from reberth.cli.commands.plan import plan
from reberth.cli.commands.report import report
from reberth.cli.commands.roll import roll
from reberth.cli.commands.sandbox import sandbox
from reberth.cli.commands.scheduler_config import scheduler_config
from reberth.cli.commands.simulate import simulate
from reberth.cli.commands.top import top
from reberth.cli.commands.transfer import transfer
from reberth.cli.commands.ui import ui
from reberth.cli.options.drain import KubectlSyntax
from reberth.kube.client.errors import KubeError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"reberth {version('reberth')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Best-fit GPU placement and all-or-nothing node drains for Kubernetes."""


# One line a command: app.command()(function)
app.command(cls=KubectlSyntax)(report)
app.command(cls=KubectlSyntax)(plan)
app.command(cls=KubectlSyntax)(drain)
app.command(cls=KubectlSyntax)(roll)
app.command()(defrag)
app.command()(transfer)
app.command()(top)
app.command()(ui)
app.command()(cleanup)
app.command()(demo)
app.command()(sandbox)
app.command()(scheduler_config)
app.add_typer(simulate, name="simulate")


def main() -> None:
    try:
        app()
    except (KubeError, OSError) as error:  # anything else is a bug, and keeps its traceback
        typer.echo(f"error: {str(error) or type(error).__name__}", err=True)
        sys.exit(1)
