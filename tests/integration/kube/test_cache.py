"""The cache against a real API server, through a proxy that breaks its watches."""

import asyncio

import pytest

from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.cache.watch import Timing
from reberth.kube.client.api import connect
from reberth.model.resources import GPU

PATIENT = Timing(period=200, slack=200)
"""No watch is renewed by itself, so a fault meets the watch that it was meant for."""


def is_delete(event):
    return event["type"] == "DELETED"


def free(cache):
    return {name: slot.free[GPU] for name, slot in cache.ledger.slots.items()}


async def reaches(cache, **gpus):
    assert await cache.until(lambda: free(cache) == gpus, 90), free(cache)


@pytest.fixture
def follow(cluster, proxy):
    """Runs `scenario(cache)` once the cache follows node `a`, where the pod `old` takes 3 of 8 GPUs."""
    cluster.nodes(a=8)
    cluster.pod("old", on="a", gpu=3)

    async def run(scenario, timing):
        async with connect(proxy.kubeconfig) as api:
            cache = ClusterCache(api, timing=timing)
            assert not cache.synced
            assert not cache.fresh
            running = asyncio.create_task(cache.run())
            try:
                await reaches(cache, a=5)
                for path in "/pods", "/nodes":
                    await asyncio.to_thread(proxy.wait_for_watch, path)
                await scenario(cache)
            finally:
                running.cancel()
                await asyncio.wait([running])

    return lambda scenario, timing=PATIENT: asyncio.run(run(scenario, timing))


def test_after_a_410_it_lists_again_and_finds_what_it_missed(cluster, proxy, follow):
    async def scenario(cache):
        dropped = proxy.drop_events("/pods", where=is_delete)
        cluster.delete("Pod", "old", grace=0)
        await asyncio.to_thread(dropped.wait)
        assert free(cache) == {"a": 5}
        assert proxy.expire("/pods") == 1
        await reaches(cache, a=8)
        cluster.pod("new", on="a", gpu=1, wait=False)
        await reaches(cache, a=7)

    follow(scenario)


def test_room_that_a_lost_delete_kept_returns_at_the_next_list(cluster, proxy, follow):
    async def scenario(cache):
        proxy.drop_events("/pods", where=is_delete, times=None)
        cluster.delete("Pod", "old", grace=0)
        await reaches(cache, a=8)

    follow(scenario, Timing(period=200, slack=200, relist=0.5))


def test_a_silent_watch_is_renewed_and_the_view_is_stale_while_none_can_be(cluster, proxy, follow):
    async def scenario(cache):
        renewals = proxy.hold("WATCH", "/pods", times=None)
        proxy.silence("/pods")
        cluster.pod("new", on="a", gpu=1, wait=False)
        assert await cache.until(lambda: not cache.fresh, 90)
        assert free(cache) == {"a": 5}
        assert "did not answer the watch" in str(cache.error)
        renewals.release()
        await reaches(cache, a=4)
        assert await cache.until(lambda: cache.fresh and cache.error is None, 90)

    follow(scenario, Timing(period=1, slack=0.5))


def test_it_catches_up_after_the_api_server_restarts(cluster, proxy, follow):
    async def scenario(cache):
        outage = proxy.cut()
        cluster.delete("Pod", "old", grace=0)
        await asyncio.to_thread(cluster.sandbox.apiserver.restart)
        cluster.nodes(b=4)
        assert cache.error is not None
        outage.release()
        await reaches(cache, a=8, b=4)

    follow(scenario)


def test_late_events_undo_neither_a_live_read_nor_an_assumption(cluster, proxy, follow):
    async def scenario(cache):
        uid = cluster.pod("assumed", gpu=2, scheduler="nobody")["metadata"]["uid"]
        assert await cache.until(lambda: uid in cache.ledger.waiting, 90)
        late = proxy.delay_events(None, "/pods")
        for name in "old", "assumed":
            cluster.patch("Pod", name, {"metadata": {"labels": {"touched": "yes"}}})
        cluster.delete("Pod", "old", grace=0)
        last = cluster.pod("last", scheduler="nobody")["metadata"]["uid"]
        cache.assume(uid, "a")
        await cache.confirm(["a"])
        seen = [free(cache)]
        cache.subscribe(lambda old, new: seen.append(free(cache)))
        late.release()
        assert await cache.until(lambda: last in cache.ledger.pods, 90)
        assert {state["a"] for state in seen} == {6}
        cache.forget(uid)
        assert free(cache) == {"a": 8}

    follow(scenario)
