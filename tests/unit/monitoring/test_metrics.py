"""What the controller counts."""

from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import Blocker, Move, MoveState, MoveStatus, Phase
from reberth_controller.runtime import metrics


def samples():
    found = (sample for family in metrics.REGISTRY.collect() for sample in family.samples)
    return {(sample.name, frozenset(sample.labels.items())): sample.value for sample in found}


def test_resumed_drain_counts_only_what_is_new_and_a_cancellation_is_no_failure():
    before = samples()  # other tests in this process count too

    def count(name, **labels):
        key = name, frozenset({"kind": "NodeDrain", **labels}.items())
        return samples().get(key, 0) - before.get(key, 0)

    moves = [Move(namespace="ml", pod=uid, uid=uid, source_node="n", state=MoveState.DONE) for uid in "ab"]
    moves[1].state = MoveState.STARTING
    status = MoveStatus(phase=Phase.MOVING, moves=moves)
    tally = metrics.OutcomeCounter(NODE_DRAIN, status)

    moves[1].state = MoveState.DONE
    status.phase, status.failure = Phase.FAILED, Blocker(reason="Cancelled", message="deleted")
    for _ in range(2):
        tally.note()
        tally.lose_room("ml/b lost its room")

    assert count("reberth_moves_total", outcome="Done") == count("reberth_held_room_lost_total") == 1
    assert [count("reberth_drains_total", outcome=outcome) for outcome in ("Cancelled", "Failed")] == [1, 0]
