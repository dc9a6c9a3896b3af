"""What the two running servers expose and log."""

import http.client
import json
import re
import socket
from contextlib import closing

from tests.integration.drain import scenes
from tests.support import queries
from tests.support.queries import Scrape

GPU = "nvidia.com/gpu"


def room(server):
    scrape = Scrape(server)
    found = {s: scrape("reberth_gpus", resource=GPU, state=s) for s in ("used", "held", "free", "closed")}
    return found | {
        "stranded": scrape("reberth_stranded_gpus", resource=GPU),
        "largest": scrape("reberth_largest_fit_gpus", resource=GPU),
        "fragmented": scrape("reberth_waiting_pods", resource=GPU, cause="fragmented"),
    }


def assert_queries_match(wanted, samples):
    for query in wanted:
        labels = set()
        for name, matchers in queries.selectors(query):
            if name == "up":  # Prometheus's own, as is the label `job`
                continue
            found = [sample.labels for sample in samples if sample.name == name]
            for label, _, values in (matcher for matcher in matchers if matcher[0] != "job"):
                for value in values.split("|"):
                    assert any(re.fullmatch(value, each[label]) for each in found), f"{value} in {query}"
            assert found, f"{name} in {query}"
            labels.update(*found)
        assert queries.groupings(query) <= labels, query


def test_servers_count_what_happens_and_expose_all_that_the_queries_name(cluster, extender):
    scenes.behind_proxy(cluster)
    controller = cluster.controller
    controller.restart(via=cluster.proxy.url)  # so that its counters are new
    logged = controller.log.stat().st_size
    assert_queries_match(queries.alerts().values(), Scrape(controller).samples + Scrape(extender).samples)
    bound = Scrape(extender)("reberth_extender_binds_total", outcome="bound")

    cluster.nodes(source=8, target=4, spare=2)
    cluster.deployment("train", gpu=3, on="source", scheduler="reberth")
    cluster.patch("Node", "spare", {"metadata": {"labels": {"pool": "spare"}}})
    scenes.assert_refused(
        cluster,
        "source",
        name="hopeless",
        targets={"required": {"matchLabels": {"pool": "spare"}}},
        reason="InsufficientGPU",
    )
    name, held = scenes.pause_before_eviction(cluster, "source")
    cluster.pod("wide", gpu=3, node_selector={"pool": "none"})
    wanted = {"used": 3, "held": 3, "free": 3, "closed": 5, "stranded": 1, "largest": 2, "fragmented": 1}
    cluster.wait_for(lambda: room(controller) == room(extender) == wanted)
    assert Scrape(controller)("reberth_drains_active", kind="NodeDrain", phase="Moving") == 1
    held.release()
    cluster.wait_drain(name, "Succeeded")

    cluster.wait_for(lambda: Scrape(controller)("reberth_drains_total", outcome="Succeeded"))
    ours, theirs = Scrape(controller), Scrape(extender)
    drains = [s for s in ours.samples if s.name == "reberth_drains_total" and s.labels["kind"] == "NodeDrain"]
    outcomes = {s.labels["outcome"]: s.value for s in drains}
    assert outcomes == {"Succeeded": 1, "Refused": 1, "Failed": 0, "PartiallyDrained": 0, "Cancelled": 0}
    assert ours("reberth_drains_active", phase="Moving") == ours("reberth_held_room_lost_total") == 0
    assert ours("reberth_moves_total", outcome="Done") == ours("reberth_leader") == 1
    assert ours("reberth_blockers_total", reason="InsufficientGPU") == 1
    assert ours("reberth_planner_duration_seconds_count") >= 2
    assert ours("reberth_webhook_decisions_total", decision="gated") >= 1
    assert theirs("reberth_extender_binds_total", outcome="bound") == bound + 1

    assert_queries_match(queries.panels(), ours.samples + theirs.samples)
    values = {value for sample in ours.samples + theirs.samples for value in sample.labels.values()}
    assert not [value for value in values if re.search("source|target|spare|train|wide|hopeless", value)]
    families = {family.name for family in ours.families + theirs.families}
    exposed = {name for name in families if name.startswith("reberth_") and not name.endswith("_created")}
    rows = re.findall(r"^\| `(reberth_\w+)`", queries.MANUAL.read_text(), re.MULTILINE)
    assert {row.removesuffix("_total") for row in rows} == exposed

    cluster.wait_for(lambda: b'"reason":"Succeeded"' in controller.log.read_bytes()[logged:])
    entries = [json.loads(line) for line in controller.log.read_bytes()[logged:].splitlines()]
    assert all({"time", "level", "logger", "message"} <= entry.keys() for entry in entries)
    told = [entry.get("reason") for entry in entries if entry.get("resource") == f"NodeDrain {name}"]
    assert [reason for reason in told if reason] == ["Reserving", "Moving", "Succeeded"]


def test_metrics_port_of_the_extender_takes_no_verb(cluster, extender):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    extender.restart(f"--metrics-port={port}")

    def status(method, path):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, path)
            return connection.getresponse().status

    assert {status("GET", path) for path in ("/healthz", "/readyz", "/metrics")} == {200}
    assert {status("POST", f"/{verb}") for verb in ("filter", "prioritize", "bind", "preempt")} == {404}
