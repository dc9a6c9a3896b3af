"""The queue of timed pods over a ledger, with the clock in the test's hands."""

from types import SimpleNamespace

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU
from reberth.model.selectors import Selector
from reberth.placement.scoring.completion import CompletionObjective
from reberth.placement.scoring.completion.steps import finish
from reberth.placement.speeds import Profile
from reberth_extender.completion_time.forecast import Occupant, Occupants
from reberth_extender.completion_time.queue import GpuQueue, QueuedPod
from reberth_extender.events import PodEvents
from reberth_extender.gpu_models import GpuPreference, GpuPreferences, Profiles

PROFILE = Profile("p", Selector(), (("slow", 1), ("fast", 10)))


class Scene:
    """Each node is named for its model, and has 16 CPUs."""

    def __init__(self, **gpus):
        self.ledger, self.occupants = Ledger(), []
        for name, count in gpus.items():
            labels = {names.MODEL_LABEL: name}
            self.ledger.put_node(NodeInfo(name=name, allocatable={GPU: count, CPU: 16}, labels=labels))
        self.queue = GpuQueue(self.ledger, GPU, CompletionObjective.ARRIVAL_ORDER)

    def run(self, name, node, left=None, gpu=1, cpu=1):
        pod = PodInfo(uid=name, name=name, requests={GPU: gpu, CPU: cpu}, node=node)
        self.ledger.put_pod(pod)
        if left:
            self.occupants.append(Occupant(pod, node, left, counted=True, recheck=0))

    def wait(self, name, seconds, gpu=1, cpu=1):
        pod = PodInfo(uid=name, name=name, requests={GPU: gpu, CPU: cpu})
        self.ledger.put_pod(pod)
        preference = GpuPreference(names.MODEL_LABEL, PROFILE, (), seconds, by_speed=True)
        self.queue.enqueue(QueuedPod(pod, preference, seconds, arrived=0))
        return self.queue.members[name]

    def starts(self, now=0, avoided=()):
        occupants = Occupants(lambda node: [each for each in self.occupants if each.node == node])
        finish(self.queue.replan([""], occupants, avoided, now))
        return {uid: node for uid in self.queue.members if (node := self.queue.plan.node_now(uid))}


def test_gpus_are_kept_only_for_a_pod_that_will_also_have_its_cpus():
    for hog_ends, starts in ((100, {}), (None, {"small": "slow"})):
        scene = Scene(slow=8)
        scene.run("hog", "slow", hog_ends, cpu=10)
        scene.run("other", "slow", 100)
        scene.wait("greedy", 500, cpu=12)
        scene.wait("small", 500)
        assert scene.starts() == starts


def test_a_refused_pod_that_is_passed_over_beside_a_stuck_one_is_woken_and_keeps_its_deadline():
    scene = Scene(slow=1, fast=1)
    scene.run("holder", "fast", 100)
    patient = scene.wait("patient", 1000)
    scene.queue.mark_asked("patient", ["slow"], now=0)
    assert scene.starts() == {}
    stuck = scene.wait("stuck", 10)
    assert scene.starts() == {"stuck": "slow"}
    stuck.woken_at = 50

    assert [pod for pods in scene.queue.skip_absent(woken_before=50) for pod in pods] == [patient.pod]
    scene.wait("new", 10)
    assert scene.starts(now=65) == {"new": "slow"}
    scene.queue.mark_asked("patient", ["slow"], now=66)
    del scene.queue.members["new"]
    assert [scene.starts(now) for now in (999, 1000)] == [{}, {"patient": "slow"}]


def test_no_gpus_are_kept_for_a_pod_that_was_deleted_while_its_request_was_on_the_way():
    scene = Scene(slow=2)
    scene.run("holder", "slow", 100)
    scene.wait("gone", 500, gpu=2)
    scene.queue.mark_asked("gone", [], now=0)
    scene.ledger.remove_pod("gone")
    scene.wait("small", 500)
    assert scene.starts() == {}
    list(scene.queue.skip_absent(woken_before=0))
    assert scene.starts() == {"small": "slow"}


def test_a_quarantined_node_is_used_once_no_other_has_room():
    scene = Scene(slow=1, fast=1)
    scene.wait("pod", 10)
    assert scene.starts(avoided=["fast"]) == {"pod": "slow"}
    scene.run("other", "slow")
    assert scene.starts(avoided=["fast"]) == {"pod": "fast"}


def test_the_models_of_another_kind_of_gpu_do_not_count_as_known_to_a_profile():
    ledger, profiles = Ledger([GPU, "amd.com/gpu"]), Profiles(SimpleNamespace(clock=None), lambda: None)
    spec = {"podSelector": {}, "speeds": {"fast": 10}}
    profiles._put({"metadata": {"uid": "p", "name": "p", "namespace": "ml"}, "spec": spec})
    preferences = GpuPreferences(ledger, profiles, PodEvents(None), timed=True)
    preferences.node_changed(
        None, NodeInfo(name="n", allocatable={GPU: 1}, labels={names.MODEL_LABEL: "fast"})
    )
    preferences.node_changed(None, NodeInfo(name="a", allocatable={"amd.com/gpu": 1}))
    pod = {"uid": "u", "name": "u", "namespace": "ml", "annotations": {names.DURATION_ANNOTATION: "1m"}}
    durations = [preferences.of(PodInfo(requests={kind: 1}, **pod)).duration for kind in ledger.gpu_resources]
    assert durations == [60, None]
