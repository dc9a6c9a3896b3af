"""When no pod may move to make room, the blocker names the cause: a label, or a priority."""

from tests.unit.planner.shifting import defrag, drain, movable, moves
from tests.unit.planner.small_worlds import node, pod

NODES = [node("a"), node("b")]


def fragmented(make, priority):
    return [
        pod("p", "a", 4, priority=100),
        make("x", "a", 2, priority=priority),
        pod("q", "b", 6, priority=100),
    ]


def test_labelled_pods_of_higher_priority_are_not_to_be_labelled():
    pods = fragmented(movable, 50)
    [blocker] = defrag(NODES, [*pods, pod("big", None, 4, priority=10)]).blockers
    assert (blocker.reason, blocker.message) == (
        "NothingMovable",
        "1 pod consents, but not to being moved for one of lower priority: "
        "ml/big has 10, against 50 or more. "
        "Give ml/big a priority of 50 or more, or label that pod reberth.dev/movable=always, or add a node.",
    )
    assert moves(defrag(NODES, [*pods, pod("big", None, 4, priority=50)])) == [("x", "b", 0)]


def test_unlabelled_pods_of_low_priority_are_to_be_labelled():
    big = pod("big", None, 4, priority=10)
    [blocker] = defrag(NODES, [*fragmented(pod, 10), big]).blockers
    assert "Label pods, or their namespace, reberth.dev/movable=true, or add a node." in blocker.message
    assert moves(defrag(NODES, [*fragmented(movable, 10), big])) == [("x", "b", 0)]


def test_unlabelled_pods_of_higher_priority_need_both():
    [blocker] = defrag(NODES, [*fragmented(pod, 50), pod("big", None, 4, priority=10)]).blockers
    assert "reberth.dev/movable=true and give ml/big a priority of 100 or more" in blocker.message
    assert moves(defrag(NODES, [*fragmented(movable, 50), pod("big", None, 4, priority=100)]))


def test_priority_is_named_too_where_some_pods_may_move_for_a_drain_but_not_enough():
    pods = [*fragmented(movable, 50), movable("idle", "a", 0)]
    refusal = drain([*NODES, node("s")], [*pods, pod("big", "s", 4, priority=10)])
    assert (
        "Give ml/big a priority of 50 or more, or label that pod reberth.dev/movable=always, or add a node."
        in refusal.blockers[-1].message
    )
    assert moves(drain([*NODES, node("s")], [*pods, pod("big", "s", 4, priority=50)]))


def test_the_label_for_pods_of_higher_priority_is_named_beside_the_plain_one():
    pods = [*fragmented(pod, 50), pod("idle", "a", 0), pod("big", None, 4, priority=10)]
    [blocker] = defrag(NODES, pods).blockers
    assert blocker.message.endswith("Pods of a priority above 10 need reberth.dev/movable=always.")
