"""A gang's restart is interrupted after one of the controller's writes, and the gang ends up running whole.

The gang is a Job, so that the real controller runs it. The suite tries the writes that are peculiar to a
gang; `make gang-faults` tries every write.
"""

import asyncio
import itertools
import json
import os
import re

import pytest

from reberth.actions.suspend import Suspendable, resume
from reberth.api import names
from reberth.api.kinds import JOB
from reberth.kube.client.api import connect
from tests.integration.drain import scenes
from tests.support import build
from tests.support.cli import reberth
from tests.support.gangs import build as gangs

EVERY_WRITE = bool(os.environ.get("REBERTH_EVERY_WRITE"))
FLAGS = ("--lease-seconds=3",)


def moments(*chosen):
    """Yields the arguments of `proxy.after_write` for each round, given the round's number."""
    if not EVERY_WRITE:
        yield from enumerate(chosen)
    for nth in itertools.count(1) if EVERY_WRITE else ():
        # The guards of earlier rounds are lifted in the background.
        others = re.compile(rf"webhookconf|/nodes/(?![sot]{nth}\b)")
        yield nth, {"nth": nth, "where": lambda request, others=others: not others.search(request.path)}


def on_path(pattern, nth=1):
    return {"nth": nth, "where": lambda request: re.search(pattern, request.path)}


SUSPENDED, RESUMED = on_path("/jobs/"), on_path("/jobs/", 2)
HELD_IN_PLACE = on_path(r"/reberth-system/pods\?", 2)


class Round:
    """A gang on s and o, whose member on s has room only on t. A rival waits for a node from the hold on."""

    def __init__(self, cluster, number):
        self.cluster, self.name = cluster, f"train{number}"
        self.source, self.own, self.target = nodes = [f"{role}{number}" for role in "sot"]
        pool = {"pool": self.name}
        for node in nodes:
            cluster.node(node, gpu=8, labels=pool | {"role": node[0]})
        cluster.workload(gangs.job(self.name, gang=self.name, gpu=8, node_selector=pool), on=nodes[:2])
        self._rival(pool | {"role": "o"})
        self._late_rival = pool | {"role": "t"}

    def _rival(self, selector):
        name = f"rival-{self.name}-{selector['role']}"
        body = build.pod(name, namespace=self.cluster.namespace, gpu=8, node_selector=selector)
        self.cluster.create(body)

    def wait_for(self, condition):
        def step():
            if self._late_rival and any(
                hold["spec"]["nodeName"] == self.target for hold in self.cluster.holds()
            ):
                self._rival(self._late_rival)
                self._late_rival = None
            return condition()

        self.cluster.wait_for(step, self.name, timeout=90)

    def is_over(self, drain):
        found = self.cluster.find("NodeDrain", drain)
        return not found or (
            found.get("status", {}).get("finishedAt") and not found["metadata"].get("finalizers")
        )

    def assert_whole(self, hits):
        """Returns True if the gang has moved."""
        cluster = self.cluster
        cluster.wait_ready(self.name, 2)
        job, where = cluster.get("Job", self.name), cluster.where(self.name)
        changes = (change for change in cluster.observer.history() if change.kind == "Pod")
        pods = {change.uid for change in changes if change.name.startswith(f"{self.name}-")}
        assert (where, len(pods)) in [([self.own, self.source], 2), ([self.own, self.target], 4)], hits
        assert (job["spec"]["suspend"], job["status"].get("failed", 0)) == (False, 0), hits
        assert names.SUSPENDED_BY_LABEL not in job["metadata"].get("labels", {}), hits
        return self.target in where


@pytest.mark.timeout(1800)
def test_a_gang_restarts_once_with_the_controller_killed(cluster):
    proxy, controller = scenes.behind_proxy(cluster, *FLAGS), cluster.sandbox.controller
    for number, moment in moments(SUSPENDED, HELD_IN_PLACE):
        now, kill = Round(cluster, number), proxy.after_write(controller.kill, **moment)
        drain = cluster.drain(now.source, gangs="Restart")
        now.wait_for(lambda now=now, drain=drain: now.is_over(drain) or not controller.running)
        kill.release()
        if kill.hits:
            cluster.wait_for(lambda: not controller.running)
            controller.start(*FLAGS, via=proxy.url)
            now.wait_for(lambda now=now, drain=drain: now.is_over(drain))

        assert scenes.status_of(cluster, drain)["phase"] == "Succeeded", kill.hits
        assert now.assert_whole(kill.hits)
        if not kill.hits:
            assert number > 25
            break
    cluster.observer.assert_no_harm()


@pytest.mark.timeout(1800)
def test_a_gang_runs_whole_with_the_drain_cancelled(cluster):
    proxy = scenes.behind_proxy(cluster)
    for number, moment in moments(SUSPENDED, RESUMED):
        now, drain = Round(cluster, number), f"drain{number}"
        cancel = proxy.after_write(lambda drain=drain: cluster.delete("NodeDrain", drain), **moment)
        cluster.create(build.node_drain(now.source, name=drain, gangs="Restart"))
        now.wait_for(lambda now=now, drain=drain: now.is_over(drain))
        cancel.release()

        assert now.assert_whole(cancel.hits) or EVERY_WRITE
        if not cancel.hits:
            assert number > 25
            break
    cluster.observer.assert_no_harm()


@pytest.mark.timeout(1800)
def test_a_gang_runs_whole_after_an_uninstall_with_the_controller_dead(cluster):
    proxy, controller = scenes.behind_proxy(cluster, *FLAGS), cluster.sandbox.controller
    webhook = cluster.get("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)
    for number, moment in moments(SUSPENDED):
        now, kill = Round(cluster, number), proxy.after_write(controller.kill, **moment)
        drain = cluster.drain(now.source, gangs="Restart")
        now.wait_for(lambda now=now, drain=drain: now.is_over(drain) or not controller.running)
        kill.release()
        if not kill.hits:
            assert number > 25
            break
        cluster.wait_for(lambda: not controller.running)

        result = reberth("cleanup", f"--kubeconfig={cluster.sandbox.kubeconfig}")

        assert result.exit_code == 0, result.output
        assert now.assert_whole(kill.hits) or EVERY_WRITE
        assert cluster.observer.leftovers() == [], kill.hits
        if EVERY_WRITE:
            cluster.create({**webhook, "metadata": {"name": names.WEBHOOK_CONFIGURATION}})
            controller.start(*FLAGS, via=proxy.url)
    cluster.observer.assert_no_harm()


def test_a_suspension_that_a_user_has_set_since_is_not_undone(cluster):
    mark = {"labels": {names.SUSPENDED_BY_LABEL: "a-drain"}}

    def patch(name, manager, **body):
        flags = "--type=merge", f"--field-manager={manager}"
        cluster.kubectl("patch", "job", name, *flags, "-p", json.dumps(body))

    async def resume_both():
        async with connect(cluster.kubeconfig, None) as api:
            return [await resume(api, Suspendable.of(JOB, "spec.suspend", job)) for job in jobs]

    jobs = [cluster.create(build.job(name, fields={"parallelism": 0})) for name in ("ours", "theirs")]
    for name in "ours", "theirs":
        patch(name, names.FIELD_MANAGER, metadata=mark, spec={"suspend": True})
    for value in False, True:
        patch("theirs", "alice", spec={"suspend": value})

    assert asyncio.run(resume_both()) == [True, False]
    assert not cluster.list("Job", labels=names.SUSPENDED_BY_LABEL)
