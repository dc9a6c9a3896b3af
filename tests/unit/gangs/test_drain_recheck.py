"""Just before a gang is stopped, its whole restart is checked again."""

import pytest
from msgspec.structs import replace

from reberth.api import names
from tests.support import build
from tests.unit.gangs.drain_scene import HOST, GangScene, placed


class Held(GangScene):
    """The gang `t` fills a1 and a2, keeps to one rack, and has its room held for a drain of a1."""

    def __init__(self, *spare):
        super().__init__("a1", "a2", *spare)
        self.job = self.gang("t", ["a1", "a2"], spec=placed("t", together=["rack"], apart=[HOST]))
        planned = self.drain("a1").moves
        self.moves, self.holds = [move.to_status() for move in planned], self.hold(planned)
        self.nodes("a1", unschedulable=True)

    def change(self, name, **fields):
        self.ledger.put_pod(replace(self.ledger.pods[f"Pod-{name}"], **fields))

    def changes(self):
        return self.rechecked(["a1"], self.moves, self.holds, restarted_gangs={"ml/PyTorchJob/t"})


@pytest.mark.parametrize("spare", [["a3"], ["b1", "b2"]])
def test_an_unchanged_restart_passes_in_its_own_rack_or_another(spare):
    assert Held(*spare).changes() == ""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: s.pod("t-2", s.job, on="a2", gpu=0), "has a new pod, t-2"),
        (lambda s: s.change("t-1", terminating=True), "has lost its pod t-1"),
        (lambda s: s.change("t-1", annotations={names.DO_NOT_MOVE_ANNOTATION: "true"}), "t-1 is annotated"),
        (
            lambda s: s.nodes("a2", unschedulable=True),
            "could no longer come back to its node: a2 is cordoned",
        ),
        (lambda s: s.nodes("a3", taints=[{"key": "x", "effect": "NoSchedule"}]), "can no longer go to a3"),
        (lambda s: s.nodes("a3", labels={"rack": "b"}), "would no longer share its gang's rack"),
        (lambda s: s.pod("rival", on="a3", spec=placed("t", apart=[HOST])), "can no longer go to a3"),
        (lambda s: s.add(build.budget("t", min_available=1)), "takes 2 Ready at once"),
        (lambda s: s.ledger.remove_pod(s.holds.pop("Pod-t-0").uid), "has lost its hold on a3"),
        (lambda s: s.job["metadata"].update(labels={"kueue.x-k8s.io/queue-name": "q"}), "stopped by Evict"),
    ],
)
def test_a_change_to_any_member_is_reported(change, words):
    change(scene := Held("a3"))
    assert words in scene.changes()


def test_a_budget_gets_no_credit_from_a_status_that_lags():
    scene = Held("a3")
    scene.deployment("peer", on=["a2"], unready=[0], labels={"app": "t"})
    scene.add(build.budget("t", min_available=1), observedGeneration=1, currentHealthy=3)
    assert "takes 2 Ready at once" in scene.changes()
