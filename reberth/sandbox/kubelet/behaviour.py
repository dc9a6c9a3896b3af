"""The annotations under sandbox.reberth.dev that set how stand-in pods and nodes behave."""

import dataclasses
import math
from enum import StrEnum

from reberth.api import names
from reberth.sandbox.client import Json

PREFIX = f"sandbox.{names.GROUP}/"
FAULT_ANNOTATION = f"{PREFIX}fault"


class NodeFault(StrEnum):
    SILENT = "silent"
    """The kubelet does nothing, and the node still looks Ready: the first minute of an outage."""
    UNREACHABLE = "unreachable"
    """The kubelet does nothing, and Ready is Unknown."""
    NOT_READY = "not-ready"
    """Ready is False. No pod starts, but deletions finish."""
    BROKEN_GPUS = "broken-gpus"
    """Every new GPU pod fails with UnexpectedAdmissionError."""
    NEVER_STARTS = "never-starts"
    """New pods are admitted and stay Pending."""


@dataclasses.dataclass(frozen=True)
class PodBehaviour:
    """How a simulated pod starts, runs and exits, in seconds. A pod's annotation can override each field."""

    start_delay: float = 0.1
    """The time from admission to Running. Not zero, since races hide behind instant changes."""
    stop_delay: float = 0.2
    """The time from deletion to exit. A shorter grace period kills the containers, with code 137."""
    run_time: float = math.inf
    """The time until the containers exit by themselves, unless the restart policy would restart them."""
    exit_code: int | None = None
    """The containers' exit code. Unless set: 0 at the end of the run time, and 143 on deletion."""
    never_ready: bool = False

    def for_pod(self, pod: Json) -> "PodBehaviour":
        """Returns a copy with the pod's sandbox annotations applied. Raises ValueError for a bad one."""
        changes: Json = {}
        for key, text in pod["metadata"].get("annotations", {}).items():
            if key.startswith(PREFIX):
                field = key.removeprefix(PREFIX).replace("-", "_")
                if field not in POD_SETTINGS:
                    known = ", ".join(name.replace("_", "-") for name in POD_SETTINGS)
                    raise ValueError(f"the annotation {key} is unknown; there are {known}")
                changes[field] = _read(field, text)
        return dataclasses.replace(self, **changes)


POD_SETTINGS = tuple(field.name for field in dataclasses.fields(PodBehaviour))


def _read(field: str, text: str) -> float | bool:
    try:
        if field == "never_ready":
            return {"true": True, "false": False}[text]
        number = int(text) if field == "exit_code" else float(text)
        if number >= 0 and (field != "exit_code" or number < 256):
            return number
    except (KeyError, ValueError):
        pass
    wanted = {"never_ready": "true or false", "exit_code": "0 to 255"}.get(field, "a number of seconds")
    raise ValueError(f"the annotation {PREFIX}{field.replace('_', '-')} must be {wanted}, not {text!r}")
