import asyncio
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo, Taint
from reberth.model.pod import PodInfo, Toleration, Volumes
from reberth.model.resources import GPU
from reberth.placement.quarantine import QUARANTINE_SECONDS, Rejections, quarantined
from reberth.placement.scoring.strategies import BEST_FIT, SPREAD
from reberth_extender import rules
from reberth_extender.binding.in_flight import InFlight


def pod(name="p", gpu=1, **fields):
    return PodInfo(uid=name, name=name, **{"requests": {GPU: gpu}} | fields)


def demand(gpu=1, **fields):
    return rules.Demand(pod(gpu=gpu, **fields), [GPU])


def ledger_of(**gpus):
    ledger = Ledger()
    for name, count in gpus.items():
        ledger.put_node(NodeInfo(name=name, allocatable={GPU: count}))
    return ledger


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=40), st.sampled_from([BEST_FIT, SPREAD]))
def test_only_the_best_nodes_get_the_top_score_and_equal_nodes_score_alike(frees, strategy):
    ledger = ledger_of(**{f"n{index}": free for index, free in enumerate(frees)})
    scores = rules.score(strategy, ledger, demand(), ledger.slots.values(), ())
    pairs = sorted({(free, scores[f"n{i}"]) for i, free in enumerate(frees)}, reverse=strategy is SPREAD)
    best, *others = [points for _, points in pairs]
    assert len(pairs) == len(set(frees))
    assert best == 10
    assert others == sorted(others, reverse=True)
    assert all(type(points) is int and 1 <= points < 10 for points in others)


def test_a_node_that_lost_a_gpu_under_its_pod_takes_no_gpu_pod_and_never_wins():
    ledger = ledger_of(sick=3, sound=8)
    ledger.put_pod(pod("running", gpu=4, node="sick"))
    verdict = rules.filter_nodes(demand(), ["sick", "sound"], ledger.slots, ())
    assert (verdict.passed, verdict.failed) == (
        ["sound"],
        {"sick": "the pod needs 1 GPU; the node has 0 free"},
    )
    for wanted in demand(), demand(requests={}):
        scores = rules.score(BEST_FIT, ledger, wanted, ledger.slots.values(), ())
        assert scores.get("sick", 0) < scores["sound"]


def test_preemption_is_not_invited_where_it_cannot_help():
    verdict = rules.filter_nodes(demand(4), ["small", "unknown"], ledger_of(small=2).slots, ())
    assert (verdict.passed, verdict.failed, list(verdict.unresolvable)) == ([], {}, ["small", "unknown"])


def test_a_node_whose_gpus_a_device_class_serves_is_not_full():
    ledger = ledger_of(dynamic=0, plugin=8, full=1)
    ledger.put_pod(pod("running", node="full"))
    served = rules.Demand(pod(), [GPU], dynamic=[GPU])
    assert rules.filter_nodes(served, ledger.slots, ledger.slots, ()).passed == ["dynamic", "plugin"]
    assert rules.score(BEST_FIT, ledger, served, ledger.slots.values(), ()) == {"plugin": 10}
    assert rules.filter_nodes(demand(), ledger.slots, ledger.slots, ()).passed == ["plugin"]


def test_a_fence_steers_only_the_pod_that_names_it_and_closes_bind_to_others():
    ledger = ledger_of(open=8)
    ledger.put_node(NodeInfo(name="fenced", allocatable={GPU: 8}, taints=(Taint(names.FENCE, "v1"),)))
    meant, earlier = (demand(tolerations=(Toleration(names.FENCE, value=v),)) for v in ("v1", "v0"))
    everywhere = demand(tolerations=(Toleration(operator="Exists"), Toleration(names.FENCE, "Exists")))
    steered = [
        rules.fenced_with(rules.fence_values(each.pod), ledger.slots.values())
        for each in (meant, earlier, everywhere)
    ]
    assert steered == ["fenced", None, None]
    assert rules.why_not_bind(meant, ledger.slots["fenced"]) is None
    assert "fenced" in rules.why_not_bind(earlier, ledger.slots["fenced"])


NOON = "2030-01-01T12:00:00Z"
NOW = datetime.fromisoformat(NOON).timestamp()
REJECTED = {"node": "a", "phase": "Failed", "reason": "UnexpectedAdmissionError", "started": NOON}


def test_a_quarantine_runs_from_the_rejection_and_ends():
    ledger = ledger_of(a=7)
    ledger.put_pod(pod(created="2030-01-01T00:00:00Z", **REJECTED))
    assert quarantined(ledger, NOW + QUARANTINE_SECONDS - 1) == {"a"}
    assert not quarantined(ledger, NOW + QUARANTINE_SECONDS)


@pytest.mark.parametrize("change", [{"reason": "Evicted"}, {"reason": ""}, {"requests": {"cpu": 1}}])
def test_other_failures_quarantine_nothing(change):
    rejections = Rejections(Ledger([GPU]))
    rejections.note(pod(**REJECTED | change))
    assert not rejections.nodes(NOW)


def test_a_quarantined_node_is_used_only_when_no_other_fits():
    slots = ledger_of(a=7, b=2).slots
    assert rules.filter_nodes(demand(1), "ab", slots, {"a"}).passed == ["b"]
    assert rules.filter_nodes(demand(4), "ab", slots, {"a"}).passed == ["a"]


def test_scoring_waits_for_the_previous_bind():
    async def scenario():
        in_flight = InFlight(patience=200)
        assert in_flight.placed(pod("first"), ["a", "b"]) == ["a", "b"]
        settling = asyncio.create_task(in_flight.settle())
        await asyncio.sleep(0)
        assert not settling.done()
        in_flight.landed("first")
        await settling

    asyncio.run(scenario())


def test_a_pod_with_a_single_winner_is_counted_there_and_holds_up_nobody():
    async def scenario():
        in_flight = InFlight(patience=200)
        in_flight.sent(pod("first"), "a")
        settling = asyncio.create_task(in_flight.settle())
        await asyncio.sleep(0)
        assert settling.done()
        assert in_flight.expected() == {"a": [pod("first")]}
        in_flight.landed("first")
        assert in_flight.expected() == {}

    asyncio.run(scenario())


def test_pods_that_wait_for_volumes_are_counted_where_they_will_land():
    async def scenario():
        in_flight = InFlight(patience=0.5)
        first, second = (pod(name, volumes=Volumes(claims=(name,))) for name in ("first", "second"))
        assert in_flight.placed(first, ["b", "a"]) == ["b", "a"]
        await in_flight.settle()
        assert in_flight.placed(second, ["b", "a"]) == ["a"]
        assert in_flight.expected() == {"a": [second]}
        in_flight.landed("second")
        assert in_flight.expected() == {}

    asyncio.run(scenario())
