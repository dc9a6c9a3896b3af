"""GpuProfile: how fast a workload runs on each model of GPU."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from reberth.api.base import LabelSelector, Model, Resource, rules
from reberth.api.kinds import GPU_PROFILE, Kind


class GpuProfileSpec(Model):
    pod_selector: LabelSelector
    """The pods of this namespace that it describes; empty selects all. Of two profiles, the first by name
    counts."""
    speeds: dict[str, Annotated[float, Field(ge=0, le=1_000_000)]] = Field(
        min_length=1,
        max_length=64,
        json_schema_extra=rules(
            (
                "self.all(model, model.matches('^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))",
                "a model is named as in a label's value, such as A100 or A100-SXM4-80GB",
            )
        ),
    )
    """By model, such as H100; 0 if it cannot run there. A pod's expected duration is its time at speed 1."""


class GpuProfile(Resource):
    """A workload's relative speed on each model of GPU."""

    kind: ClassVar[Kind] = GPU_PROFILE
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "Speeds", "type": "string", "jsonPath": ".spec.speeds"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    )

    spec: GpuProfileSpec
