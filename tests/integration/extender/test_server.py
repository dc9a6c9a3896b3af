"""The running extender, called directly, over a real API server."""

from concurrent.futures import ThreadPoolExecutor

from reberth.api import names
from tests.integration.extender.calls import (
    UNSERVED,
    ask,
    bind,
    passing,
    post,
    scores,
    wait_until_seen,
    was_woken,
)


def waiting(cluster, name, gpu=1, **keywords):
    return cluster.pod(name, gpu=gpu, scheduler=UNSERVED, **keywords)


def test_of_many_schedulers_one_gets_the_last_gpu_and_the_rest_are_woken_when_it_is_free(cluster, extender):
    cluster.nodes(a=1)
    pods = {f"p{index}": waiting(cluster, f"p{index}") for index in range(8)}
    with ThreadPoolExecutor(8) as pool:
        errors = dict(zip(pods, pool.map(lambda pod: bind(extender, pod, "a"), pods.values()), strict=True))
    [winner] = [name for name, error in errors.items() if not error]
    losers = pods.keys() - {winner}
    for name in losers:
        assert errors[name].endswith(f"{name} to a: it needs 1 GPU; the node has 0 free")
        assert not was_woken(cluster, name)
    assert cluster.where() == ["a"]
    cluster.delete("Pod", winner, grace=0)
    cluster.wait_for(lambda: all(was_woken(cluster, name) for name in losers))


def test_bind_reports_success_only_for_a_pod_that_is_on_that_node(cluster, extender):
    cluster.nodes(a=1, b=1)
    cluster.node("cordoned", unschedulable=True)
    pod, gated = waiting(cluster, "p"), waiting(cluster, "g", spec={"schedulingGates": [{"name": "x"}]})
    assert "no such node" in bind(extender, pod, "nowhere")
    assert "cordoned" in bind(extender, pod, "cordoned").partition(": ")[2]
    assert "no such pod" in bind(extender, {"metadata": pod["metadata"] | {"uid": "another"}}, "a")
    assert "schedulingGates" in bind(extender, gated, "a")
    assert [bind(extender, pod, "a"), bind(extender, pod, "a")] == ["", ""]
    assert "bound to a" in bind(extender, pod, "b")
    assert cluster.where() == ["a"]


def test_bind_finds_out_what_became_of_a_binding_and_keeps_its_room_meanwhile(cluster, proxy):
    extender = cluster.sandbox.extender
    cluster.nodes(a=1, b=1, c=1, d=1)
    lost, failed, denied, slow, rival = (waiting(cluster, name) for name in ("l", "f", "d", "s", "r"))
    extender.restart(via=proxy.url)
    proxy.delay_events(None, "/pods")

    rule = proxy.lose_reply("POST", "/binding")
    assert (bind(extender, lost, "a"), len(rule.hits), cluster.where("l")) == ("", 1, ["a"])

    proxy.fail(500, "POST", "/binding", times=2)
    assert (bind(extender, failed, "b"), cluster.where("f")) == ("", ["b"])

    proxy.fail(403, "POST", "/binding")
    assert "403" in bind(extender, denied, "c")
    assert scores(extender, rival, "c") == {"c": 10}

    held = proxy.hold("POST", "/binding", times=None)
    assert "no answer within" in bind(extender, slow, "d")
    assert "0 free" in bind(extender, rival, "d")
    held.release()
    cluster.wait_ready("s")
    cluster.observer.assert_no_harm()


def test_whole_nodes_get_the_same_verdicts_as_names(cluster, extender):
    nodes = cluster.nodes(small=1, tight=2, wide=8)
    wait_until_seen(cluster, "small", "tight", "wide")
    nodes.append({"metadata": {"name": "new"}, "status": nodes[2]["status"]})
    request = {"Pod": waiting(cluster, "p", gpu=2), "Nodes": {"items": nodes}, "NodeNames": None}
    reply = ask(extender, "filter", **request)
    assert (reply["Nodes"]["items"], list(reply["FailedAndUnresolvableNodes"])) == (nodes[1:], ["small"])
    assert [entry["Score"] for entry in ask(extender, "prioritize", **request)] == [0, 10, 9, 9]
    assert scores(extender, request["Pod"], "small", "tight", "wide") == {"small": 0, "tight": 10, "wide": 9}


def test_preempt_keeps_nodes_where_the_victims_suffice_and_none_for_a_pod_with_a_fence(cluster, extender):
    fence = {"key": names.FENCE, "value": "v1", "effect": "NoSchedule"}
    cluster.node("fenced", taints=[fence])
    cluster.nodes(a=3, b=3)
    big, small = cluster.pod("big", on="a", gpu=2), cluster.pod("small", on="b", gpu=1)
    cluster.pod("stays", on="b", gpu=1)
    pod = waiting(cluster, "p", gpu=3)
    victims = {
        node: {"Pods": [{"UID": victim["metadata"]["uid"]}], "NumPDBViolations": 0}
        for node, victim in (("a", big), ("b", small))
    }

    def kept(pod):
        return ask(extender, "preempt", Pod=pod, NodeNameToMetaVictims=victims)["NodeNameToMetaVictims"]

    cluster.wait_for(lambda: kept(pod) == {"a": victims["a"]})
    wait_until_seen(cluster, "fenced")
    assert kept(waiting(cluster, "replacement", gpu=3, tolerations=[fence])) == {}


def test_it_is_not_ready_until_synced_and_serves_on_after_bad_requests(cluster, proxy):
    extender = cluster.sandbox.extender
    cluster.nodes(a=8)
    pod = waiting(cluster, "p")
    listing = proxy.hold("GET", "/pods", times=None)
    extender.restart("--max-request-mib=1", via=proxy.url, wait=False)
    listing.wait()

    def alive():
        try:
            return extender.get("/healthz")[0] == 200
        except ConnectionError:
            return False

    cluster.wait_for(alive)
    assert extender.get("/readyz")[0] == 503
    assert "has not listed" in ask(extender, "filter", Pod=pod, NodeNames=["a"])["Error"]
    assert "has not listed" in bind(extender, pod, "a")
    listing.release()
    extender.wait_until_ready()

    for verb in "filter", "prioritize", "bind", "preempt":
        for body, status, cause in (b"{", 400, "not a JSON object"), (b" " * 2**21, 413, "limit is 1 MiB"):
            answer = post(extender, verb, body)
            assert answer[0] == status
            assert cause in answer[1]["Error"]
            assert passing(extender, pod, "a") == ["a"]
    assert 'reberth_extender_verb_duration_seconds_count{verb="filter"}' in extender.get("/metrics")[1]


def test_room_that_the_watch_brings_while_a_live_read_fails_is_used(cluster, proxy):
    cluster.nodes(a=1)
    cluster.pod("old", on="a", gpu=1)
    extender = cluster.sandbox.extender
    extender.restart(via=proxy.url)
    late, read = proxy.delay_events(None, "/pods"), proxy.hold("GET", "fieldSelector=spec.nodeName")
    cluster.delete("Pod", "old", grace=0)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(passing, extender, waiting(cluster, "new", gpu=1), "a")
        read.wait(1)
        late.release()
        assert reply.result() == ["a"]
