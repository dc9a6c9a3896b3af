"""The Defrag resource, which makes room for a waiting pod or gang, or frees nodes, with the fewest moves."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from reberth.api.base import Duration, LabelSelector, Model, Name, Resource, immutable, rules
from reberth.api.kinds import DEFRAG, Kind
from reberth.api.moves import PRINTER_COLUMNS, STAYS_LIVE, MoveStatus

MOST_MOVES = 1000
"""Each move has an entry in the status, which etcd bounds."""


class PodReference(Model):
    kind: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]*$", max_length=63)] | None = None
    """That of an owner, such as JobSet, PyTorchJob or Job, to make room for all of its pods that wait.
    Gang stands for the pods with a value of the label reberth.dev/gang. Unset: Pod."""
    namespace: Annotated[str, Field(min_length=1, max_length=63)]
    name: Name

    @property
    def owner_kind(self) -> str:
        """The kind, or "" if a pod is named."""
        return "" if (self.kind or "Pod").lower() in ("pod", "pods") else self.kind or ""


class DefragSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.makeRoomFor) != has(self.freeNodes)", "set exactly one of makeRoomFor and freeNodes"),
            ("duration(self.timeout) > duration('0s')", "timeout must be above zero"),
            ("has(self.freeNodes) || !has(self.nodeSelector)", "nodeSelector needs freeNodes"),
            immutable("makeRoomFor"),
            immutable("freeNodes"),
            immutable("nodeSelector"),
        )
    )

    make_room_for: PodReference | None = None
    """A waiting pod, or an owner. The room that is freed is kept for it, and for no other. For a member of a
    gang, room is made for all members that have no node, or nothing is moved."""
    free_nodes: int | None = Field(None, ge=1, le=1000)
    """How many GPU nodes are to have all of their GPUs free. Those that have already count."""
    node_selector: LabelSelector | None = None
    """Only nodes with these labels count for freeNodes. Their pods may move to any node."""
    max_moves: int = Field(8, ge=0, le=MOST_MOVES)
    """The most pods that may be moved. Only pods that consent are, and each at most once.

    A gang counts as all of its pods.
    """
    gangs: Literal["Refuse", "Restart"] | None = None
    """For running gangs that consent. Refuse: they stay. Restart: one may be restarted whole, and all of its
    pods count as moves. Unset: the chart's drain.gangs, where Wait counts as Refuse."""
    reason: str | None = Field(None, max_length=256)
    """Why the room is made. It is quoted in Events."""
    delete_empty_dir_data: bool = False
    """Allow moving pods with an emptyDir on disk, whose data is lost. One in memory never blocks."""
    dry_run: bool = False
    """Plan, and touch nothing. Set it to false later to go ahead."""
    timeout: Duration = "30m"
    """How long it may take from its start. It then evicts no more, and a move may take as long again."""
    ttl_seconds_after_finished: int | None = Field(None, ge=0, le=2**31 - 1)
    """Delete the Defrag this long after it has finished. Unset: keep it."""


class Defrag(Resource):
    """Moves the fewest pods that make room for a waiting pod or gang, or that free whole nodes."""

    model_config = ConfigDict(json_schema_extra=rules(STAYS_LIVE))

    kind: ClassVar[Kind] = DEFRAG
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = PRINTER_COLUMNS
    selectable_fields: ClassVar[tuple[str, ...]] = (".status.phase",)

    spec: DefragSpec
    status: MoveStatus = Field(default_factory=MoveStatus)
