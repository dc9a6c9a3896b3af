"""The table of a move's states, and that nothing goes around it."""

import ast
import re
from pathlib import Path

import pytest

from reberth.api.moves import Move, MoveState
from reberth_controller.mover.state import (
    EVICTION_SENT,
    TRANSITIONS,
    MoveEvent,
    advance,
    next_state,
    state_of,
)

ROOT = Path(__file__).parents[3]
ENDED = {"Done", "NoReplacementNeeded", "Failed", "Cancelled", "Skipped"}


def move(state=MoveState.HELD, target="n2", **fields):
    return Move(namespace="ml", pod="p", uid="u", source_node="n1", target_node=target, state=state, **fields)


def successors(state):
    return {target for sources, target in TRANSITIONS.values() if state in sources}


def reachable(start):
    found = {start}
    while more := {target for state in found for target in successors(state)} - found:
        found |= more
    return found


def source_files():
    return [path for top in ("reberth", "controller", "extender") for path in (ROOT / top).rglob("*.py")]


def test_every_state_but_skipped_is_reached_from_planned_and_can_end():
    assert reachable(MoveState.PLANNED) == {*MoveState, EVICTION_SENT} - {MoveState.SKIPPED}
    assert {state for state in (*MoveState, EVICTION_SENT) if not successors(state)} == ENDED
    assert all(reachable(state) & ENDED for state in (*MoveState, EVICTION_SENT))
    assert TRANSITIONS.keys() == set(MoveEvent)


def test_eviction_of_unknown_outcome_is_stored_as_a_released_state_and_cannot_be_cancelled():
    sent = move()
    advance(sent, MoveEvent.SENDING_EVICTION, 0)
    stored = sent.to_json()
    assert (stored["state"], stored["evictionSentAt"]) == ("Held", "1970-01-01T00:00:00Z")
    assert state_of(Move.model_validate(stored)) == EVICTION_SENT
    with pytest.raises(ValueError, match="CANCELLED cannot happen to a move that is EvictionSent"):
        advance(sent, MoveEvent.CANCELLED, 0)


@pytest.mark.parametrize("before", [move(), move(MoveState.PLANNED, target=None)], ids=["held", "no-room"])
def test_refused_eviction_leaves_the_move_as_it_was(before):
    after = before.model_copy()
    advance(after, MoveEvent.SENDING_EVICTION, 0)
    advance(after, MoveEvent.NOT_EVICTED, 1)
    assert after == before


@pytest.mark.parametrize("state", sorted(ENDED))
def test_move_that_has_ended_ignores_every_event(state):
    ended = move(state, message="why")
    for event in MoveEvent:
        advance(ended, event, 0)
    assert ended == move(state, message="why")


def test_diagram_in_the_manual_has_every_event_and_only_real_transitions():
    arrows = re.findall(r"(\w+) --> (\w+): (\w+)", (ROOT / "docs/architecture.md").read_text())
    assert {event for *_, event in arrows} == set(MoveEvent.__members__)
    assert [arrow for arrow in arrows if next_state(arrow[0], MoveEvent[arrow[2]]) != arrow[1]] == []


def test_one_file_changes_the_state_of_a_move():
    writers = {
        path.relative_to(ROOT).as_posix()
        for path in source_files()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if node.attr in ("state", "eviction_sent_at") and ast.unparse(node.value) != "self"
        if "node_rollout" not in path.parts  # which sets the state of nodes
    }
    assert writers == {"controller/reberth_controller/mover/state.py"}


def test_one_file_sends_evictions():
    senders = [path for path in source_files() if 'subresource="eviction"' in path.read_text()]
    assert senders == [ROOT / "reberth/actions/evict.py"]
