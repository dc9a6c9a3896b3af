"""The options that `plan` and `drain` share, and the NodeDrain spec that they stand for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from reberth.cli.options import syntax
from reberth.cli.options.common import option
from reberth.views import Failure

if TYPE_CHECKING:
    from reberth.api.nodedrain import NodeDrainSpec


@dataclass(frozen=True)
class DrainOptions:
    nodes: Annotated[list[str] | None, typer.Argument(metavar="NODE...", help="NAME or node/NAME.")] = None
    selector: Annotated[
        str | None, option("The nodes with these labels, in place of names.", "--selector", "-l")
    ] = None
    pod_selector: Annotated[str | None, option("Move only the pods with these labels.")] = None
    pod_rules: Annotated[
        str | None, option("A list of pod rules in JSON or YAML, or a file with one.", metavar="RULES")
    ] = None
    unmanaged_pods: Annotated[
        Literal["Refuse", "Recreate", "Delete"] | None, option("For pods with no controller. Unset: Refuse.")
    ] = None
    delete_empty_dir_data: Annotated[
        bool,
        option("Allow losing an emptyDir on disk.", "--delete-emptydir-data", "--delete-local-data"),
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
        Literal["Existing", "Provision"],
        option("Provision asks an autoscaler for the room that is lacking."),
    ] = "Existing"
    move_strategy: Annotated[
        Literal["EvictFirst", "SurgeFirst"], option("SurgeFirst starts a Deployment's replacement first.")
    ] = "EvictFirst"
    max_extra_moves: Annotated[
        int, option("Move up to this many consenting pods of other nodes, if need be.", metavar="N")
    ] = 0

    def spec(self, **more: object) -> "NodeDrainSpec":
        """Returns the NodeDrain spec for these options and the fields in `more`. None means the default."""
        from pydantic import ValidationError

        from reberth.api.nodedrain import NodeDrainSpec

        if bool(self.nodes) == (self.selector is not None):
            raise Failure("Name the nodes, or select them with -l: one or the other.")
        targets = {
            "required": _selector(self.require_targets, "--require-targets"),
            "preferred": _selector(self.prefer_targets, "--prefer-targets"),
        }
        fields = {
            "nodeNames": list(dict.fromkeys(map(_node_name, self.nodes))) if self.nodes else None,
            "nodeSelector": _selector(self.selector, "--selector"),
            "podSelector": _selector(self.pod_selector or None, "--pod-selector"),
            "podRules": None if self.pod_rules is None else _rules(self.pod_rules),
            "unmanagedPods": self.unmanaged_pods,
            "deleteEmptyDirData": self.delete_empty_dir_data,
            "allowPartial": self.allow_partial,
            "targets": targets if any(targets.values()) else None,
            "objective": self.objective,
            "capacity": self.capacity,
            "moveStrategy": self.move_strategy,
            "maxExtraMoves": self.max_extra_moves,
        } | more
        try:
            return NodeDrainSpec.model_validate({k: v for k, v in fields.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise Failure(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def _node_name(argument: str) -> str:
    kind, slash, name = argument.rpartition("/")
    if not name.strip(".") or (slash and kind.lower() not in ("node", "nodes", "no")):
        raise Failure(f"{argument!r} is not a node. Write NAME or node/NAME.")
    return name


def _selector(text: str | None, flag: str) -> dict[str, Any] | None:
    return None if text is None else syntax.selector(text, flag)


def _rules(given: str) -> object:
    from reberth.api.pod_rules import read_pod_rules
    from reberth.views.saved.documents import read_documents

    inline = given.lstrip().startswith(("[", "- "))
    name, data = ("the list", given.encode()) if inline else (given, Path(given).read_bytes())
    try:
        documents = [document for _, document in read_documents(name, data)]
        return list(read_pod_rules(json.dumps(documents[0] if len(documents) == 1 else documents)))
    except ValueError as error:
        raise Failure(f"--pod-rules: {error}") from error
