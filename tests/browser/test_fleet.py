"""The page on `reberth sandbox --fleet` and two members, as an admin and as an ML user."""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from reberth.api import names
from reberth.sandbox import members
from reberth.sandbox.fleet import mix
from reberth.sandbox.fleet.member_clusters import add_member, fill_member, member
from reberth.sandbox.fleet.running import USER_NAMESPACE, first_node_of, running_fleet
from reberth.sandbox.waiting import wait_for
from tests.support.cluster import is_ready
from tests.support.sandbox import Sandbox

pytestmark = [pytest.mark.control_plane, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def fleet():
    """`unregistered` is no member yet. `closed` is one, but does not list the user's namespace."""
    with ExitStack() as stack:
        hub = stack.enter_context(Sandbox(extender=False, controller=False))
        unregistered, closed = (stack.enter_context(Sandbox(bare=True)) for _ in range(2))
        members.start_hub(hub, USER_NAMESPACE)
        user = stack.enter_context(running_fleet(hub)).user_kubeconfig
        token = add_member(hub, closed, member(3)).read_text()
        fill_member(unregistered, member(2))
        yield SimpleNamespace(hub=hub, unregistered=unregistered, closed=closed, user=user, token=token)


@pytest.fixture
def admin(open_ui, fleet):
    return open_ui("--kubeconfig", fleet.hub.kubeconfig)


def ready_nodes(box, app):
    return [pod["spec"]["nodeName"] for pod in box.client.list("Pod", labels=f"app={app}") if is_ready(pod)]


def test_an_admin_registers_a_cluster_and_an_editor_sends_a_job_there(admin, open_ui, fleet):
    admin.sees("Fragmented")
    admin.shoot("nodes")
    box = fleet.unregistered
    token = members.admit(box, [USER_NAMESPACE])
    admin.link("Clusters").click()
    admin.button("Register a cluster…").click()
    admin.get_by_label("Name", exact=True).fill("cloud")
    admin.get_by_label("Kubeconfig").fill("not one")
    admin.get_by_label("Namespaces that may").fill(USER_NAMESPACE)
    admin.get_by_label("cost an hour").fill(f"{mix.MODELS['a100']}=2.5")
    admin.button("Register").click()
    expect(admin.get_by_role("dialog")).to_contain_text("The kubeconfig cannot be used")
    admin.shoot("register-error")
    admin.get_by_label("Kubeconfig").fill(box.credentials.kubeconfig(box.url, token))
    admin.button("Register").click()
    expect(admin.row("cloud").first).to_contain_text("Connected")
    admin.shoot("clusters")
    assert token not in admin.content()

    user = open_ui("--kubeconfig", fleet.user)
    expect(user.row("sweep")).to_contain_text("Insufficient nvidia.com/gpu")
    user.shoot("jobs")
    user.link("Transfer ablation").click()
    expect(user.get_by_role("listitem", name="cloud")).to_contain_text("there is room for 2")
    user.go_back()
    user.link("Transfer sweep").click()
    expect(user.get_by_role("listitem", name="cloud")).to_contain_text(["Would startCost an hour20.00"])
    user.confirm("Send to cloud…", "Send the Job")
    user.sees("The Job runs in the cluster cloud, as batch/sweep.")
    user.sees("1 active, 1 ready")
    user.shoot("job-sent")
    assert len(ready_nodes(box, "sweep")) == 1
    box.client.delete("Job", "sweep", USER_NAMESPACE)
    user.sees("Somebody deleted the clone")
    user.shoot("job-error")


def test_an_editor_opens_a_cluster_with_a_token_that_is_never_shown_again(open_ui, fleet):
    page = open_ui("--kubeconfig", fleet.user, dark=True)
    page.link("Transfer ablation").click()
    page.link("Add a token of your own").click()
    page.sees("The full list is for admins")
    page.row("cluster-3").get_by_role("button", name="Add a token…").click()
    expect(page.get_by_role("dialog")).to_contain_text(fleet.closed.url)
    page.get_by_label("Token", exact=True).fill(fleet.token)
    page.keyboard.press("Enter")
    expect(page.row("cluster-3")).to_contain_text("Your token")
    page.shoot("clusters-of-an-editor")
    replies = [page.content(), page.ui.call("POST", f"/namespaces/{USER_NAMESPACE}/members")]

    page.show(f"job?namespace={USER_NAMESPACE}&name=ablation")
    expect(page.get_by_role("listitem", name="cluster-3")).to_contain_text("57.60Created withYour token")
    page.shoot("job-choices")
    page.confirm("Send to cluster-3…", "Send the Job")
    page.sees("4 active, 4 ready")
    assert len(ready_nodes(fleet.closed, "ablation")) == 4
    assert fleet.token not in str([*replies, page.content(), page.requested])

    for screen, text in (
        ("cluster", "You may not see the whole cluster"),
        ("activity", "lacks the permission"),
    ):
        page.show(screen)
        page.sees(text)
        page.shoot(f"denied-{screen}")
    page.show("jobs")
    page.get_by_label("Namespace").fill("train")
    page.sees("You may not see these Jobs")
    page.shoot("denied-jobs")


def test_a_waiting_gang_gets_its_room_from_a_defrag(admin, fleet):
    admin.link("Make room for PyTorchJob train/distill").click()
    admin.sees("give 2 nodes to 2 pods of PyTorchJob train/distill")
    admin.shoot("plan-defrag")
    admin.confirm("Start the Defrag…", "Start the Defrag")
    admin.reaches("Succeeded")
    admin.link("Nodes").click()
    expect(admin.get_by_role("option", name="PyTorchJob train/distill")).to_have_count(2)
    wait_for(lambda: len(ready_nodes(fleet.hub, "distill")) == 2, "the gang to run")


def test_a_gangs_node_is_drained_and_the_record_outlasts_the_page(admin, open_ui, fleet):
    node = first_node_of("vision")
    admin.node(node).click()
    admin.shoot("nodes-chosen")
    admin.link("Plan a drain").click()
    admin.sees("PodGroup")
    admin.shoot("plan-blocked")
    admin.button("Plan with gangs restarted").click()
    admin.button("Plan with 8 extra moves").click()
    admin.get_by_label("Reason").fill("driver 580")
    admin.sees("Before and after")
    admin.shoot("plan-drain")
    admin.confirm("Start the drain…", "Start the drain")
    admin.reaches("Succeeded")
    running = ready_nodes(fleet.hub, "vision")
    assert (len(running), node in running) == (4, False)

    later = open_ui("--kubeconfig", fleet.hub.kubeconfig)
    later.link("Activity").click()
    later.sees("driver 580")
    later.shoot("activity")
    later.get_by_role("searchbox").fill("vision")
    expect(later.row("Succeeded")).to_have_count(1)
    later.row("driver 580").get_by_role("link").click()
    expect(later.locator(".facts")).to_contain_text("Asked byadminWhydriver 580")
    expect(later.row("PyTorchJob train/vision")).to_have_count(4)
    later.sees(f"kubectl uncordon {node}")
    later.shoot("drain-record")


def test_a_rollout_is_paused_answered_resumed_and_finished(admin, fleet):
    *_, spare = mix.nodes("h100", mix.POOLS["h100"] + 1)
    pool = [fleet.hub.client.create(spare)["metadata"]["name"], first_node_of("experts")]
    fleet.hub.kubectl("label", "node", *pool, "upgrade=now")
    admin.show("plan?kind=NodeRollout&selector=upgrade%3Dnow")
    admin.get_by_label("Gangs").select_option("Restart")
    admin.sees(re.compile(r"service 2 nodes in 2 steps, with 4 restarts"))
    admin.shoot("plan-rollout")
    admin.confirm("Start the rollout…", "Start the rollout")
    admin.sees(f"{pool[0]} waits for its maintenance")
    admin.shoot("rollout")
    admin.confirm("Pause…", "Pause")
    admin.confirm("Mark as done…", "Mark as done")
    admin.reaches("Paused")
    admin.confirm("Resume…", "Resume")
    admin.sees(f"{pool[1]} waits for its maintenance")
    admin.confirm("Mark as failed…", "Mark as failed")
    admin.reaches("Failed")
    admin.shoot("rollout-failed")
    admin.confirm("Retry…", "Retry")
    admin.confirm("Mark as done…", "Mark as done")
    admin.reaches("Succeeded")
    assert len(ready_nodes(fleet.hub, "experts")) == 4
    for node in (fleet.hub.client.get("Node", name) for name in pool):
        assert not node["spec"].get("unschedulable")
        assert names.MAINTENANCE_LABEL not in node["metadata"]["labels"]
