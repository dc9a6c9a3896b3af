"""`reberth transfer`: lists where a waiting Job would start, sends it there, and follows it."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reberth.cli.failure import reported
from reberth.cli.options.common import Connection, Output, grouped
from reberth.model.object_names import is_name
from reberth.views import Failure, syntax

if TYPE_CHECKING:
    from reberth.api.job_transfer import JobTransferSpec


@grouped
def transfer(
    job: Annotated[str, typer.Argument(metavar="JOB", help="NAME or job/NAME.")],
    connection: Connection,
    to: Annotated[
        str | None,
        typer.Option(metavar="CLUSTER", help="The MemberCluster to run it in, or any for the best."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Show its status until it ends, also if it was sent earlier.")
    ] = False,
    logs: Annotated[bool, typer.Option("--logs", help="Follow it, with its pods' logs.")] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The Job's. By default the context's.")
    ] = None,
    source: Annotated[
        str, typer.Option("--from", metavar="CLUSTER", help="The MemberCluster in which it waits.")
    ] = "local",
    mode: Annotated[
        Literal["StopOriginal", "Compete"],
        typer.Option(help="Under Compete the Job goes on waiting, and both may run for a moment."),
    ] = "StopOriginal",
    start_timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="Withdraw a clone that has not started by then.")
    ] = "10m",
    output: Output = "text",
) -> None:
    """Send a waiting Job to another cluster, or with no --to list where it would start.

    Ctrl-C cancels a transfer that this command began, until the Job has started. Exits with 0 if it has
    started there, or would start somewhere, or when followed has succeeded; with 1 if not; and with 2 for bad
    input, no cluster or no controller.
    """
    import asyncio

    from reberth.cli.follow.transfer_run import Following, TransferRun
    from reberth.kube.client.api import connect

    async def run(spec: "JobTransferSpec") -> int:
        async with connect(connection.kubeconfig, connection.context) as api:
            if namespace is None:
                home = syntax.namespace(api.transport.credentials.namespace, "The context's namespace")
            else:
                home = syntax.namespace(namespace)
            following = Following(logs, connection.kubeconfig) if follow or logs else None
            steps = TransferRun(api, home, spec, output == "json", following)
            if to is not None:
                return await steps.send()
            return await (steps.follow_earlier() if following else steps.list_choices())

    with reported():
        code = asyncio.run(run(_spec(job, source, to, mode, start_timeout)))
    raise typer.Exit(code)


def _spec(job: str, source: str, to: str | None, mode: str, start_timeout: str) -> "JobTransferSpec":
    from pydantic import ValidationError

    from reberth.api.job_transfer import ANY_CLUSTER, JobTransferSpec

    target = ANY_CLUSTER if to is None else to
    kind, slash, name = job.rpartition("/")
    if not is_name(name) or (slash and not re.fullmatch(r"jobs?(\.batch)?", kind.lower())):
        raise Failure(f"{job!r} is not a Job. Write NAME or job/NAME, and give its namespace with -n.")
    for flag, cluster in ("--from", source), ("--to", target):
        if not is_name(cluster):
            raise Failure(f"{flag}: {cluster!r} is not the name of a MemberCluster.")
    if source == to:
        raise Failure(f"--to and --from are both {target}. Name another cluster than the Job's own.")
    if not (seconds := syntax.duration(start_timeout, "--start-timeout")):
        raise Failure("--start-timeout must be above zero.")
    fields = {"job": name, "fromCluster": source, "toCluster": target, "mode": mode}
    try:
        return JobTransferSpec.model_validate(fields | {"startTimeout": syntax.written(seconds)})
    except ValidationError as error:
        raise Failure(f"--start-timeout: {start_timeout} is too long.") from error
