"""What `completion-time` answers while a plan is in progress, with each step of it in the test's hands."""

from types import SimpleNamespace

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU
from reberth.placement.scoring.completion import CompletionObjective
from reberth_extender import rules
from reberth_extender.completion_time import queue, scheduler
from reberth_extender.completion_time.long_list import filter_long_list
from reberth_extender.completion_time.queue import FASTER, UNPLANNED
from reberth_extender.completion_time.scheduler import BOOKING_SECONDS, CompletionScheduler
from reberth_extender.gpu_models import GpuPreferences, Profiles
from reberth_extender.protocol import Candidates

SPEEDS = {"useless": 0, "slow": 1, "fast": 10}


class Scene:
    """Each node is named for its model, and has 16 CPUs. No call makes a plan, as with a long queue."""

    def __init__(self, monkeypatch):
        self.now, self.woken, self.ledger = 1e9, set(), Ledger()
        monkeypatch.setattr(scheduler, "SHORT_QUEUE", 0)
        clocks = {"time": lambda: self.now, "thread_time": lambda: 0, "perf_counter": lambda: 0}
        monkeypatch.setattr(scheduler, "time", SimpleNamespace(**clocks))
        profiles = Profiles(SimpleNamespace(clock=None), lambda: None)
        metadata = {"uid": "p", "name": "p", "namespace": "ml"}
        profiles._put({"metadata": metadata, "spec": {"podSelector": {}, "speeds": SPEEDS}})
        events = SimpleNamespace(post_once=lambda *_, **__: None)
        requeuer = SimpleNamespace(wake=lambda pod: self.woken.add(pod.uid), drop=self.woken.discard)
        self.preferences = GpuPreferences(self.ledger, profiles, events, timed=True)
        objective = CompletionObjective.ARRIVAL_ORDER
        self.by_time = CompletionScheduler(self.ledger, objective, self.preferences, requeuer, events, tuple)
        self.by_time._schedulers.add("")

    def nodes(self, **gpus):
        for name, count in gpus.items():
            labels = {names.MODEL_LABEL: name.rstrip("0123456789")}
            node = NodeInfo(name=name, allocatable={GPU: count, CPU: 16}, labels=labels)
            self.ledger.put_node(node)
            self.preferences.node_changed(None, node)
            self.by_time.node_changed(None, node)

    def pod(self, name, seconds=100, node=None, gpu=1, cpu=1, priority=0, **fields):
        self.now += 1
        pod = PodInfo(
            uid=name,
            name=name,
            namespace="ml",
            node=node,
            priority=priority,
            created=timestamp(self.now),
            requests={GPU: gpu, CPU: cpu},
            annotations={names.DURATION_ANNOTATION: f"{seconds}s"},
            **fields,
        )
        self.by_time.pod_changed(self.ledger.put_pod(pod), pod)
        return pod

    def delete(self, name):
        self.by_time.pod_changed(self.ledger.remove_pod(name), None)

    def demand(self, name):
        pod = self.ledger.pods[name]
        return rules.Demand(pod, [GPU], (), self.preferences.of(pod))

    def ask(self, name, *offered):
        self.woken.discard(name)
        verdict = rules.filter_nodes(self.demand(name), offered or self.ledger.slots, self.ledger.slots, ())
        return self.by_time.admit(self.ledger.pods[name], verdict)

    def ask_of_many(self, name):
        request = Candidates(self.ledger.pods[name], list(self.ledger.slots))
        return filter_long_list(self.by_time.admit, self.ledger, self.demand(name), request, ())

    def step(self, steps):
        self.by_time._begin_plan()
        for _ in range(steps):
            self.by_time._continue_plan(until=0)

    def settle(self):
        assert self.by_time._plan_until(1)


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


after_any_step = pytest.mark.parametrize("steps", range(20))


def test_a_new_pod_is_refused_and_preempts_nobody_until_a_plan_wakes_it(scene):
    scene.nodes(slow=1)
    pod = scene.pod("new")
    assert scene.ask("new").unresolvable == {"slow": UNPLANNED}
    assert scene.by_time.forbids_preemption(pod)
    scene.settle()
    assert scene.woken == {"new"}
    assert scene.ask("new").passed == ["slow"]


def test_a_pod_may_preempt_in_the_end_though_no_plan_is_ever_up_to_date(scene):
    scene.nodes(slow=1)
    pod = scene.pod("new")
    scene.ask("new")
    scene.now += BOOKING_SECONDS
    scene.ask("new")
    assert not scene.by_time.forbids_preemption(pod)


def test_a_deferred_pod_that_is_to_wait_for_a_faster_gpu_is_woken_to_be_told_so(scene):
    scene.nodes(slow=1, fast=1)
    scene.pod("holder", node="fast")
    scene.pod("patient", 1000)
    scene.ask("patient")
    scene.settle()
    assert scene.woken == {"patient"}
    assert scene.ask("patient").unresolvable == {"slow": FASTER}


def test_a_gpu_freed_since_the_plan_does_not_go_to_whoever_asks_first(scene):
    scene.nodes(slow=1)
    scene.pod("holder", node="slow")
    scene.pod("first")
    scene.pod("second")
    scene.settle()
    scene.delete("holder")
    assert scene.ask("second").passed == []
    scene.settle()
    assert scene.woken == {"first"}


def test_a_turn_yields_to_a_higher_priority_that_came_since_the_plan(scene):
    scene.nodes(slow=1)
    scene.pod("low")
    scene.settle()
    scene.pod("high", priority=1)
    assert scene.ask("low").passed == []
    scene.settle()
    assert scene.woken == {"high"}


@after_any_step
def test_a_gpu_that_is_given_out_during_a_plan_is_not_given_again(scene, steps):
    scene.nodes(slow=1)
    scene.pod("first")
    scene.settle()
    scene.pod("high", priority=1)
    scene.ask("first")
    scene.now += BOOKING_SECONDS  # it yields no longer
    scene.step(1 + steps)
    passed = scene.ask("first").passed
    scene.step(100 if scene.by_time._planning else 0)
    assert passed + scene.ask("high").passed == ["slow"]


@after_any_step
def test_a_pod_that_is_bound_during_a_plan_counts_once(scene, steps):
    scene.nodes(slow=2)
    scene.pod("first")
    scene.settle()
    assert scene.ask("first").passed == ["slow"]
    scene.pod("second")
    scene.step(steps)
    scene.pod("first", node="slow")
    scene.settle()
    assert scene.woken == {"second"}


@after_any_step
def test_no_change_during_a_plan_is_lost(scene, steps):
    scene.nodes(slow=1)
    for name in ("deleted", "grown", "second", "third"):
        scene.pod(name)
    scene.step(steps)
    scene.delete("deleted")
    scene.pod("grown", cpu=17)
    scene.nodes(slow2=1)
    scene.settle()
    assert scene.woken - {"deleted"} == {"second", "third"}


def test_a_plan_ends_though_a_pod_arrives_at_every_step(scene):
    scene.nodes(slow=1)
    scene.pod("first")
    for number in range(50):
        scene.step(1)
        scene.pod(f"later-{number}")
    assert scene.ask("first").passed == ["slow"]


@pytest.mark.parametrize("others", [0, 1], ids=["to spare GPUs", "by changing places"])
def test_a_turn_moves_to_an_offered_node_of_the_same_model(scene, others):
    scene.nodes(fast1=1, fast2=1, slow=1)
    for name in ("first", "second")[: 1 + others]:
        scene.pod(name)
    scene.settle()
    assert scene.ask("first", "fast2", "slow").passed == ["fast2"]
    assert not others or scene.ask("second").passed == ["fast1"]


def test_the_kept_forecast_follows_a_pod_that_runs_late(scene):
    scene.nodes(slow=1, fast=1)
    scene.pod("holder", 1000, node="fast")
    began = scene.now
    scene.pod("patient", 10_000)
    waits = []
    for elapsed in (10, 60, 110, 120, 160, 301):
        scene.now = began + elapsed
        scene.by_time._invalidate()
        scene.settle()
        waits.append(scene.by_time._queues[0].plan.bookings["patient"].wait)
    assert waits == [90, 40, 10, 20, 60, 0]


def test_of_a_long_list_a_pod_gets_only_a_node_that_passes_in_full(scene):
    scene.nodes(**{f"slow{number}": 1 for number in range(150)}, fast1=2, fast2=2)
    scene.pod("first")
    scene.pod("second", gpu=2)
    assert set(scene.ask_of_many("first").unresolvable.values()) == {UNPLANNED}
    scene.settle()
    assert scene.ask_of_many("second").passed == ["fast2"]
    scene.pod("hog", node="fast1", cpu=16)
    assert scene.ask_of_many("first") is None


def test_a_long_list_of_useless_nodes_gets_the_full_verdict(scene):
    scene.nodes(**{f"useless{number}": 1 for number in range(150)})
    scene.pod("pod")
    assert scene.ask_of_many("pod") is None


def test_a_pod_beyond_the_planned_ones_gets_a_node_that_none_of_them_can_use(scene, monkeypatch):
    monkeypatch.setattr(queue, "MOST_PLANNED", 1)
    scene.nodes(slow=1, fast=1)
    scene.pod("holder", node="fast")
    scene.pod("planned", node_selector={names.MODEL_LABEL: "fast"})
    scene.pod("beyond")
    assert scene.ask("beyond").unresolvable == {"slow": UNPLANNED}
    scene.settle()
    assert scene.woken == {"beyond"}
    scene.delete("holder")
    assert scene.ask("beyond").passed == ["slow"]


@after_any_step
def test_a_pod_may_leave_while_a_plan_reads_the_nodes_anew(scene, steps):
    scene.nodes(slow1=1, slow2=1)
    scene.pod("leaves")
    scene.pod("stays")
    scene.settle()
    scene.nodes(slow3=1)
    scene.step(1 + steps)
    scene.delete("leaves")
    scene.settle()
    assert len(scene.ask("stays").passed) == 1
