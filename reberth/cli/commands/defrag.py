"""`reberth defrag`: creates a Defrag and follows it to its end, or shows what one would do."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reberth.cli.commands.plan import print_and_exit
from reberth.cli.failure import reported, tell
from reberth.cli.options.common import (
    NEEDS_THE_LABEL,
    AssumeConsent,
    Connection,
    Files,
    ModelLabel,
    Output,
    grouped,
)
from reberth.kube.client.errors import Forbidden, KubeError
from reberth.model.label_keys import is_label_value
from reberth.model.object_names import is_name, is_namespace
from reberth.views import Failure, syntax
from reberth.views.errors import explained

if TYPE_CHECKING:
    from reberth.api.defrag import DefragSpec, PodReference
    from reberth.views.source import Reading, Source


@grouped
def defrag(
    connection: Connection,
    wanted: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="NAMESPACE/POD|KIND/NAME",
            help="Make room for a waiting pod and the rest of its gang, or for an owner: jobset/train.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace", "-n", help="That of KIND/NAME. Unset: the context's, or the only one with it."
        ),
    ] = None,
    free_nodes: Annotated[
        int | None, typer.Option(metavar="N", help="Have this many nodes with all of their GPUs free.")
    ] = None,
    selector: Annotated[
        str | None, typer.Option("--selector", "-l", help="Free only nodes with these labels.")
    ] = None,
    max_moves: Annotated[int, typer.Option(metavar="N", help="The most pods that may be moved.")] = 8,
    gangs: Annotated[
        Literal["Refuse", "Restart"] | None,
        typer.Option(help="Whether running gangs that consent may be restarted. Unset: the controller's."),
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why the room is made. Events quote it.")
    ] = None,
    delete_empty_dir_data: Annotated[
        bool, typer.Option("--delete-emptydir-data", help="Allow losing an emptyDir on disk.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the moves, and change nothing. Needs nothing installed.")
    ] = False,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="Evict no more after this long.")] = "30m",
    files: Files = None,
    output: Output = "text",
    model_label: ModelLabel = None,
    assume_consent: AssumeConsent = False,
) -> None:
    """Move the fewest consenting pods to make room for a pod or a gang, or free nodes. Ctrl-C cancels it.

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
        if (wanted is None) == (free_nodes is None):
            raise Failure("Give --for NAMESPACE/POD, --for KIND/NAME or --free-nodes N: one or the other.")
        if selector is not None and free_nodes is None:
            raise Failure("--selector needs --free-nodes: a waiting pod's own rules say where it may run.")
        if namespace is not None and wanted is None:
            raise Failure("--namespace needs --for: nodes are freed of the pods of any namespace.")
        if not seconds:
            raise Failure("--timeout must be above zero.")
        pod, ambiguous = (None, False) if wanted is None else _room_for(wanted, namespace)
        spec = _spec(
            makeRoomFor=pod,
            freeNodes=free_nodes,
            nodeSelector=None if selector is None else syntax.selector(selector, "--selector"),
            maxMoves=max_moves,
            gangs=gangs,
            reason=reason or None,
            deleteEmptyDirData=delete_empty_dir_data,
            timeout=syntax.written(seconds),
        )
        label = syntax.model_label(model_label)
        source = Source(connection.kubeconfig, connection.context, files or (), model_label=label)
        if dry_run:
            print_and_exit(
                preview_defrag(source, spec, assume_consent=assume_consent, ambiguous=ambiguous), output
            )
        if files:
            raise Failure("-f needs --dry-run: a saved cluster's pods cannot be moved.")
        if assume_consent:
            raise Failure(f"--assume-consent needs --dry-run: {NEEDS_THE_LABEL}")
        if model_label is not None:
            raise Failure("--gpu-model-label needs --dry-run: the controller goes by its own setting.")
        if ambiguous and spec.make_room_for:
            spec.make_room_for = _meaning(source, spec.make_room_for)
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


def _room_for(text: str, namespace: str | None) -> tuple[dict[str, str | None], bool]:
    """Parses --for into `makeRoomFor`, and tells whether its namespace could be meant as a kind."""
    from reberth.workloads.named_owners import known_kind

    *first, name = text.split("/")
    if namespace is not None:
        first = [syntax.namespace(namespace), *first]
    # kubectl also takes a kind with its API group, as in job.batch. No namespace has a dot.
    has_group = bool(first) and "." in first[-1].strip(".")
    if has_group:
        first[-1] = first[-1].partition(".")[0]
    home, word = (*first, "", "")[:2]
    kind = known_kind(word or home)
    ambiguous = kind is not None and not word and namespace is None
    if has_group and not (word or kind):
        raise Failure(f"--for: {home} is no kind that Reberth knows. Give the owner's namespace with -n.")
    valid = is_name(name) or (kind == "Gang" and bool(name) and is_label_value(name))
    if not (valid and (is_namespace(home) or ambiguous)) or first[2:] or (first[1:] and not word.isalnum()):
        raise Failure(f"--for: {text!r} is not a pod or an owner. Write NAMESPACE/POD, or KIND/NAME with -n.")
    return {"namespace": home, "name": name, "kind": kind or word if word else None}, ambiguous


def _meaning(source: "Source", wanted: "PodReference") -> "PodReference":
    from reberth.views.room_for import meaning_of

    try:
        return source.read(partial(meaning_of, wanted))
    except Forbidden as error:
        tell(
            f"warning: {explained(error)} So {wanted.namespace} is taken for a namespace. For a kind, add -n."
        )
        return wanted


def _spec(**fields: object) -> "DefragSpec":
    from pydantic import ValidationError

    from reberth.api.defrag import DefragSpec

    try:
        return DefragSpec.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        flags = {
            "makeRoomFor": "for",
            "freeNodes": "free-nodes",
            "maxMoves": "max-moves",
            "nodeSelector": "selector",
        }
        field = str(first["loc"][0])
        raise Failure(f"--{flags.get(field, field)}: {first['msg']}.") from error
