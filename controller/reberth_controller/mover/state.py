"""The state machines of a move and of a gang's restart. No other code changes the state of either."""

from enum import Enum, auto
from typing import Final, Literal

from reberth.api.base import timestamp
from reberth.api.gangs import GangRestart
from reberth.api.gangs import GangState as G
from reberth.api.moves import IN_FLIGHT_STATES, Move
from reberth.api.moves import MoveState as S

EVICTION_SENT: Final = "EvictionSent"
"""The eviction may have been sent, and its outcome is unknown.

It is stored as the earlier state with `evictionSentAt` set, so every release can read the status.
"""

State = S | Literal["EvictionSent"]


class MoveEvent(Enum):
    """What can happen to a move."""

    ROOM_HELD = auto()
    LEFT_TO_END = auto()
    """A pod rule says Wait."""
    SENDING_EVICTION = auto()
    NOT_EVICTED = auto()
    """The eviction was refused, or is known not to have happened."""
    POD_LEFT = auto()
    """The pod was evicted, or removed by somebody else."""
    POD_DETACHED = auto()
    NOTHING_OWED = auto()
    """The pod ended by itself, or its workload wants no replacement."""
    REPLACEMENT_FOUND = auto()
    REPLACEMENT_BOUND = auto()
    ROOM_LOST = auto()
    """The replacement is left to its scheduler."""
    SURGE_READY = auto()
    """The replacement is Ready, and the detached pod still runs."""
    REPLACEMENT_LOST = auto()
    SURGE_REPLACEMENT_LOST = auto()
    SURGE_UNDONE = auto()
    FINISHED = auto()
    FAILED = auto()
    CANCELLED = auto()


_HAS_REPLACEMENT: set[State] = {S.HANDING_OVER, S.STARTING, S.RETIRING}

TRANSITIONS: dict[MoveEvent, tuple[set[State], State]] = {
    MoveEvent.ROOM_HELD: ({S.PLANNED, S.HELD}, S.HELD),
    MoveEvent.LEFT_TO_END: ({S.PLANNED, S.WAITING}, S.WAITING),
    MoveEvent.SENDING_EVICTION: ({S.PLANNED, S.HELD}, EVICTION_SENT),
    MoveEvent.NOT_EVICTED: ({EVICTION_SENT}, S.HELD),
    MoveEvent.POD_LEFT: ({S.PLANNED, S.HELD, EVICTION_SENT}, S.EVICTING),
    MoveEvent.POD_DETACHED: ({S.HELD}, S.DETACHED),
    MoveEvent.NOTHING_OWED: (
        {S.PLANNED, S.HELD, EVICTION_SENT, S.EVICTING, S.DETACHED},
        S.NO_REPLACEMENT_NEEDED,
    ),
    MoveEvent.REPLACEMENT_FOUND: ({S.EVICTING, S.DETACHED}, S.HANDING_OVER),
    MoveEvent.REPLACEMENT_BOUND: (_HAS_REPLACEMENT, S.STARTING),
    MoveEvent.ROOM_LOST: ({S.HANDING_OVER}, S.STARTING),
    MoveEvent.SURGE_READY: (_HAS_REPLACEMENT, S.RETIRING),
    MoveEvent.REPLACEMENT_LOST: (_HAS_REPLACEMENT, S.EVICTING),
    MoveEvent.SURGE_REPLACEMENT_LOST: (_HAS_REPLACEMENT, S.DETACHED),
    MoveEvent.SURGE_UNDONE: ({*IN_FLIGHT_STATES}, S.PLANNED),
    MoveEvent.FINISHED: ({S.PLANNED, S.WAITING, S.EVICTING, *_HAS_REPLACEMENT}, S.DONE),
    MoveEvent.FAILED: ({EVICTION_SENT, *IN_FLIGHT_STATES}, S.FAILED),
    MoveEvent.CANCELLED: ({S.PLANNED, S.HELD, S.WAITING, *IN_FLIGHT_STATES}, S.CANCELLED),
}
"""For each event, the states in which it can happen and the state that it leads to."""


def state_of(move: Move) -> State:
    return EVICTION_SENT if move.pending and move.eviction_sent_at else move.state


def next_state(state: State, event: MoveEvent) -> State:
    """Returns the state that the event leads to. Raises ValueError if it cannot happen in this state."""
    sources, target = TRANSITIONS[event]
    if state not in sources:
        raise ValueError(f"{event.name} cannot happen to a move that is {state}")
    return target


def advance(move: Move, event: MoveEvent, now: float, message: str | None = None) -> None:
    """Applies an event to the move, or raises as `next_state` does. A move that has ended ignores all."""
    if not (move.pending or move.in_flight):
        return
    state, move.message = next_state(state_of(move), event), message
    if state == EVICTION_SENT:
        move.eviction_sent_at = timestamp(now)
        return
    # A move with no target never has a hold, so it goes back to Planned.
    move.state = S.PLANNED if state == S.HELD and not move.target_node else S(state)
    if event != MoveEvent.FAILED:
        move.eviction_sent_at = None
    if event in (MoveEvent.POD_LEFT, MoveEvent.POD_DETACHED):
        move.started_at = timestamp(now)
    elif event in (MoveEvent.REPLACEMENT_LOST, MoveEvent.SURGE_REPLACEMENT_LOST):
        move.replacement = move.replacement_uid = move.landed_on = None


GANG_TRANSITIONS = {
    G.PLANNED: {G.STOPPING},
    G.STOPPING: {G.PLANNED, G.PAUSED, G.STARTING, G.DONE},
    G.PAUSED: {G.STARTING, G.DONE},
    G.STARTING: {G.DONE},
    G.DONE: {G.DONE},
}
"""The states that can follow each of a gang's. A stop that has not happened goes back to Planned."""


def advance_gang(gang: GangRestart, state: G, now: float) -> None:
    """Puts the gang in the state, and notes when it stopped or started. Raises ValueError if it cannot."""
    if state not in GANG_TRANSITIONS[gang.state]:
        raise ValueError(f"a gang that is {gang.state} cannot become {state}")
    gang.state = state
    if state in (G.PLANNED, G.STOPPING):
        gang.stopped_at = timestamp(now) if state == G.STOPPING else None
    elif state == G.PAUSED:
        gang.paused_at = timestamp(now)
    elif state == G.STARTING:
        gang.started_at = timestamp(now)
