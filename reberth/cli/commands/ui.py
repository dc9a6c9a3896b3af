"""`reberth ui`: serves the web page on this machine, until Ctrl-C."""

from typing import Annotated

import typer

from reberth.cli.failure import reported, tell
from reberth.cli.options.common import Connection, grouped, option
from reberth.cli.options.preview import PreviewOptions
from reberth.views import syntax


@grouped
def ui(
    connection: Connection,
    reading: PreviewOptions,
    port: Annotated[int, option("On 127.0.0.1. By default a free one.", min=0, max=65535)] = 0,
    browser: Annotated[bool, option("Open the page in a browser.")] = True,
    read_only: Annotated[bool, option("Show and plan, but change nothing.", "--read-only")] = False,
    namespace: Annotated[str | None, option("Whose Jobs to show first.", "--namespace", "-n")] = None,
    pool_label: Annotated[
        str | None, option("The node label that names a pool. Unset: the usual ones.", metavar="KEY")
    ] = None,
) -> None:
    """Show the cluster in a web page on this machine, to plan and start drains and to send Jobs elsewhere.

    It prints the page's link, and runs until Ctrl-C. Exits with 2 for bad input or no cluster.
    """
    import asyncio
    import threading
    import webbrowser

    from reberth.serving.server import run_until_signalled
    from reberth.ui.access import Access
    from reberth.ui.server import serving
    from reberth.ui.settings import Settings

    async def run(settings: Settings) -> None:
        access = Access(read_only=read_only)
        async with serving(settings, access) as bound:
            typer.echo(access.link(bound))
            tell("Whoever has that link on this machine can do what the page can. Ctrl-C ends it.")
            if browser:  # some browsers return only once they are closed
                threading.Thread(
                    target=webbrowser.open, args=[access.launch_link(bound)], daemon=True
                ).start()
            await asyncio.Event().wait()

    with reported():
        settings = Settings(
            reading.source(connection),
            port,
            read_only,
            namespace and syntax.namespace(namespace),
            syntax.model_label(pool_label, "--pool-label"),
            reading.allow_recreate,
            reading.planning_seconds,
            reading.assume_consent,
        )
        run_until_signalled(lambda: run(settings))
