"""`reberth cleanup`: removes what drains, Defrags and transfers have left, for an uninstall."""

from typing import Annotated

import typer

from reberth.api import names
from reberth.cli.failure import printable, reported
from reberth.cli.options.common import Connection, Output, grouped
from reberth.views import syntax


@grouped
def cleanup(
    connection: Connection,
    output: Output = "text",
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="Where Reberth is, or was, installed.")
    ] = names.DEFAULT_NAMESPACE,
    stop_controller: Annotated[
        bool, typer.Option("--stop-controller", help="Let it end its drains, then scale it to zero.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the steps, and change nothing.")] = False,
    timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="How long to keep trying what cannot be removed yet.")
    ] = "1m",
) -> None:
    """Cancel drains, Defrags and transfers, and remove the webhook, gates, fences, holds and finalizers.

    Exits with 0 if nothing is left, 1 if something is, and 2 for a running controller or no cluster.
    """
    import asyncio

    from reberth.cleanup.run import CleanupReport, clean_up, preview
    from reberth.cli.render.status import print_json
    from reberth.kube.client.api import connect
    from reberth.views import Failure
    from reberth.views.installation import find_installation

    async def run(seconds: float) -> CleanupReport:
        async with connect(connection.kubeconfig, connection.context) as api:
            try:
                described = (await find_installation(api, namespace)).gang_kinds
            except Failure:  # a controller with a bad flag must be removable too
                described = ()
            if dry_run:
                return await preview(api, namespace, described)
            return await clean_up(api, namespace, described, stop=stop_controller, timeout=seconds)

    with reported():
        syntax.namespace(namespace)
        report = asyncio.run(run(syntax.duration(timeout, "--timeout")))
    if output == "json":
        keys = "kind", "name", "action"
        steps = [dict(zip(keys, step, strict=True)) for step in report.done]
        left = [dict(zip(keys, step, strict=True), reason=reason) for step, reason in report.left.items()]
        print_json({"dryRun": dry_run, "steps": steps, "left": left})
    else:
        for kind, name, action in report.done:
            typer.echo(printable(f"{kind} {name}: {action}"))
        for (kind, name, action), reason in report.left.items():
            typer.echo(printable(f"{kind} {name}: could not {action}: {reason}"))
        verdict = "See to that, and run this again." if report.left else "Nothing is left."
        typer.echo("A dry run: nothing was changed." if dry_run and report.done else verdict)
    raise typer.Exit(1 if report.left else 0)
