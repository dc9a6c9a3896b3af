"""Whenever a restart is interrupted, the gang ends up running whole: it was never stopped, or it is back."""

import itertools
import json

import pytest

from reberth.actions.suspend import Suspendable
from reberth.api import names
from reberth.api.gang_kinds import read_gang_kinds
from reberth.model.objects import dig
from tests.support import build
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.scenes import clean_up
from tests.support.gangs import build as gangs
from tests.support.gangs import custom
from tests.support.sampling import SAMPLING
from tests.unit.gangs.restart_scene import (
    AFTER,
    KINDS,
    assert_whole,
    drain_n2,
    is_suspended,
    running_gang,
    starts,
)

SOME = ["PyTorchJob", "LeaderWorkerSet"] if SAMPLING else list(KINDS)


def after_each_write(kind):
    """Yields a cluster, the gang's owner and its drain, stopped one write later each time."""
    for nth in itertools.count(1, 4 if SAMPLING else 1):
        with FakeCluster() as fake:
            owner = running_gang(fake, kind)
            drain = drain_n2(fake)
            if (write := fake.run_to_write(nth, drain)) is None:
                assert nth > 25
                return
            yield fake, owner, drain, write


@pytest.mark.parametrize("kind", SOME)
def test_a_gang_restarts_once_with_the_controller_killed_after_any_write(kind):
    for fake, owner, drain, write in after_each_write(kind):
        fake.controller.kill()
        fake.run(3)
        fake.controller.start()

        status = fake.finish(drain)

        assert (status["phase"], fake.nodes_of("train"), starts(fake)) == ("Succeeded", AFTER, {2}), write
        assert_whole(fake, owner, write)


@pytest.mark.parametrize(("kind", "crash"), [*((kind, False) for kind in SOME), ("labelled", True)])
def test_a_gang_runs_whole_with_the_drain_cancelled_at_any_step(kind, crash):
    for fake, owner, drain, write in after_each_write(kind):
        fake.delete(drain)
        if crash:
            fake.controller.restart()

        fake.run_until(lambda fake=fake, drain=drain: fake.live(drain) is None)

        assert_whole(fake, owner, write)
        assert not fake.marks() or fake.status(drain)["phase"] == "Succeeded", write


@pytest.mark.parametrize("kind", SOME)
def test_a_gang_runs_whole_after_an_uninstall_with_the_controller_dead_at_any_step(kind):
    for fake, owner, drain, write in after_each_write(kind):
        fake.controller.kill()

        clean_up(fake)

        assert_whole(fake, owner, write)
        assert (fake.live(drain), fake.marks()) == (None, set()), write


def test_an_uninstall_starts_two_gangs_that_share_their_nodes(fake):
    fake.add(*(build.node(f"n{n}") for n in range(1, 4)))
    for name, seconds in ("a", 2), ("b", 8):
        fake.place(gangs.pytorch_job(name, gpu=4, stop_delay=seconds), ["n1", "n2"])
    fake.run(1)
    fake.add(build.node_drain("n2", gangs="Restart", cordon="WhenPlanned"))
    fake.run_until(lambda: not (fake.pods("a") or fake.pods("b")))
    fake.controller.kill()
    fake.add(build.pod("rival", gpu=4, node_selector={"kubernetes.io/hostname": "n1"}))

    clean_up(fake)

    assert (fake.nodes_of("a"), fake.nodes_of("b"), fake.marks()) == (["n1", "n3"], ["n1", "n3"], set())


@pytest.mark.parametrize("known_from", ["the controller's flags", "a finished drain"])
def test_an_uninstall_resumes_a_described_kind_that_no_running_drain_names(fake, known_from):
    owner = fake.add(gangs.simulation("train"))
    (described,) = read_gang_kinds(json.dumps([custom.DESCRIPTION]))
    target = Suspendable.of(described.api_kind, described.suspend_field, owner)
    fake.patch(owner, target.patch("a-drain"))
    if known_from == "a finished drain":
        entry = {**custom.DESCRIPTION, "name": target.name, "uid": target.uid}
        gang = {"namespace": "default", "name": "Simulation/train", "pods": 2, "gpus": 0, "owners": [entry]}
        drain = fake.server.create(build.node_drain("n1"))
        fake.patch(drain, {"status": {"phase": "Failed", "gangs": [gang]}})

    clean_up(fake, [described] if known_from == "the controller's flags" else [])

    assert dig(fake.live(owner), *target.field.split(".")) is False


def test_a_leftover_suspension_is_undone_though_another_kind_cannot_be_listed(fake):
    owner = fake.add(gangs.job_set("train"))
    fake.patch(
        owner, {"metadata": {"labels": {names.SUSPENDED_BY_LABEL: "a-drain"}}, "spec": {"suspend": True}}
    )
    broken = fake.faults.fail(lambda request: request.kind.kind == "Job", 500)

    fake.controller.start()

    fake.run(50)
    assert broken.hits
    assert not is_suspended(fake, owner)
