import asyncio
import threading

import pytest

from reberth.kube.client.api import connect
from reberth.kube.client.errors import WriteRefused
from reberth.kube.lease import Leader
from tests.support.background import Background

SHORT = 4
FOREVER = 3600
"""A Lease of this duration outlasts every wait here: whoever gets it did not wait for it to expire."""


class Replica:
    def __init__(self, identity, kubeconfig, namespace, duration, work):
        self.leader, self.terms, self.working = None, 0, False

        async def counted():
            self.terms, self.working = self.terms + 1, True
            try:
                await work(self)
            finally:
                self.working = False

        async def program():
            async with connect(kubeconfig) as api:
                self.leader = Leader(api, namespace, "election", identity, duration=duration)
                await self.leader.run(counted)

        self.process = Background(program())


async def idle(replica):
    await asyncio.Event().wait()


@pytest.fixture
def start(cluster):
    replicas = []

    def start(identity, duration=SHORT, *, via=cluster, work=idle):
        replicas.append(Replica(identity, via.kubeconfig, cluster.namespace, duration, work))
        return replicas[-1]

    yield start
    for replica in replicas:
        replica.process.stop()


def lease(cluster):
    return cluster.get("Lease", "election")["spec"]


def leave_lease(cluster, **spec):
    cluster.create(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": "election"},
            "spec": spec,
        }
    )


def wait_for_looks(cluster, count=3):
    """Until the replica behind the proxy has read the Lease that many more times."""
    enough = len(cluster.proxy.requests) + count
    cluster.wait_for(lambda: len(cluster.proxy.requests) >= enough)


def test_stopped_leader_finishes_its_work_and_then_hands_over_at_once(cluster, proxy, start):
    stopping, finish = threading.Event(), threading.Event()

    async def slow_to_stop(replica):
        try:
            await idle(replica)
        finally:
            stopping.set()
            await asyncio.to_thread(finish.wait, 60)

    first = start("a", FOREVER, work=slow_to_stop)
    cluster.wait_for(lambda: first.working)
    second = start("b", via=proxy)
    stopper = threading.Thread(target=first.process.stop)
    stopper.start()
    cluster.wait_for(stopping.is_set)
    wait_for_looks(cluster)
    assert (first.leader.leading, second.terms, lease(cluster)["holderIdentity"]) == (True, 0, "a")
    finish.set()
    stopper.join()
    cluster.wait_for(lambda: second.working)
    assert not first.leader.leading
    assert (lease(cluster)["holderIdentity"], lease(cluster)["leaseTransitions"]) == ("b", 1)


def test_of_replicas_that_start_together_one_leads(cluster, proxy, start):
    creates = proxy.hold("POST", "/leases", times=3)
    replicas = [start(identity, FOREVER, via=proxy) for identity in "abc"]
    creates.wait(3)
    creates.release()
    cluster.wait_for(lambda: all(hit.status for hit in creates.hits) and any(r.working for r in replicas))
    assert sorted(replica.leader.leading for replica in replicas) == [False, False, True]


def test_leader_whose_renewals_hang_stops_before_another_starts_and_campaigns_again(cluster, proxy, start):
    first = start("a", via=proxy)
    cluster.wait_for(lambda: first.working)
    hang = proxy.hold("PUT", "/leases", times=None)
    overlaps = []

    async def check(replica):
        overlaps.append(first.leader.leading)
        await idle(replica)

    second = start("b", work=check)
    cluster.wait_for(lambda: second.working and not first.working)
    assert not any(overlaps)
    hang.release()
    second.process.stop()
    cluster.wait_for(lambda: first.working)


def test_frozen_leader_knows_that_it_lost_and_survives_its_refused_writes(cluster, start):
    async def write_until_refused(replica):
        while replica.leader.leading:  # noqa: ASYNC110
            await asyncio.sleep(0)
        raise WriteRefused("not the leader")

    first = start("a", work=write_until_refused)
    cluster.wait_for(lambda: first.working)
    with first.process.frozen():
        cluster.wait_for(lambda: not first.leader.leading)
        terms = first.terms
    cluster.wait_for(lambda: first.terms > terms)


def test_leader_stops_when_the_lease_names_another(cluster, start):
    first = start("a", 15)
    cluster.wait_for(lambda: first.working)
    cluster.patch("Lease", "election", {"spec": {"holderIdentity": "b", "leaseDurationSeconds": FOREVER}})
    cluster.wait_for(lambda: not first.working)
    first.process.stop()
    assert lease(cluster)["holderIdentity"] == "b"


def test_expiry_ignores_the_holders_clock_and_the_deletion_of_its_lease(cluster, proxy, start):
    leave_lease(cluster, holderIdentity="a", leaseDurationSeconds=1, renewTime="2999-01-01T00:00:00.000000Z")
    first = start("b")
    cluster.wait_for(lambda: first.working)
    first.process.stop()

    behind = {
        "holderIdentity": "a",
        "leaseDurationSeconds": FOREVER,
        "renewTime": "2001-01-01T00:00:00.000000Z",
    }
    cluster.patch("Lease", "election", {"spec": behind})
    second = start("c", via=proxy)
    cluster.wait_for(lambda: any(request.status == 200 for request in proxy.requests))
    wait_for_looks(cluster)
    cluster.delete("Lease", "election")
    wait_for_looks(cluster)
    assert (second.terms, proxy.writes) == (0, [])


def test_restarted_leader_resumes_at_once_despite_failures_and_a_lost_reply(cluster, proxy, start):
    leave_lease(cluster, holderIdentity="a", leaseDurationSeconds=FOREVER, leaseTransitions=7)
    faults = [proxy.fail(500, "GET"), proxy.fail(429, "PUT"), proxy.fail(409, "PUT"), proxy.lose_reply()]
    replica = start("a", via=proxy)
    cluster.wait_for(lambda: replica.working and all(fault.hits for fault in faults))
    assert lease(cluster)["leaseTransitions"] == 7


def test_failed_work_releases_the_lease_and_is_raised(cluster, start):
    async def fail(replica):
        raise LookupError("broken")

    replica = start("a", FOREVER, work=fail)
    cluster.wait_for(replica.process.task.done)
    with pytest.raises(LookupError, match="broken"):
        replica.process.stop()
    assert not replica.leader.leading
    assert "holderIdentity" not in lease(cluster)
