"""Turns what a form of the page sends into the spec of a NodeDrain, a Defrag or a NodeRollout."""

from typing import Literal, TypeVar

import yaml
from pydantic import ValidationError

from reberth.api.base import Model
from reberth.api.defrag import DefragSpec
from reberth.api.kinds import DEFRAG, NODE_DRAIN, NODE_ROLLOUT, Kind
from reberth.api.node_rollout import NodeRolloutSpec
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.objects import Json
from reberth.views import Failure, syntax

M = TypeVar("M", bound=Model)
Spec = NodeDrainSpec | DefragSpec | NodeRolloutSpec
KindName = Literal["NodeDrain", "Defrag", "NodeRollout"]
OPERATION_KINDS = {kind.kind: kind for kind in (NODE_DRAIN, DEFRAG, NODE_ROLLOUT)}


class Form(Model):
    spec: Json
    selector: str = ""
    """For `nodeSelector`, as kubectl takes it."""
    more: str = ""
    """Further fields of the spec, in YAML. They take the place of the form's own."""
    assume_consent: bool = False


def not_installed(kind: Kind) -> str:
    return f"The cluster has no {kind.kind} resource. Install or upgrade Reberth; plans work without it."


def spec_of(kind: KindName, form: Form) -> Spec:
    """Returns the spec that the form stands for. Raises Failure, with the field at fault."""
    fields = _merged(form.spec, _parsed(form.more))
    if form.selector.strip():
        fields["nodeSelector"] = syntax.selector(form.selector, "The selector")
    if fields.get("dryRun"):
        raise Failure("Leave out dryRun: the plan on this page is one already.")
    if kind == "NodeRollout":
        if "nodeSelector" not in fields:
            raise Failure("Select the pool by its labels, such as pool=a100.")
        fields["maxUnavailable"] = syntax.count_or_percentage(
            str(fields.get("maxUnavailable", 1)), "maxUnavailable"
        )
        return _validated(NodeRolloutSpec, fields)
    if kind == "Defrag":
        if ("makeRoomFor" in fields) == ("freeNodes" in fields):
            raise Failure("Name a waiting pod, or a number of nodes to free: one or the other.")
        return _validated(DefragSpec, fields)
    if bool(fields.get("nodeNames")) == ("nodeSelector" in fields):
        raise Failure("Name the nodes, or select them by their labels: one or the other.")
    return _validated(NodeDrainSpec, fields)


def _parsed(text: str) -> Json:
    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Failure(f"The further fields are not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(found, dict | None):
        raise Failure("Write the further fields as YAML, such as podReadyTimeout: 20m")
    return found or {}


def _merged(own: Json, more: Json) -> Json:
    both = (key for key in own if isinstance(own[key], dict) and isinstance(more.get(key), dict))
    return own | more | {key: _merged(own[key], more[key]) for key in both}


def _validated(model: type[M], fields: Json) -> M:
    try:
        return model.model_validate(fields, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"]
        if first["type"] == "extra_forbidden":
            why = "There is no such field"
        elif first["type"] == "too_long" and first["loc"] == ("nodeNames",):
            why = f"Name up to {first['ctx']['max_length']:,} nodes, or select them by their labels"
        elif first["type"] == "string_pattern_mismatch" and str(first["loc"][-1]).lower().endswith("timeout"):
            why = "Give a duration, such as 20m or 1h30m"
        raise Failure(f"{'.'.join(map(str, first['loc']))}: {why}.") from error
