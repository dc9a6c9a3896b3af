"""One cluster in which every case of `tests.support.gangs.cases` is drained, all at once."""

import json
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from reberth.api import names
from reberth.sandbox.builders import behaviour_annotations
from reberth.sandbox.operators.base import annotations_of, is_terminating, name_of, uid_of
from reberth.sandbox.waiting import TimedOut, wait_for
from tests.support.chart import render
from tests.support.cluster import FINAL_PHASES, Cluster
from tests.support.gangs import custom
from tests.support.gangs.cases import GRACE_SECONDS
from tests.support.gangs.live import LiveOperators
from tests.support.sandbox import Sandbox
from tests.support.shared import UsedOnce

_STOP_NOW = behaviour_annotations(stop_delay=0)


@pytest.fixture(scope="module")
def site():
    """A cluster with the stand-in operators, and the controller as a chart with one further kind runs it."""
    kinds = f"drain.gangKinds={json.dumps([custom.DESCRIPTION])}"
    chart = render("--namespace", names.DEFAULT_NAMESPACE, "--set-json", kinds)
    (container,) = chart["Deployment", "reberth-controller"]["spec"]["template"]["spec"]["containers"]
    with (
        Sandbox(extender=False, controller=False, strict=True) as box,
        LiveOperators(box) as operators,
        closing(Cluster(UsedOnce(box))) as cluster,
    ):
        for (kind, _), body in chart.items():
            if kind in ("ClusterRole", "ClusterRoleBinding"):
                box.client.apply(body)
        box.controller.start(*(flag for flag in container["args"] if flag.startswith("--gang")))
        yield SimpleNamespace(cluster=cluster, operators=operators)


@pytest.fixture(scope="module")
def drained(site, request):
    """Drains the selected cases, and returns each one's owner, first pods and final status, by its name."""
    cluster, operators = site.cluster, site.operators
    chosen = (item.callspec.params.get("case") for item in request.session.items if hasattr(item, "callspec"))
    cases = list({case.name: case for case in chosen if case in request.module.CASES}.values())
    found = {case.name: SimpleNamespace(status={}) for case in cases}
    for body in (body for case in cases for body in (*case.nodes(), *case.residents())):
        cluster.create(body)
    for case in cases:
        gang = case.gang(stop_delay=GRACE_SECONDS)
        found[case.name].owner = operators.place(gang, map(case.node, case.on), cluster.namespace)
    for case in cases:
        found[case.name].pods = cluster.wait_ready(case.name, len(case.on))
        for rival in case.rivals():
            cluster.create(rival)
    cluster.observer.follow("NodeDrain")
    for case in cases:
        cluster.create(case.drain())

    def all_over():
        pods = {uid_of(pod): pod for pod in cluster.observer.latest("Pod")}
        for each in found.values():
            _end_checkpoint(cluster, each.pods, pods)
        for drain in cluster.observer.latest("NodeDrain"):
            found[name_of(drain)].status = drain.get("status", {})
        return all(each.status.get("phase") in FINAL_PHASES for each in found.values())

    with suppress(TimedOut):  # so that only the cases that are not over fail
        wait_for(all_over, "every drain to end", timeout=240)
    return found


def _end_checkpoint(cluster, members, pods):
    """Lets the members exit once all were told to stop, as ranks do that save a checkpoint together."""
    old = [pods[uid] for uid in map(uid_of, members) if uid in pods]
    if all(map(is_terminating, old)):
        for pod in old:
            if not _STOP_NOW.items() <= annotations_of(pod).items():
                cluster.patch("Pod", name_of(pod), {"metadata": {"annotations": _STOP_NOW}})
