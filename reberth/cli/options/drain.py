"""The options of `plan`, `drain` and `roll`, kubectl's among them, and the specs that they stand for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer
from typer.core import TyperCommand

from reberth.cli.failure import tell
from reberth.cli.options.common import option
from reberth.views import Failure, syntax

if TYPE_CHECKING:
    from reberth.api.base import Model
    from reberth.api.nodedrain import NodeDrainSpec

M = TypeVar("M", bound="Model")
_TRUTH = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_FLAGS = {
    "maxExtraMoves": "--max-extra-moves",
    "reason": "--reason",
    "waitTimeout": "--wait-timeout",
    "podReadyTimeout": "--pod-ready-timeout",
    "maintenanceTimeout": "--maintenance-timeout",
}
_option = partial(option, show_default=False)


@dataclass(frozen=True)
class _Nodes:
    nodes: Annotated[list[str] | None, typer.Argument(metavar="NODE...", help="NAME or node/NAME.")] = None
    selector: Annotated[
        str | None, option("The nodes with these labels, in place of names.", "--selector", "-l")
    ] = None


@dataclass(frozen=True)
class MoveOptions:
    """How pods are moved, on whichever nodes."""

    pod_selector: Annotated[str | None, option("Move only the pods with these labels.")] = None
    pod_rules: Annotated[
        str | None, option("A list of pod rules in JSON or YAML, or a file with one.", metavar="RULES")
    ] = None
    unmanaged_pods: Annotated[
        Literal["Refuse", "Recreate", "Delete"] | None, option("For pods with no controller. Unset: Refuse.")
    ] = None
    gangs: Annotated[
        Literal["Refuse", "Wait", "Restart"] | None,
        option("For pods that run together, as in a training job. Unset: the controller's, or Refuse."),
    ] = None
    delete_empty_dir_data: Annotated[
        bool, option("Allow losing an emptyDir on disk.", "--delete-emptydir-data", "--delete-local-data")
    ] = False
    allow_partial: Annotated[
        bool, option("Move as many pods as can move, highest priority first.", "--allow-partial")
    ] = False
    require_targets: Annotated[str | None, option("Pods move only to nodes with these labels.")] = None
    prefer_targets: Annotated[str | None, option("Pods move to nodes with these labels if they can.")] = None
    objective: Annotated[
        Literal["BestFit", "FewestNodes"], option("Pack tightly, or touch the fewest nodes.")
    ] = "BestFit"
    capacity: Annotated[
        Literal["Existing", "Provision"], option("Provision asks an autoscaler for the room that is lacking.")
    ] = "Existing"
    move_strategy: Annotated[
        Literal["EvictFirst", "SurgeFirst"], option("SurgeFirst starts a Deployment's replacement first.")
    ] = "EvictFirst"
    max_extra_moves: Annotated[
        int, option("Move up to this many consenting pods of other nodes, if need be.", metavar="N")
    ] = 0
    preempt_negative_priority: Annotated[
        bool,
        option("Evict pods of negative priority, if their room is needed.", "--preempt-negative-priority"),
    ] = False
    wait_timeout: Annotated[
        str | None,
        option(
            "How long to wait for a plan, or for pods and gangs that are left to end.", metavar="DURATION"
        ),
    ] = None
    on_wait_timeout: Annotated[
        Literal["Fail", "Move"], option("After --wait-timeout, Move moves what was left to end.")
    ] = "Fail"
    when_blocked: Annotated[
        Literal["Refuse", "Wait", "Evict"],
        option("Wait goes ahead once there is a plan. Evict evicts the pods that have no room."),
    ] = "Refuse"
    reason: Annotated[str | None, option("Why the nodes are drained. Events quote it.", metavar="TEXT")] = (
        None
    )

    def fields(self) -> dict[str, object]:
        """Returns the fields of a NodeDrain's spec that these options set. None means the default."""
        if self.on_wait_timeout == "Move" and self.wait_timeout is None:
            raise Failure("--on-wait-timeout Move needs a --wait-timeout, such as 12h.")
        targets = {
            "required": _selector(self.require_targets, "--require-targets"),
            "preferred": _selector(self.prefer_targets, "--prefer-targets"),
        }
        return {
            "podSelector": _selector(self.pod_selector or None, "--pod-selector"),
            "podRules": None if self.pod_rules is None else _rules(self.pod_rules),
            "unmanagedPods": self.unmanaged_pods,
            "gangs": self.gangs,
            "waitTimeout": written_duration(self.wait_timeout, "--wait-timeout"),
            "onWaitTimeout": self.on_wait_timeout,
            "reason": self.reason or None,
            "deleteEmptyDirData": self.delete_empty_dir_data,
            "allowPartial": self.allow_partial,
            "whenBlocked": self.when_blocked,
            "targets": targets if any(targets.values()) else None,
            "objective": self.objective,
            "capacity": self.capacity,
            "moveStrategy": self.move_strategy,
            "maxExtraMoves": self.max_extra_moves,
            "preemptNegativePriority": self.preempt_negative_priority,
        }


@dataclass(frozen=True)
class DrainOptions(MoveOptions, _Nodes):
    def spec(self, *, saved: bool = False, **more: object) -> "NodeDrainSpec":
        """Returns the NodeDrain spec for these options and the fields in `more`."""
        from reberth.api.nodedrain import NodeDrainSpec

        if bool(self.nodes) == (self.selector is not None):
            raise Failure("Name the nodes, or select them with -l: one or the other.")
        names = list(dict.fromkeys(syntax.node_name(name, saved=saved) for name in self.nodes or ()))
        nodes = {"nodeNames": names or None, "nodeSelector": _selector(self.selector, "--selector")}
        return validated(NodeDrainSpec, nodes | self.fields() | more)


def validated(model: type[M], fields: Mapping[str, object]) -> M:
    """Returns the model with those of the fields that are not None. An error names the flag at fault."""
    from pydantic import ValidationError

    try:
        return model.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise Failure(f"{_FLAGS.get(field, field)}: {first['msg']}") from error


def time_limit(text: str | None, flag: str) -> str | None:
    """Returns a flag's duration, which may not be zero, as a resource takes it."""
    if text is not None and not syntax.duration(text, flag):
        raise Failure(f"{flag} must be above zero.")
    return written_duration(text, flag)


def written_duration(text: str | None, flag: str) -> str | None:
    """Returns a flag's duration as a resource takes it."""
    return None if text is None else syntax.written(syntax.duration(text, flag))


def _selector(text: str | None, flag: str) -> dict[str, Any] | None:
    return None if text is None else syntax.selector(text, flag)


def _rules(given: str) -> object:
    from reberth.api.pod_rules import read_pod_rules
    from reberth.views.saved.documents import read_documents, read_file

    inline = given.lstrip().startswith(("[", "- "))
    try:
        name, data = ("the list", given.encode()) if inline else read_file(given)
        if not data.strip():
            raise ValueError(f"{name} is empty. For no rules, write [].")
        documents = [document for _, document in read_documents(name, data)]
        rules = list(read_pod_rules(json.dumps(documents[0] if len(documents) == 1 else documents)))
        for rule in rules:
            syntax.check_labels(rule.selector.to_json() if rule.selector else {})
        return rules
    except ValueError as error:
        raise Failure(f"--pod-rules: {error}") from error


class KubectlSyntax(TyperCommand):
    """A command that takes `--flag=true`, `--flag=false` and a bare `--dry-run`, as kubectl does."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None  # Rich's columns cut kubectl's long names short
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        switches = {name: p for p in self.params if getattr(p, "is_flag", False) for name in p.opts}
        end = args.index("--") if "--" in args else len(args)
        plain: list[str] = []
        for position, argument in enumerate(args[:end]):
            name, equals, value = argument.partition("=")
            truth = _TRUTH.get(value.lower()) if equals else True
            if name == "--dry-run" and truth is not None:
                if not equals and args[position + 1 : position + 2] in (["client"], ["server"], ["none"]):
                    plain.append(name)
                else:
                    plain.append(f"{name}={'client' if truth else 'none'}")
            elif not (equals and name in switches):
                plain.append(argument)
            elif truth is None:
                raise typer.BadParameter(f"{value!r} is neither true nor false", ctx, param_hint=name)
            elif truth:
                plain.append(name)
            else:
                switch = switches[name]
                plain = [earlier for earlier in plain if earlier not in switch.opts] + switch.secondary_opts
        return super().parse_args(ctx, plain + args[end:])


@dataclass(frozen=True)
class KubectlFlags:
    """The flags of `kubectl drain` that `reberth drain` accepts. One that it cannot honour warns or fails."""

    dry_run: Annotated[
        Literal["none", "client", "server"],
        _option("client, or no value: as `reberth plan`. server: ask the controller."),
    ] = "none"
    timeout: Annotated[str, _option("Cancel the drain after this long, such as 30m. 0 is never.")] = "0"
    force: Annotated[bool, _option("The same as --unmanaged-pods Delete.", "--force")] = False
    ignore_daemonsets: Annotated[bool, _option("DaemonSet pods are always left in place.")] = True
    grace_period: Annotated[int, _option("Warns: each pod gets its own grace period.")] = -1
    skip_wait_for_delete_timeout: Annotated[int, _option("Warns: terminating pods are waited for.")] = 0
    chunk_size: Annotated[int | None, _option("Warns: it has no effect.")] = None
    disable_eviction: Annotated[bool, _option("An error: budgets always apply.", "--disable-eviction")] = (
        False
    )

    def applied_to(self, options: DrainOptions) -> DrainOptions:
        if self.disable_eviction:
            raise Failure(
                "--disable-eviction cannot be honoured: Reberth always evicts, so disruption budgets apply. "
                "Relax the budget, or try --move-strategy SurgeFirst."
            )
        if self.force and options.unmanaged_pods not in (None, "Delete"):
            raise Failure(f"--force means --unmanaged-pods Delete, not {options.unmanaged_pods}. Drop one.")
        ignored = {
            "--ignore-daemonsets=false": (not self.ignore_daemonsets, "DaemonSet pods stay, and never block"),
            "--grace-period": (self.grace_period >= 0, "each pod gets its own terminationGracePeriodSeconds"),
            "--skip-wait-for-delete-timeout": (
                self.skip_wait_for_delete_timeout > 0,
                "a terminating pod is waited for, until --pod-ready-timeout",
            ),
            "--chunk-size": (self.chunk_size is not None, "lists are read in pages of a fixed size"),
        }
        for flag, (given, why) in ignored.items():
            if given:
                tell(f"warning: {flag} is ignored: {why}.")
        return replace(options, unmanaged_pods="Delete") if self.force else options
