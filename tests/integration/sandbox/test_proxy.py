"""Each fault of the proxy, as a client of the real API server meets it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from reberth.sandbox.client import Client, Watcher
from reberth.sandbox.errors import RequestFailed
from tests.support import build


@pytest.fixture
def client(cluster, proxy):
    keys = cluster.sandbox.credentials
    client = Client(proxy.url, keys.admin_token, keys.authority)
    client.discover()
    yield client
    client.close()


@pytest.fixture
def follow(client, proxy):
    watchers = []

    def start():
        added = []

        def note(change, node):
            if change == "ADDED":
                added.append(node["metadata"]["name"])

        watchers.append(Watcher(client, "Node", note))
        return watchers[-1], added

    yield start
    for watcher in watchers:
        watcher.stop()


def status_of(call, *arguments):
    with pytest.raises(RequestFailed) as caught:
        call(*arguments)
    return caught.value.status


def test_a_failed_write_never_arrives_and_one_with_a_lost_reply_does(cluster, proxy, client):
    for status in 409, 429, 500:
        proxy.fail(status, "POST", "/nodes")
        assert status_of(client.create, build.node("a")) == status
    assert client.list("Node") == []

    proxy.lose_reply(where=lambda request: request.json["metadata"]["name"] == "b")
    client.create(build.node("a"))
    assert status_of(client.create, build.node("b")) == 0
    assert cluster.find("Node", "b")
    assert [write.json["metadata"]["name"] for write in proxy.writes] == ["a", "b"]


def test_a_held_request_arrives_at_its_release(cluster, proxy, client):
    held = proxy.hold("POST", "/nodes")
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(client.create, build.node("a"))
        held.wait()
        client.create(build.node("b"))
        assert cluster.find("Node", "a") is None
        held.release()
        assert sending.result()["metadata"]["name"] == "a"


def test_the_hook_runs_between_the_nth_write_and_its_reply(cluster, proxy, client):
    seen = []
    proxy.after_write(lambda: seen.append(len(cluster.list("Node"))), nth=2)
    client.create(build.node("a"))
    client.request("POST", "/api/v1/nodes?dryRun=All", build.node("b"))
    assert status_of(client.create, build.node("a")) == 409
    assert seen == []
    client.create(build.node("b"))
    assert seen == [2]
    client.create(build.node("c"))
    assert seen == [2]


def test_a_dropped_event_returns_with_the_list_that_a_410_forces(cluster, proxy, follow):
    watcher, added = follow()
    proxy.drop_events("/nodes", where=lambda event: event["object"]["metadata"]["name"] == "a")
    cluster.nodes(a=1, b=1)
    assert cluster.wait_for(lambda: added) == ["b"]

    assert proxy.expire("/nodes") == 1
    cluster.wait_for(lambda: watcher.lists == 2)
    assert added == ["b", "a"]


def test_delayed_events_keep_their_order(cluster, proxy, follow):
    _, added = follow()
    late = proxy.delay_events(times=1)
    cluster.nodes(a=1, b=1)
    late.wait()
    assert added == []
    late.release()
    proxy.delay_events(0.05)
    cluster.node("c")
    cluster.wait_for(lambda: added == ["a", "b", "c"])


def test_a_silenced_watch_stays_open_until_all_is_cut(cluster, proxy, client, follow):
    _, deaf = follow()
    proxy.wait_for_watch("/nodes")
    assert proxy.silence("/nodes") == 1
    _, hearing = follow()
    cluster.node("a")
    cluster.wait_for(lambda: hearing)
    assert deaf == []

    cut = proxy.cut()
    assert status_of(client.list, "Node") == 0
    cut.release()
    assert cluster.wait_for(lambda: deaf) == ["a"]


def test_a_scheduler_works_through_the_proxy(cluster, proxy):
    cluster.sandbox.default_scheduler.restart(via=proxy.url)
    refusal = proxy.fail(500, "POST", "/binding")
    cluster.node("a")
    assert cluster.pod("p", wait=True)["spec"]["nodeName"] == "a"
    assert len(refusal.hits) == 1
