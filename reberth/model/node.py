"""A node, reduced to what placement depends on."""

import re
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from reberth.api.names import FENCE, ROLLOUT_TAINT, UNHEALTHY_LABEL
from reberth.model.resources import Resources
from reberth.model.selectors import Labels

if TYPE_CHECKING:
    from reberth.model.dra.layout import NodeDevices

UNSCHEDULABLE_TAINT = "node.kubernetes.io/unschedulable"

_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Taint(Struct, frozen=True):
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    def value_is(self, operator: str, bound: str) -> bool:
        """True if the value is above (`Gt`) or below (`Lt`) the bound, and both are plain 64-bit integers."""
        if not all(
            _DECIMAL.fullmatch(text) and -(2**63) <= int(text) < 2**63 for text in (self.value, bound)
        ):
            return False
        return int(self.value) > int(bound) if operator == "Gt" else int(self.value) < int(bound)

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class NodeInfo(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    allocatable: Resources
    """A ledger adds its DRA devices."""
    advertised: Resources | None = None
    """Its `status.allocatable` alone, if it has such devices."""
    devices: "NodeDevices | None" = None
    uid: str = ""
    version: int = 0
    """The object's resourceVersion; 0 when it did not come from a cluster."""
    created: str = ""
    """RFC 3339 in UTC, so that it sorts as text."""
    labels: Labels = {}
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False
    ready: bool = True
    terminating: bool = False
    annotations: Labels = {}
    """Only those that Reberth reads."""
    conditions: Labels = {}
    """The status of each condition, by its type."""
    features: tuple[str, ...] = ()
    """Its `status.declaredFeatures`."""
    kubelet_minor: int = 0
    """The minor version of its kubelet; 0 if unknown."""

    @property
    def fenced(self) -> bool:
        return any(taint.key == FENCE for taint in self.taints)

    def is_dynamic(self, resource: str) -> bool:
        """True if the node has this resource through DRA, and not from a device plugin."""
        if self.devices is None or resource not in self.devices.allocatable:
            return False
        return not (self.advertised and self.advertised.get(resource))

    def uncordoned(self) -> "NodeInfo":
        """Returns the node as it will be once its cordon, and the cordon's taint, have gone."""
        taints = tuple(taint for taint in self.taints if taint.key != UNSCHEDULABLE_TAINT)
        return replace(self, unschedulable=False, taints=taints)

    @property
    def is_reopening(self) -> bool:
        """True from an uncordon until the cordon's taint has gone too."""
        return not self.unschedulable and Taint(UNSCHEDULABLE_TAINT) in self.taints

    @property
    def awaited_by(self) -> str | None:
        """The UID of the NodeRollout that has yet to service it, if there is one."""
        return next((taint.value for taint in self.taints if taint.key == ROLLOUT_TAINT), None)

    @property
    def unhealthy(self) -> bool:
        """True while a RepairPolicy has labelled it so."""
        return UNHEALTHY_LABEL in self.labels
