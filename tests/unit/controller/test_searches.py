"""A slow search for a plan holds up nothing but what must wait for it, and a long queue stays cheap."""

import math
import sys
from functools import partial
from unittest.mock import Mock

import pytest

from reberth.api.kinds import NODE
from reberth_controller.runtime.context import Context
from tests.support import build
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.controller import SOURCE_FOLDER
from tests.support.fake.scenes import cpu_pool, custom_resource, empty_n1, two_nodes


def slow_down_all_but_n1(fake, seconds=math.inf):
    fake.controller.search_seconds = lambda nodes: 0.01 if "n1" in nodes else seconds


@pytest.mark.parametrize(
    "preview",
    [build.node_drain("c1", dryRun=True), custom_resource("Defrag", "", freeNodes=1, dryRun=True)],
    ids=lambda preview: preview["kind"],
)
def test_slow_previews_do_not_delay_a_drain(fake, preview):
    two_nodes(fake)
    cpu_pool(fake)
    slow_down_all_but_n1(fake)
    fake.add(*({**preview, "metadata": {"name": f"preview-{n}"}} for n in range(12)))
    fake.run(1)
    assert fake.finish(empty_n1(fake), within=5)["phase"] == "Succeeded"


def test_time_for_a_search_counts_from_its_start(fake):
    two_nodes(fake)
    cpu_pool(fake)
    fake.controller.settings = {"planning_time": 1.5}
    slow_down_all_but_n1(fake, 1)
    previews = [fake.add(build.node_drain("c1", name=f"preview-{n}", dryRun=True)) for n in range(12)]
    fake.run_until(lambda: all(fake.status(one).get("phase") == "Previewed" for one in previews))
    assert {fake.status(one)["message"] for one in previews} == {"A drain would move 1 pod"}


def test_search_that_outlasts_its_time_refuses_the_drain_as_out_of_time(fake):
    slow_down_all_but_n1(fake)
    status = fake.finish(fake.add(cpu_pool(fake)))
    assert (status["phase"], status["blockers"][0]["reason"]) == ("Refused", "OutOfTime")


def test_evicted_pod_gets_other_room_during_another_drains_search(fake):
    two_nodes(fake)
    other = cpu_pool(fake)
    slow_down_all_but_n1(fake)
    fake.owners.pause()
    drain = empty_n1(fake, timeout="1m")
    fake.reach(drain, "Evicting")
    fake.add(build.node("n3"), other)
    fake.patch(fake.server.get(NODE, "n2"), {"spec": {"unschedulable": True}})
    fake.run(1)
    fake.owners.resume()
    fake.run_until(lambda: fake.nodes_of("web") == ["n3"], within=5)


def test_fifty_drains_each_have_a_status_at_once_while_a_search_blocks(fake):
    fake.add(*(build.node(f"m{n}") for n in range(50)))
    slow_down_all_but_n1(fake)
    drains = [fake.add(build.node_drain(f"m{n}")) for n in range(50)]
    fake.run(1)
    assert [drain["metadata"]["name"] for drain in drains if not fake.status(drain).get("message")] == []


def lines_run_with_a_queue(length, *, capped):
    """Counts the controller's lines that run in a quiet moment, while drains wait behind one at work."""
    lines = 0

    def count(frame, event, _):
        nonlocal lines
        lines += event == "line"
        return count if frame.f_code.co_filename.startswith(SOURCE_FOLDER) else None

    with FakeCluster() as fake:
        two_nodes(fake)
        fake.controller.settings = {"max_draining_nodes": int(capped)}
        fake.add(*(build.node(f"m{n}", gpu=0) for n in range(length)))
        fake.owners.pause()
        fake.reach(empty_n1(fake, timeout="1h"), "Evicting")
        queue = [fake.add(build.node_drain(f"m{n}" if capped else "n1", name=f"q{n}")) for n in range(length)]
        fake.run(0.5)
        assert {fake.status(drain)["phase"] for drain in queue} == {"Waiting"}
        tracer = sys.gettrace()
        sys.settrace(count)
        try:
            fake.add(build.node("late", gpu=0))
            fake.run(0.3)
        finally:
            sys.settrace(tracer)
    return lines


@pytest.mark.parametrize("capped", [False, True], ids=["same-node", "node-cap"])
def test_work_at_a_wake_up_is_linear_in_the_queued_drains(capped):
    few, many = (lines_run_with_a_queue(length, capped=capped) for length in (20, 80))
    assert 0 < many <= 4.2 * few


def test_a_search_offers_to_pause_whenever_it_checks_its_time(fake, monkeypatch):
    pause = Mock()
    monkeypatch.setattr("tests.support.fake.controller.Context", partial(Context, pause_search=pause))
    two_nodes(fake)
    fake.controller.search_seconds = lambda nodes: 10
    assert fake.finish(empty_n1(fake))["phase"] == "Succeeded"
    assert pause.call_count >= 10
