"""A drain restarts a gang of any kind once and whole, while rivals wait for its nodes.

The operators are stand-ins. The Job and StatefulSet controllers and the garbage collector are real.
"""

import json

import pytest

from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.operators.all_operators import member_of
from reberth.sandbox.operators.base import is_terminating, name_of, uid_of
from tests.support import build
from tests.support.gangs import build as gangs
from tests.support.gangs.cases import CASES, GRACE_SECONDS

pytestmark = pytest.mark.control_plane


@pytest.mark.parametrize("case", CASES, ids=str)
def test_gang_restarts_once_and_whole_with_no_failure_counted(site, drained, case):
    cluster, operators, result = site.cluster, site.operators, drained[case.name]
    assert result.status.get("phase") == "Succeeded", json.dumps(result.status)
    assert [(gang["state"], gang["pods"]) for gang in result.status["gangs"]] == [("Done", len(case.on))]

    case.assert_moved(result.pods, cluster.wait_ready(case.name, len(case.on)))
    assert operators.starts(case.name) == dict.fromkeys(map(member_of, result.pods), 2)
    assert operators.failures(result.owner) == 0
    case.assert_no_rival_gained(cluster.pods(f"{case.name}-rival"))

    old = [change for change in cluster.observer.history("Pod") if change.uid in map(uid_of, result.pods)]
    stopping = [
        change
        for change in old[: [has_ended(c.object) for c in old].index(True)]
        if is_terminating(change.object)
    ]
    assert {change.uid for change in stopping} == set(map(uid_of, result.pods)), (
        "one ended before all were told"
    )
    running = [
        change.object for change in old if is_terminating(change.object) and not has_ended(change.object)
    ]
    assert {pod["metadata"]["deletionGracePeriodSeconds"] for pod in running} == {GRACE_SECONDS}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_owner_and_each_node_are_told_who_asked_and_why(site, drained, case):
    asked = f"NodeDrain {case.name} (requested by alice; reason: driver 580)"
    owner = drained[case.name].owner
    wanted = {(uid_of(owner), "GangStopped"), (uid_of(owner), "GangStarted")}
    for short in case.on:
        reason = "DrainStarted" if short == case.drained else "RestartingPods"
        wanted.add((uid_of(site.cluster.get("Node", case.node(short))), reason))

    def told():
        own = (
            site.cluster.client.list("Event", fields=f"reason={reason}") for reason in {r for _, r in wanted}
        )
        events = (event for some in own for event in some if asked in event["message"])
        assert wanted <= {(e["involvedObject"].get("uid"), e["reason"]) for e in events}
        return True

    site.cluster.wait_for(told, timeout=10)


def test_no_node_was_overfilled_and_nothing_is_left(site, drained):
    site.cluster.wait_for(lambda: not site.cluster.observer.leftovers())
    site.cluster.observer.assert_no_harm()


@pytest.mark.parametrize("builder", [gangs.pytorch_job, gangs.job_set])
def test_plain_eviction_of_one_member_is_counted_as_a_failure(site, builder):
    cluster, name = site.cluster, builder.__name__.replace("_", "-")
    cluster.create(build.node(name, gpu=0))
    owner = site.operators.place(builder(name), [name, name], cluster.namespace)
    member = name_of(cluster.wait_ready(name, 2)[-1])
    path = cluster.client.path("Pod", cluster.namespace, member, "eviction")
    cluster.client.request(
        "POST", path, {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": member}}
    )
    assert cluster.wait_for(lambda: site.operators.failures(owner)) > 0
