"""The parts of a report, and their JSON."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum

from reberth.api.moves import Blocker
from reberth.model.objects import Json


class Verdict(StrEnum):
    DRAINABLE = "Drainable"
    BLOCKED = "Blocked"
    UNDECIDED = "Undecided"


class ChangeKind(StrEnum):
    FLAG = "Flag"
    POD_RULE = "PodRule"
    LIFT_BUDGET = "LiftBudget"
    UNCORDON = "Uncordon"
    ADD_NODE = "AddNode"


@dataclass(frozen=True)
class Change:
    """Something that a user can change, in the drain's options or in the cluster."""

    kind: ChangeKind
    summary: str
    """Words that are the same for like changes on other nodes."""
    message: str
    objects: tuple[str, ...] = ()
    """The node to add a copy of or to uncordon, or the budgets as namespace/name."""

    def to_json(self) -> Json:
        return {"kind": self.kind, "message": self.message, "objects": list(self.objects)}


@dataclass(frozen=True)
class WayOut:
    """Changes with all of which a second plan has emptied the node."""

    changes: tuple[Change, ...]
    flags: tuple[str, ...]
    """The arguments to add to `reberth plan` or `drain`, for those of the changes that are options."""
    restarts: int

    def to_json(self) -> Json:
        changes = [change.to_json() for change in self.changes]
        return {"changes": changes, "flags": list(self.flags), "restarts": self.restarts}


@dataclass(frozen=True)
class NodeEntry:
    """What a drain of this node alone would do."""

    name: str
    model: str
    gpus: int
    closed: tuple[str, ...]
    """Why it takes no new pods, such as `cordoned`."""
    verdict: Verdict
    restarts: int
    awaited: int
    """How many pods the drain would wait for to end."""
    blockers: tuple[Blocker, ...]
    way_out: WayOut | None = None
    way_out_sought: bool = False
    """False if the node needs none, or if the time ran out first."""

    @property
    def drainable(self) -> bool:
        return self.verdict == Verdict.DRAINABLE

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "drainable": self.drainable,
            "restarts": self.restarts,
            "blockers": [found.to_json() for found in self.blockers],
            "verdict": self.verdict,
            "awaited": self.awaited,
            "wayOut": self.way_out and self.way_out.to_json(),
            "wayOutSought": self.way_out_sought,
            "model": self.model or None,
            "gpus": self.gpus,
            "closed": list(self.closed),
        }


@dataclass(frozen=True)
class ModelTotals:
    """The nodes with one model of GPU, with GPUs of no known model, or with no GPUs."""

    model: str
    nodes: int
    drainable: int
    gpus: int
    used: int
    held: int
    free: int
    closed: int
    stranded: int

    def to_json(self) -> Json:
        return asdict(self) | {"model": self.model or None}


@dataclass(frozen=True)
class RankedBlocker:
    """A reason, and the nodes that it keeps from being drained."""

    reason: str
    nodes: int
    only: int
    """How many of those have a blocker of no other reason."""
    workloads: Counter[str]
    """The nodes of each gang or workload whose pods have this blocker."""

    def to_json(self) -> Json:
        workloads = [{"name": name, "nodes": nodes} for name, nodes in self.workloads.most_common()]
        return {"reason": self.reason, "nodes": self.nodes, "only": self.only, "workloads": workloads}


@dataclass(frozen=True)
class Start:
    """A waiting pod or gang that has room."""

    name: str
    """Such as `Pod ml/train-0` or `JobSet ml/train`."""
    pods: int
    gpus: int
    nodes: tuple[str, ...]

    def to_json(self) -> Json:
        return asdict(self) | {"nodes": list(self.nodes)}


@dataclass(frozen=True)
class DefragGain:
    """The Defrag that frees the most whole nodes, of those found."""

    consent_assumed: bool
    consenting: int
    """How many GPU pods consent to be moved."""
    already_free: int
    freed: Mapping[str, str]
    """The nodes that it frees, each with its model of GPU."""
    moves: int
    proven: bool
    """True if no Defrag frees more."""
    arguments: tuple[str, ...] = ()
    """Those of the `reberth defrag` that does it, if it frees any."""
    starts: tuple[Start, ...] = ()
    """What has room afterwards, all together, and has none now."""

    def to_json(self) -> Json:
        return {
            "consentAssumed": self.consent_assumed,
            "consentingPods": self.consenting,
            "alreadyFree": self.already_free,
            "freedNodes": list(self.freed),
            "moves": self.moves,
            "proven": self.proven,
            "command": shlex.join(("reberth", "defrag", *self.arguments)) if self.arguments else None,
            "starts": [start.to_json() for start in self.starts],
        }


@dataclass(frozen=True)
class Waiting:
    """The GPU pods that have no node."""

    pods: int
    """How many are in no gang."""
    gangs: int
    fit_now: int
    """How many of those pods and gangs have room with no move."""

    def to_json(self) -> Json:
        return {"pods": self.pods, "gangs": self.gangs, "fitNow": self.fit_now}


@dataclass(frozen=True)
class Report:
    nodes: list[NodeEntry]
    models: list[ModelTotals]
    blockers: list[RankedBlocker]
    defrag: DefragGain
    """With the consent that pods have given, unless the report was asked to assume it."""
    defrag_with_consent: DefragGain | None
    """With consent assumed. None if that would be the same."""
    waiting: Waiting
    warnings: list[str]

    def to_json(self) -> Json:
        return {
            "nodes": [node.to_json() for node in self.nodes],
            "models": [totals.to_json() for totals in self.models],
            "blockers": [ranked.to_json() for ranked in self.blockers],
            "defrag": self.defrag.to_json(),
            "defragWithConsent": self.defrag_with_consent and self.defrag_with_consent.to_json(),
            "waiting": self.waiting.to_json(),
            "warnings": self.warnings,
        }
