"""TransferReviews and the client's functions where things are missing or fail, on the fake cluster."""

import base64
import json

import pytest

from reberth.api import names
from reberth.api.job_transfer import ClusterChoice
from reberth.api.kinds import MEMBER_CLUSTER, SECRET, TRANSFER_REVIEW
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.kube.clock import Clock
from reberth.views import Failure
from reberth.views.members import register_member, remove_namespace_token, set_namespace_token
from reberth.views.transfer_choices import review_transfer
from reberth_controller.multicluster.review.ranking import best_first
from tests.support.fake.scenes import custom_resource
from tests.support.fake.server import api_error
from tests.support.fake.transport import FakeTransport
from tests.unit.multi_cluster import test_unreadable_resources
from tests.unit.multi_cluster.test_unreadable_resources import transfer

hub = test_unreadable_resources.hub
TOKEN = "a-token-that-is-never-quoted"


def kubeconfig(server="https://127.0.0.1:1", **user):
    return json.dumps(
        {
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "users": [{"name": "a", "user": user or {"token": TOKEN}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        }
    )


def call(hub, function, *arguments, **keywords):
    api = Api(FakeTransport(hub.server, hub.faults, []), Clock(now=hub.loop.now, monotonic=hub.loop.time))
    task = hub.loop.create_task(function(api, *arguments, **keywords))
    hub.run_until(task.done)
    return task.result()


def register(hub, text=None, name="cloud", **keywords):
    call(hub, register_member, "default", name, text or kubeconfig(), **{"namespaces": ["ml"], **keywords})


def left(hub):
    return hub.server.list(SECRET) + hub.server.list(MEMBER_CLUSTER)


def is_creation_of(kind):
    return lambda request: request.method == "POST" and request.kind == kind and request.is_write


def test_the_best_needs_no_new_node_and_is_then_cheapest_fastest_and_emptiest():
    def starts(name, cost=1.0, speed=1.0, new_nodes=0):
        facts = {"cost": cost, "speed": speed, "new_nodes": new_nodes}
        return ClusterChoice(cluster=name, state="Connected", open=True, would_start=True, **facts)

    ordered = [
        starts("g-cheap", cost=0.0),
        starts("f-fast", speed=2.0),
        starts("e-empty"),
        starts("d-full"),
        starts("c-no-cost", cost=None),
        starts("b-scales-up", cost=0.0, new_nodes=1),
        ClusterChoice(cluster="a-refuses", state="Connected", open=True, would_start=False),
        ClusterChoice(cluster="a-closed", state="Connected"),
    ]
    free = {choice.cluster: 8 if choice.cluster == "e-empty" else 2 for choice in ordered}
    assert best_first(reversed(ordered), free) == ordered


def test_a_review_is_answered_once_and_deleted_after_five_minutes(hub):
    review = hub.add(custom_resource("TransferReview", "left", job="absent"))
    hub.run_until(lambda: hub.status(review).get("reason") == "JobNotFound")
    answered = hub.live(review)
    hub.controller.restart()
    hub.run(290)
    assert hub.live(review) == answered
    hub.run_until(lambda: not hub.live(review), within=15)


def test_with_no_such_crd_transfers_go_on_and_the_client_says_to_upgrade(hub):
    hub.server.kinds.remove(TRANSFER_REVIEW)
    sent = hub.add(transfer("sent"))
    hub.run_until(lambda: hub.status(sent).get("reason") == "ClusterNotFound")
    with pytest.raises(Failure, match=r"has no TransferReview resource\. Install or upgrade"):
        call(hub, review_transfer, "default", "train")


def test_a_review_that_no_controller_answers_is_given_up_and_deleted(hub):
    with pytest.raises(Failure, match=r"No controller said within 15 s .* --multi-cluster"):
        call(hub, review_transfer, "default", None)
    assert hub.server.list(TRANSFER_REVIEW) == []


def test_a_controller_that_may_not_read_tokens_offers_no_member_for_one(hub):
    hub.add(custom_resource("MemberCluster", "listed", kubeconfigSecret="absent", namespaces=["default"]))
    hub.add(custom_resource("MemberCluster", "unlisted", kubeconfigSecret="absent"))

    def choices():
        return [(c.cluster, c.accepts_tokens) for c in call(hub, review_transfer, "default", None).choices]

    assert choices() == [("listed", True), ("unlisted", True)]
    with pytest.raises(Failure, match="listed has no address yet: its state is SecretMissing"):
        call(hub, set_namespace_token, "default", "listed", TOKEN)
    hub.faults.fail(lambda request: request.name == names.MEMBER_TOKENS_SECRET, 403)
    assert choices() == [("listed", False)]


@pytest.mark.parametrize("token", ["", "two words", "Bearer\nabc", "é", "a" * 20_000])
def test_what_cannot_be_a_token_is_not_stored(hub, token):
    with pytest.raises(Failure, match="That is not a token"):
        call(hub, set_namespace_token, "default", "cloud", token)
    assert left(hub) == []


def test_removing_a_token_keeps_the_others_and_needs_no_secret(hub):
    call(hub, remove_namespace_token, "default", "cloud")
    data = dict.fromkeys(("cloud", "cloud_server", "lab", "lab_server"), "YQ==")
    metadata = {"name": names.MEMBER_TOKENS_SECRET}
    secret = hub.add({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    call(hub, remove_namespace_token, "default", "cloud")
    assert hub.live(secret)["data"].keys() == {"lab", "lab_server"}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"text": f"users:\n- user:\n    token: {TOKEN}: ["}, "not valid YAML at line 3"),
        ({"text": kubeconfig(exec={"command": TOKEN})}, "it has exec"),
        ({"text": kubeconfig(tokenFile=f"/{TOKEN}")}, "it has tokenFile"),
        ({"text": kubeconfig(f"http://127.0.0.1/{TOKEN}")}, "not an https URL"),
        ({"name": "local"}, "Reberth's own cluster"),
        ({"name": "Cloud"}, "not the name of a MemberCluster"),
        ({"namespaces": ["a b"]}, "not the name of a namespace"),
        ({"costs": {"A100": -1}}, "costs.A100"),
        ({"costs": {"A100": float("nan")}}, "costs.A100"),
    ],
)
def test_a_bad_registration_is_refused_unquoted_and_writes_nothing(hub, keywords, cause):
    with pytest.raises(Failure, match=cause) as raised:
        register(hub, **keywords)
    assert TOKEN not in str(raised.value)
    assert left(hub) == []


@pytest.mark.parametrize("kind", [SECRET, MEMBER_CLUSTER], ids=lambda kind: kind.kind)
@pytest.mark.parametrize("fault", ["denied", "reply lost"])
def test_a_registration_that_fails_halfway_leaves_nothing(hub, kind, fault):
    if fault == "denied":
        hub.faults.fail(is_creation_of(kind), 403)
    else:
        hub.faults.lose_reply(is_creation_of(kind))
    with pytest.raises(KubeError):
        register(hub)
    assert left(hub) == []


def test_a_member_that_another_admin_registers_meanwhile_stays(hub):
    def overtake(request):
        hub.server.create(custom_resource("MemberCluster", "cloud", kubeconfigSecret="theirs"))
        raise api_error(504, "timed out")

    hub.faults.intercept(is_creation_of(MEMBER_CLUSTER), overtake)
    with pytest.raises(KubeError):
        register(hub)
    assert [found["spec"] for found in left(hub)] == [{"kubeconfigSecret": "theirs"}]


def test_a_webhook_that_quotes_the_secret_is_not_quoted(hub):
    encoded = base64.b64encode(kubeconfig().encode()).decode()
    hub.faults.throw(is_creation_of(SECRET), api_error(400, f"denied {encoded} {TOKEN}"))
    with pytest.raises(KubeError, match="The Secret was not written") as raised:
        register(hub)
    assert not [secret for secret in (encoded, TOKEN) if secret in repr(raised.value)]
