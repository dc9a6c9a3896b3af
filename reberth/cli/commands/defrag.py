"""`reberth defrag`: creates a Defrag and follows it to its end, or shows what one would do."""

from typing import TYPE_CHECKING, Annotated

import typer

from reberth.cli.commands.plan import print_and_exit
from reberth.cli.failure import explained, reported, tell
from reberth.cli.options import syntax
from reberth.cli.options.common import NEEDS_THE_LABEL, AssumeConsent, Connection, ModelLabel, Output, grouped
from reberth.kube.client.errors import Forbidden, KubeError
from reberth.model.object_names import is_name, is_namespace
from reberth.views import Failure

if TYPE_CHECKING:
    from reberth.api.defrag import DefragSpec
    from reberth.views.source import Reading, Source


@grouped
def defrag(
    connection: Connection,
    pod: Annotated[
        str | None, typer.Option("--for", metavar="NAMESPACE/POD", help="Make room for this waiting pod.")
    ] = None,
    free_nodes: Annotated[
        int | None, typer.Option(metavar="N", help="Have this many nodes with all of their GPUs free.")
    ] = None,
    max_moves: Annotated[int, typer.Option(metavar="N", help="The most pods that may be moved.")] = 8,
    delete_empty_dir_data: Annotated[
        bool, typer.Option("--delete-emptydir-data", help="Allow losing an emptyDir on disk.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the moves, and change nothing. Needs nothing installed.")
    ] = False,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="Evict no more after this long.")] = "30m",
    output: Output = "text",
    model_label: ModelLabel = None,
    assume_consent: AssumeConsent = False,
) -> None:
    """Move the fewest consenting pods that make room for a pod, or free whole nodes. Ctrl-C cancels it.

    Exits with 0 if the room is made, 1 if not, and 2 for bad input or no cluster.
    """
    from reberth.api.kinds import DEFRAG
    from reberth.api.moves import Phase
    from reberth.cli.follow.follower import PICK_UP_SECONDS
    from reberth.cli.follow.moves import create_and_follow
    from reberth.cli.render.status import new_console, print_json, print_pictures
    from reberth.views.preview import preview_defrag
    from reberth.views.source import Source

    with reported():
        seconds = syntax.duration(timeout, "--timeout")
        spec = _spec(pod, free_nodes, max_moves, seconds)
        spec.delete_empty_dir_data = delete_empty_dir_data
        label = syntax.model_label(model_label)
        source = Source(connection.kubeconfig, connection.context, model_label=label)
        if dry_run:
            print_and_exit(preview_defrag(source, spec, assume_consent=assume_consent), output)
        if assume_consent:
            raise Failure(f"--assume-consent needs --dry-run: {NEEDS_THE_LABEL}")
        if model_label is not None:
            raise Failure("--gpu-model-label needs --dry-run: the controller goes by its own setting.")
        console = new_console(stderr=output == "json")
        before = _read_nodes(source) if output == "text" else None
        body = {"metadata": {"name": syntax.generated_name("defrag")}, "spec": spec.to_json()}
        # The controller enforces the time-out, and lets the last move finish. This one is for no controller.
        status = create_and_follow(connection, DEFRAG, body, console, 2 * seconds + PICK_UP_SECONDS)
    if output == "json":
        print_json(status.to_json())
    elif before and status.disturbed and (after := _read_nodes(source)):
        print_pictures(console, status, before.ledger, after.ledger, after.installed.namespace)
    raise typer.Exit(0 if status.phase == Phase.SUCCEEDED else 1)


def _read_nodes(source: "Source") -> "Reading | None":
    """Reads the nodes and pods, to draw them before and after a Defrag. None if they cannot be read."""

    async def load(reading: "Reading") -> "Reading":
        return reading

    try:
        return source.read(load)
    except (Failure, Forbidden) as error:
        tell(f"warning: The nodes are not drawn. {explained(error)}")
    except KubeError:  # whatever needs the cluster next reports it
        pass
    return None


def _spec(pod: str | None, free_nodes: int | None, max_moves: int, seconds: int) -> "DefragSpec":
    from pydantic import ValidationError

    from reberth.api.defrag import DefragSpec

    if (pod is None) == (free_nodes is None):
        raise Failure("Give --for NAMESPACE/POD or --free-nodes N: one or the other.")
    if not seconds:
        raise Failure("--timeout must be above zero.")
    namespace, _, name = (pod or "").partition("/")
    if pod is not None and not (is_namespace(namespace) and is_name(name)):
        raise Failure(f"--for: {pod!r} is not a pod. Write NAMESPACE/POD.")
    fields = {
        "makeRoomFor": {"namespace": namespace, "name": name} if pod else None,
        "freeNodes": free_nodes,
        "maxMoves": max_moves,
        "timeout": syntax.written(seconds),
    }
    try:
        return DefragSpec.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        flags = {"makeRoomFor": "for", "freeNodes": "free-nodes", "maxMoves": "max-moves"}
        raise Failure(f"--{flags.get(str(first['loc'][0]), 'timeout')}: {first['msg']}.") from error
