"""Whenever a restart is interrupted, the gang ends up running whole: it was never stopped, or it is back."""

import itertools

import pytest

from reberth.api import names
from reberth.api.kinds import EVENT
from reberth.cleanup.leftovers import find_leftovers
from reberth.kube.client.api import Api
from reberth.kube.clock import Clock
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.transport import FakeTransport
from tests.support.sampling import SAMPLING
from tests.unit.gangs.restart_scene import AFTER, KINDS, assert_whole, drain_n2, running_gang, starts

SOME = ["PyTorchJob", "LeaderWorkerSet"] if SAMPLING else list(KINDS)


def after_each_write(kind):
    """Yields a cluster, the gang's owner and its drain, stopped one write later each time."""
    for nth in itertools.count(1, 4 if SAMPLING else 1):
        with FakeCluster() as fake:
            owner = running_gang(fake, kind)
            drain = drain_n2(fake)

            def writes(fake=fake):
                return [r for r in fake.requests if r.is_write and r.carried_out and r.kind != EVENT]

            def is_over(fake=fake, drain=drain):
                return fake.status(drain).get("finishedAt")

            fake.run_until(lambda nth=nth, writes=writes, is_over=is_over: len(writes()) >= nth or is_over())
            if is_over():
                assert nth > 25
                return
            yield fake, owner, drain, writes()[-1]


def clean_up(fake):
    async def run():
        api = Api(FakeTransport(fake.server, fake.faults, []), clock=Clock(fake.loop.now, fake.loop.time))
        fake.webhook.answers = False
        for _ in range(2):
            for stage in await find_leftovers(api, names.DEFAULT_NAMESPACE):
                for leftover in stage:
                    await leftover.remove()

    task = fake.loop.create_task(run())
    fake.run_until(task.done, within=120)
    task.result()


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
