from reberth.api import names
from reberth.api.moves import Move, MoveState
from reberth.model.pod import PodInfo
from reberth_controller.mover.handover.batching import HandOverBatcher


def move(name, target, state):
    place = {"namespace": "ml", "source_node": "source", "target_node": target}
    return Move(pod=name, uid=name, state=state, replacement_uid=f"new-{name}", **place)


def test_a_gated_replacement_waits_a_moment_for_another_that_is_on_its_way_to_the_same_node():
    here = move("here", "a", MoveState.HANDING_OVER)
    coming, elsewhere = (move(target, target, MoveState.EVICTING) for target in "ab")
    batcher = HandOverBatcher(delay=1)

    def starts(other, now, gates=(names.GATE,)):
        pods = {"new-here": PodInfo(uid="new-here", name="new-here", requests={}, gates=gates)}
        return batcher.ready({"a": [here]}, [here, other], pods, now) == {"a": [here]}

    assert not starts(coming, now=5)
    assert starts(elsewhere, now=5)
    assert starts(coming, now=5, gates=())
    assert not starts(coming, now=5.9)
    assert starts(coming, now=6)
