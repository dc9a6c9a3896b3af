"""`reberth roll`: creates a NodeRollout or goes on with one, and runs the user's command for each node."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reberth.cli.failure import reported
from reberth.cli.options.common import Connection, Output, grouped, option
from reberth.cli.options.drain import MoveOptions, time_limit, validated
from reberth.cli.options.preview import PreviewOptions
from reberth.views import Failure, syntax

if TYPE_CHECKING:
    from reberth.api.node_rollout import NodeRolloutSpec


@dataclass(frozen=True)
class RolloutOptions:
    selector: Annotated[str | None, option("The pool: the nodes with these labels.", "--selector", "-l")] = (
        None
    )
    max_unavailable: Annotated[
        str | None, option("The most nodes closed at once, or a percentage. Unset: 1.", metavar="N")
    ] = None
    when_no_room: Annotated[
        Literal["Wait", "Pause"] | None,
        option("Pause lets a gang stay stopped while its nodes are serviced. Unset: Wait."),
    ] = None
    maintenance_timeout: Annotated[
        str | None, option("How long one node's maintenance may take. Unset: 1h.", metavar="DURATION")
    ] = None
    pod_ready_timeout: Annotated[
        str | None, option("How long one move may take. Unset: 10m.", metavar="DURATION")
    ] = None

    def spec(self, moves: MoveOptions, given: Collection[str]) -> "NodeRolloutSpec":
        """Returns the spec, in which only the fields of the `given` parameters count as set."""
        from pydantic.alias_generators import to_camel

        from reberth.api.node_rollout import NodeRolloutSpec
        from reberth.api.nodedrain import NodeDrainOptions

        if self.selector is None:
            raise Failure("Select the pool with -l, as in `reberth roll -l pool=a100 -- ./upgrade.sh`.")
        drain = moves.fields() | {
            "podReadyTimeout": time_limit(self.pod_ready_timeout, "--pod-ready-timeout")
        }
        wanted = {"targets", *map(to_camel, given)}
        fields = {
            "nodeSelector": syntax.selector(self.selector, "--selector"),
            "maxUnavailable": None
            if self.max_unavailable is None
            else syntax.count_or_percentage(self.max_unavailable, "--max-unavailable"),
            "whenNoRoom": self.when_no_room,
            "maintenanceTimeout": time_limit(self.maintenance_timeout, "--maintenance-timeout"),
            "drain": validated(NodeDrainOptions, {field: drain[field] for field in wanted & drain.keys()}),
        }
        return validated(NodeRolloutSpec, fields)


@grouped
def roll(
    invocation: typer.Context,
    rollout: RolloutOptions,
    moves: MoveOptions,
    connection: Connection,
    reading: PreviewOptions,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]",
            help="Services one empty node, whose name takes the place of each {}, or else comes last.",
        ),
    ] = None,
    dry_run: Annotated[
        Literal["none", "client"],
        option("client, or no value: show the steps, and change nothing.", show_default=False),
    ] = "none",
    output: Output = "text",
    name: Annotated[str | None, option("For the NodeRollout. By default it follows from -l.")] = None,
) -> None:
    """Empty and service every node of a pool, restarting as few pods as possible. Run it again to go on.

    Exits with 0 if every node is serviced, or would be with no wait; 1 if not; 2 for bad input or no cluster.
    """
    from reberth.api.node_rollout import RolloutPhase
    from reberth.cli.follow.rollout import roll_and_follow
    from reberth.cli.render.rollout import print_rollout_preview
    from reberth.cli.render.status import new_console, print_json
    from reberth.views.rollout import preview_rollout

    with reported():
        sources = {parameter: invocation.get_parameter_source(parameter) for parameter in invocation.params}
        spec = rollout.spec(
            moves, [one for one, source in sources.items() if source and source.name != "DEFAULT"]
        )
        if dry_run == "client":
            status = preview_rollout(
                reading.source(connection),
                spec,
                allow_recreate=reading.allow_recreate,
                seconds=reading.planning_seconds,
                assume_consent=reading.assume_consent,
            )
        else:
            if flag := reading.first_given():
                raise Failure(f"{flag} needs --dry-run: it bears only on a preview.")
            if command and not shutil.which(command[0]):
                raise Failure(f"Cannot run {command[0]}: there is no such program, or it is not executable.")
            given = syntax.object_name(name, "--name") if name else None
            status = roll_and_follow(
                connection, spec, given, command or (), new_console(stderr=output == "json")
            )
    if output == "json":
        print_json(status.to_json())
    elif dry_run == "client":
        print_rollout_preview(status)
    is_clear = status.phase == RolloutPhase.PREVIEWED and not status.blockers
    raise typer.Exit(0 if is_clear or status.phase == RolloutPhase.SUCCEEDED else 1)
