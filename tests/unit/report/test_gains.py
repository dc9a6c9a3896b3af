"""What a report says of a Defrag, of the pods that wait, and in its totals."""

from reberth.api import names
from tests.support import build
from tests.support.gangs.fleet import laid_out
from tests.unit.report.scene import defrag, nodes, report, running, text, waiting

MOVABLE = {names.MOVABLE_LABEL: "true"}


def half_full(count=4, consenting=0):
    objects = [build.node(f"n{i}", labels={"pool": "ab"[i % 2]}) for i in range(count)]
    labels = [MOVABLE] * consenting + [{}] * (count - consenting)
    return objects + [running(f"p{i}", f"n{i}", gpu=4, labels=labels[i]) for i in range(count)]


def started(gain):
    return [start["name"] for start in gain["starts"]]


def test_only_pods_that_consent_count_and_assumed_consent_is_given_apart():
    found = report(half_full(consenting=1))
    given, assumed = found["defrag"], found["defragWithConsent"]
    assert (given["consentAssumed"], given["freedNodes"], given["moves"]) == (False, ["n0"], 1)
    assert (assumed["consentAssumed"], len(assumed["freedNodes"]), assumed["moves"]) == (True, 2, 2)
    assert given["command"] == "reberth defrag --free-nodes 1"
    assert assumed["command"] == "reberth defrag --free-nodes 2 --assume-consent --dry-run"
    assert (given["proven"], assumed["proven"]) == (True, True)


def test_nothing_is_assumed_where_every_pod_consents():
    assert report(half_full(consenting=4))["defragWithConsent"] is None


def test_nodes_that_are_free_already_are_no_gain():
    gain = report([*half_full(), *nodes(empty=8)], "--assume-consent")["defrag"]
    assert (gain["alreadyFree"], len(gain["freedNodes"])) == (1, 2)
    assert "--free-nodes 3" in gain["command"]


def test_command_does_what_the_report_says(fleet):
    for objects, flags in (
        (laid_out(fleet, seed=3), ["--gangs", "Restart"]),
        (half_full(), ["-l", "pool in (a,c),!spot"]),
        (half_full(), ["n1", "n2"]),
        (half_full(60), []),
    ):
        gain = report(objects, "--assume-consent", *flags)["defrag"]
        status = defrag(objects, gain["command"])
        assert [node["name"] for node in status["nodes"]] == gain["freedNodes"] != []
        assert len(status["moves"]) == gain["moves"]


def test_waiting_pods_do_not_share_room_and_the_higher_priority_gets_it():
    queue = [
        waiting("first", gpu=8),
        waiting("second", gpu=8),
        waiting("urgent", gpu=8, spec={"priority": 9}),
    ]
    found = report([*half_full(), *queue], "--assume-consent")
    assert started(found["defrag"]) == ["Pod ml/urgent", "Pod ml/first"]
    assert (
        sorted(node for one in found["defrag"]["starts"] for node in one["nodes"])
        == (found["defrag"]["freedNodes"])
    )


def test_gang_starts_whole_or_not_at_all():
    def gang(name, size):
        return [waiting(f"{name}-{i}", gpu=8, labels={names.GANG_LABEL: name}) for i in range(size)]

    found = report([*half_full(), *gang("large", 3), *gang("small", 2), waiting("zero", gpu=8)])
    assert found["waiting"] == {"pods": 1, "gangs": 2, "fitNow": 0}
    assert [(s["name"], s["pods"], s["gpus"]) for s in found["defragWithConsent"]["starts"]] == [
        ("Gang ml/small", 2, 16)
    ]


def test_pod_that_has_room_now_or_that_room_would_not_help_is_no_gain():
    gated = waiting("gated", gpu=8, spec={"schedulingGates": [{"name": "example.com/quota"}]})
    queue = [waiting("fits", gpu=1), gated, waiting("picky", gpu=8, node_selector={"pool": "c"})]
    found = report([*half_full(), *queue], "--assume-consent")
    assert (found["waiting"]["fitNow"], started(found["defrag"])) == (1, [])


def test_totals_go_by_model_and_count_nodes_with_no_gpus_apart():
    h100 = {names.MODEL_LABEL: "H100"}
    objects = [build.node("a", labels=h100), build.node("b", labels=h100, unschedulable=True)]
    objects += [*nodes(c=2, cpu=0), running("large", "a", gpu=6)]

    totals = report(objects)["models"]

    keys = ("model", "nodes", "drainable", "gpus", "used", "free", "closed", "stranded")
    assert [[one[key] for key in keys] for one in totals] == [
        ["H100", 2, 1, 16, 6, 2, 8, 2],
        [None, 1, 1, 2, 0, 2, 0, 0],
        [None, 1, 1, 0, 0, 0, 0, 0],
    ]
    assert "(not labelled)" in text(objects)


def test_blockers_are_ranked_by_nodes_and_not_by_pods():
    scratch = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
    objects = [*nodes(a=8, b=8, c=8), *(running(f"cache-{i}", "a", spec=scratch) for i in range(5))]
    objects += [running(f"train-{n}", n, labels={names.GANG_LABEL: "train"}) for n in "ab"]

    first, second = report(objects)["blockers"]

    workloads = [{"name": "Gang ml/train", "nodes": 2}]
    assert first == {"reason": "PodGroup", "nodes": 2, "only": 1, "workloads": workloads}
    assert (second["reason"], second["nodes"], second["only"]) == ("EmptyDirData", 1, 0)
