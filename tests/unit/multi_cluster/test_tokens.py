"""A namespace's own token where it is junk, expires or is gone, with a member on the fake cluster."""

import asyncio

import pytest

from reberth.api import names
from reberth.api.kinds import JOB, POD, SECRET
from reberth.kube.auth import credentials
from reberth.kube.auth.member_tokens import LONGEST_TOKEN
from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION, NodeFault
from reberth.views.transfer_choices import review_transfer
from reberth_controller.multicluster.transfer import offer
from tests.support import build
from tests.support.fake.loop import sleep_in_thread
from tests.support.fake.member import ACCOUNT, FakeMember
from tests.support.fake.scenes import custom_resource
from tests.unit.multi_cluster import test_unreadable_resources
from tests.unit.multi_cluster.test_reviews import call, kubeconfig
from tests.unit.multi_cluster.test_unreadable_resources import job, transfer

hub = test_unreadable_resources.hub
TOKEN = "the-namespaces-own-token"


@pytest.fixture
def cloud(hub, monkeypatch):
    """A member with room, whose pods start only by `start_clone`. The Job `train` waits in the hub."""
    member = FakeMember(hub, monkeypatch)
    node = build.node("r1")
    node["metadata"].setdefault("annotations", {})[FAULT_ANNOTATION] = NodeFault.NEVER_STARTS
    member.server.create(node)
    hub.add(job("train"))
    return member


def within(namespace, body):
    return body | {"metadata": body["metadata"] | {"namespace": namespace}}


def reach(hub, sent, phase, seconds=60):
    hub.run_until(lambda: hub.status(sent).get("phase") == phase, seconds)
    return hub.status(sent)


def wait_message(hub, sent, text):
    hub.run_until(lambda: text in hub.status(sent).get("message", ""))


def release(hub, cloud, **spec):
    """Sends the Job with a token, and runs until the clone's pod has a node."""
    cloud.register()
    cloud.give_token(TOKEN)
    sent = hub.add(transfer("sent", startTimeout="20s", **spec))
    hub.run_until(lambda: any(pod["spec"].get("nodeName") for pod in cloud.server.list(POD)))
    return sent


def start_clone(cloud):
    cloud.kubelets.set_status(cloud.server.list(POD)[0], "Running", ready=True)


def is_suspension(request):
    return request.method == "PATCH" and request.body.get("spec") == {"suspend": True}


def is_suspended(hub):
    return bool(hub.server.get(JOB, "train")["spec"].get("suspend"))


def test_a_token_above_the_limit_is_refused_and_never_sent(hub, cloud):
    cloud.register()
    cloud.give_token("a" * (LONGEST_TOKEN + 1))
    status = reach(hub, hub.add(transfer("sent")), "Refused")
    assert status["reason"] == "TokenRefused"
    assert "has 16,385 characters, and the limit is 16,384" in status["message"]
    assert call(hub, review_transfer, "default", None).choices[0].reason == "TokenRefused"
    assert {token for token, _ in cloud.calls} == {ACCOUNT}

    cloud.give_token("a" * LONGEST_TOKEN)
    reach(hub, hub.add(transfer("again")), "Starting")


def test_a_token_is_cut_into_pieces_once_however_many_errors_are_masked(monkeypatch):
    token, cuts, cut = "".join(map(str, range(5000)))[:LONGEST_TOKEN], [], credentials._pieces_of
    monkeypatch.setattr(credentials, "_pieces_of", lambda *given: cuts.append(1) or cut(*given))
    loaded = asyncio.run(credentials.Credentials.from_secret(kubeconfig(token=token).encode()))
    masked = {loaded.redact(f"bad {token[at : at + 20]}.") for at in range(0, 16_000, 160)}
    assert (masked, len(cuts)) == ({"bad [hidden]."}, 1)


def test_made_up_tokens_hold_up_no_other_namespaces_transfer(hub, cloud):
    cloud.register(namespaces=["default"])
    cloud.give_token("made-up", "junk", works=False)
    cloud.refusal_seconds = 1.0
    hub.add(within("junk", job("train")))
    junk = [hub.add(within("junk", transfer(f"junk-{number}"))) for number in range(20)]
    hub.run(0.5)
    reach(hub, hub.add(transfer("sent")), "Starting", seconds=2)
    assert {reach(hub, each, "Refused")["reason"] for each in junk} == {"TokenRefused"}


@pytest.mark.parametrize("way_out", ["renew the token", "delete the clone"])
def test_under_compete_a_dead_token_is_said_to_let_both_run_and_each_way_out_works(hub, cloud, way_out):
    sent = release(hub, cloud, mode="Compete")
    cloud.tokens.remove(TOKEN)
    hub.add(build.node("n1"))
    wait_message(hub, sent, "may run until a token works, or until you delete the clone cloud/default/train")
    start_clone(cloud)
    hub.run(5)
    assert ("both may run" in hub.status(sent)["message"], is_suspended(hub)) == (True, False)

    if way_out == "renew the token":
        cloud.give_token("a-renewed-token")
    else:
        cloud.server.delete(JOB, "train")
        cloud.server.delete(POD, cloud.server.list(POD)[0]["metadata"]["name"])
    reach(hub, sent, "Returned")
    assert (cloud.job(), hub.nodes_of("train")) == (None, ["n1"])


def test_a_clone_that_starts_while_a_dead_token_cannot_withdraw_it_wins(hub, cloud):
    sent = release(hub, cloud)
    cloud.tokens.remove(TOKEN)
    wait_message(hub, sent, "The clone may be running")
    assert hub.status(sent)["phase"] == "Withdrawing"
    start_clone(cloud)
    reach(hub, sent, "Running")
    assert is_suspended(hub)


@pytest.mark.parametrize("restart", [False, True])
def test_a_clone_whose_suspension_may_still_arrive_is_undecided_and_not_to_be_deleted(hub, cloud, restart):
    sent = release(hub, cloud)
    held = cloud.faults.hold_back(is_suspension)
    hub.run_until(lambda: held.hits)
    cloud.tokens.remove(TOKEN)
    if restart:
        hub.controller.restart()
    wait_message(hub, sent, "may have expired")
    start_clone(cloud)
    wait_message(hub, sent, "The clone cloud/default/train runs, so do not delete it")
    assert hub.status(sent)["phase"] == "Withdrawing"

    cloud.server.patch(JOB, "train", {"status": {"ready": 1}}, subresource="status")  # it voids the request
    reach(hub, sent, "Running")


def test_a_clone_that_started_and_was_then_suspended_can_be_resumed_by_hand(hub, cloud):
    sent = release(hub, cloud)
    held = cloud.faults.hold_back(is_suspension)
    hub.run_until(lambda: held.hits)
    cloud.tokens.remove(TOKEN)
    start_clone(cloud)
    held.hits[0].send_to(cloud.server)
    wait_message(hub, sent, "suspended too, until a token works or you resume it there")
    cloud.server.patch(JOB, "train", {"spec": {"suspend": False}})
    reach(hub, sent, "Running")


@pytest.fixture
def slow_searches(monkeypatch):
    """Takes the seconds that a search needs, by its pods' namespace."""
    seconds, fit = {}, offer.fit

    def slow_fit(snapshot, pods, *rest):
        sleep_in_thread(seconds.get(pods[0].namespace, 0))
        return offer.OutOfTime() if rest[-1]() else fit(snapshot, pods, *rest)

    monkeypatch.setattr(offer, "fit", slow_fit)
    return seconds


def ask(hub, cloud, namespace, count):
    cloud.server.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    hub.add(within(namespace, job("train")))
    reviews = (custom_resource("TransferReview", f"r{number}", job="train") for number in range(count))
    return [hub.add(within(namespace, review)) for review in reviews]


def test_the_searches_of_reviews_keep_no_transfer_waiting_for_a_thread(hub, cloud, slow_searches):
    cloud.register(namespaces=["*"])
    for namespace in "a", "b":
        slow_searches[namespace] = 2.9
        ask(hub, cloud, namespace, 3)
    hub.run(0.5)
    reach(hub, hub.add(transfer("sent")), "Starting", seconds=1)


def test_the_wait_for_a_thread_is_no_part_of_a_searchs_time(hub, cloud, slow_searches):
    cloud.register(namespaces=["*"])
    slow_searches["a"] = 2.0
    reviews = ask(hub, cloud, "a", 3)
    hub.run(3)
    assert [bool(hub.status(review)) for review in reviews].count(False) == 1
    hub.run(2)
    assert [hub.status(review)["choices"][0]["wouldStart"] for review in reviews] == [True] * 3


@pytest.mark.parametrize("listed", [False, True])
def test_only_a_listed_namespace_learns_why_a_member_cannot_be_reached(hub, cloud, listed):
    cloud.register(namespaces=["default"] * listed)
    cloud.give_token("made-up", works=False)
    hub.server.delete(SECRET, "admins-secret", names.DEFAULT_NAMESPACE)
    hub.run(1)
    choices = [call(hub, review_transfer, "default", name).choices[0] for name in (None, "train")]
    status = reach(hub, hub.add(transfer("sent")), "Refused")
    for shown in (*choices, status):
        assert ("admins-secret" if listed else "its state is SecretMissing") in str(shown)
    events = [event for event in hub.server.events if event["involvedObject"]["kind"] == "JobTransfer"]
    assert ("admins-secret" in str([choices, status, events])) == listed


def orphan(hub, cloud, **spec):
    """Leaves in the member an hour-old clone whose JobTransfer is gone, and then registers the member."""
    clone = job("stray", {names.CLONE_LABEL: "gone"}, suspend=True)
    clone["metadata"]["annotations"] = {names.CLONE_OF_ANNOTATION: "local/default/stray"}
    cloud.server.create(clone)
    hub.run(3601)
    cloud.register(**spec)


def deleters(cloud):
    return [token for token, method in cloud.calls if method == "DELETE"]


@pytest.mark.parametrize(
    ("namespaces", "has_token", "expected"),
    [([], True, [TOKEN]), (["default"], True, [TOKEN]), (["default"], False, [ACCOUNT]), ([], False, [])],
)
def test_an_orphan_is_swept_with_the_rights_of_a_new_transfer(hub, cloud, namespaces, has_token, expected):
    if has_token:
        cloud.give_token(TOKEN)
    orphan(hub, cloud, namespaces=namespaces)
    hub.run(12)
    assert (deleters(cloud), cloud.job("stray") is None) == (expected, bool(expected))


def test_a_sweep_that_fails_is_logged_and_tried_ever_more_rarely(hub, cloud, caplog):
    cloud.give_token(TOKEN, works=False)
    orphan(hub, cloud)
    hub.run(120)
    assert len(deleters(cloud)) == caplog.text.count("Cannot delete the stray clone cloud/default/stray") == 5
    cloud.tokens.add(TOKEN)
    hub.run_until(lambda: not cloud.job("stray"))


def test_an_unknown_target_points_to_a_command_that_an_editor_may_run(hub):
    message = reach(hub, hub.add(transfer("sent")), "Refused")["message"]
    assert message.endswith("`reberth transfer train -n default` lists the choices.")


def test_a_token_is_not_advised_while_the_controller_may_not_read_it(hub, cloud):
    cloud.register()
    assert reach(hub, hub.add(transfer("a")), "Refused")["message"].endswith("own token for it.")
    hub.faults.fail(lambda request: request.name == names.MEMBER_TOKENS_SECRET, 403)
    assert reach(hub, hub.add(transfer("b")), "Refused")["message"].endswith("Ask its admin.")
