"""A watch decodes whole pages and events in one pass, and still loses only the object that is malformed."""

import asyncio

import msgspec
import pytest

from reberth.api.kinds import POD
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.cache.dra import DraWatches
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.wire import WirePod


class Pages:
    """Stands in for `Transport`: answers a list with these pages, and a watch with these events."""

    server = "https://example.invalid"

    def __init__(self, *pages, events=()):
        self.pages, self.events, self.streamed = pages, events, asyncio.Event()

    async def call(self, method, path, params):
        at = int(params.get("continue", 0))
        metadata = {"resourceVersion": "10", "continue": str(at + 1) if at + 1 < len(self.pages) else ""}
        return msgspec.json.encode({"metadata": metadata, "items": self.pages[at]})

    async def lines(self, path, params, silence):
        yield [msgspec.json.encode({"type": kind, "object": item}) for kind, item in self.events]
        self.streamed.set()
        await asyncio.Future()


def pod(uid, version="1", **spec):
    return {"metadata": {"uid": uid, "name": uid, "resourceVersion": version}, "spec": spec}


def watching(transport):
    found = {}
    return Watch(Api(transport), POD, WirePod, lambda p: found.update({p.metadata.uid: p}), found.pop), found


def test_a_malformed_pod_spoils_no_other_on_its_page():
    watch, found = watching(Pages([pod("a"), pod("b", priority="high"), pod("c")], [pod("d", ""), pod("e")]))
    asyncio.run(watch.load())
    assert (list(found), watch.skipped) == (["a", "c", "e"], 2)


def test_a_second_list_removes_only_what_it_lacks():
    transport = Pages([pod("a")], [pod("b"), pod("c")])
    watch, found = watching(transport)
    asyncio.run(watch.load())
    transport.pages = [pod("a"), pod("b", "2", priority="high")], [pod("d")]
    asyncio.run(watch.load())
    assert list(found) == ["a", "b", "d"]


def test_a_malformed_pod_is_still_removed_by_its_event():
    events = [
        ("ADDED", pod("b", "11", priority="high")),
        ("DELETED", pod("a", "12", priority="high")),
        ("BOOKMARK", {"metadata": {"resourceVersion": "13"}}),
        ("ADDED", pod("c", "14")),
    ]
    transport = Pages([pod("a")], events=events)
    watch, found = watching(transport)

    async def follow():
        task = asyncio.create_task(watch.run())
        await transport.streamed.wait()
        task.cancel()

    asyncio.run(follow())
    assert (list(found), watch.skipped, watch.error) == (["c"], 1, None)


@pytest.mark.parametrize(("dra", "order"), [(False, [PodInfo, NodeInfo]), (True, [NodeInfo, PodInfo])])
def test_nodes_are_listed_before_pods_only_if_devices_must_be_counted(dra, order, monkeypatch):
    async def list_devices(watches):
        cache.ledger.dra.in_use = dra
        watches.tried.set()

    monkeypatch.setattr(DraWatches, "run", list_devices)
    cache, told = ClusterCache(Api(Pages([pod("a")]))), []
    cache.subscribe(lambda _, new: told.append(type(new)))

    async def follow():
        task = asyncio.create_task(cache.run())
        await cache.until(lambda: len(told) == 2, None)
        task.cancel()

    asyncio.run(follow())
    assert told == order
