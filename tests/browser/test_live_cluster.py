"""The page on a real control plane: it follows changes, and keeps to the rights and flags that it has."""

import re

from playwright.sync_api import expect

from reberth.api import names
from reberth.sandbox.kubelet.behaviour import NodeFault
from tests.support.cli import kubeconfig_through_proxy


def test_the_page_follows_pods_and_nodes_by_itself(open_ui, cluster):
    cluster.sandbox.controller.kill()  # it would lift the fence
    cluster.nodes(n1=8, n2=8, n3=8, n4=8)
    page = open_ui("--kubeconfig", cluster.kubeconfig)
    expect(page.node("n1")).to_have_accessible_name("n1, 8 free")

    cluster.pod("small", gpu=3, on="n1")
    cluster.sandbox.set_fault("n2", NodeFault.NOT_READY)
    cluster.kubectl("cordon", "n3")
    cluster.kubectl("taint", "node", "n4", f"{names.FENCE}=x:NoSchedule")
    cluster.pod("huge", gpu=9)
    for name, state in (
        ("n1", "3 used, 5 free"),
        ("n2", "8 closed, sick"),
        ("n3", "8 closed, cordoned"),
        ("n4", "8 closed, fenced"),
    ):
        expect(page.node(name)).to_have_accessible_name(f"{name}, {state}")
    page.sees("It needs 9 GPUs; the largest node has 8.")
    page.shoot("node-states")
    page.get_by_role("button", name="Sick").click()
    expect(page.get_by_role("option")).to_have_count(1)
    cluster.delete("Node", "n2")
    page.sees("No node matches")


def test_a_drain_is_watched_and_stays_readable_once_cancelled(open_ui, cluster, controller):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    cluster.job("long", gpu=1, on="n1")
    page = open_ui("--kubeconfig", cluster.kubeconfig)
    page.show("plan?kind=NodeDrain&nodes=n1")
    page.get_by_label("Reason").fill("new kernel")
    page.get_by_text("More options").click()
    page.get_by_label("Any other field").fill("podRules: [{action: Wait, ownerKinds: [Job]}]")
    page.sees("wait for 1 pod to end")
    page.confirm("Start the drain…", "Start the drain")
    expect(page.row("web")).to_contain_text("n2")
    expect(page.get_by_role("group", name="n1,")).to_have_accessible_name(re.compile("draining, cordoned"))
    cluster.wait_for(lambda: cluster.where("web") == ["n2"])

    page.confirm("Cancel…", "Cancel the drain")
    page.sees("It is gone from the cluster")
    page.reaches("Cancelled")
    page.shoot("drain-cancelled")
    assert cluster.client.list("NodeDrain") == cluster.holds() == []
    assert not cluster.get("Node", "n1")["spec"].get("unschedulable")
    page.get_by_role("navigation").get_by_role("link", name="Activity").click()
    expect(page.row("new kernel").get_by_role("cell")).to_contain_text(["n1", "Cancelled", "1", "admin"])


def test_a_read_only_page_plans_and_stores_nothing_and_says_when_it_is_out_of_touch(
    open_ui, cluster, tmp_path
):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    cluster.job("big", gpu=9)
    page = open_ui("--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path), "--read-only")
    page.show("plan?kind=NodeDrain&nodes=n1")
    page.sees("A drain would go ahead")
    page.sees("This page was started with --read-only")
    expect(page.button("Start the drain…")).to_be_disabled()
    page.show(f"job?namespace={cluster.namespace}&name=big")
    page.sees("which a read-only page does not do")
    page.show("clusters")
    expect(page.button("Register a cluster…")).to_be_disabled()
    assert page.ui.call("POST", "/operations/NodeDrain", {"spec": {"nodeNames": ["n1"]}})[0] == 403
    assert [one.path for one in cluster.proxy.writes if "/selfsubjectreviews" not in one.path] == []

    page.show("cluster")
    outage = cluster.proxy.cut()
    page.sees("What you see may be out of date")
    expect(page.node("n1")).to_be_visible()
    page.shoot("nodes-out-of-touch")
    for screen in "activity", "jobs", "clusters", "plan?kind=NodeDrain&nodes=n1":
        page.show(screen)
        expect(page.locator(".spinner")).to_have_count(0)
        page.shoot(f"outage-{screen.partition('?')[0]}")
    outage.release()
    expect(page.get_by_text("What you see may be out of date")).to_have_count(0)


def test_a_viewer_gets_plans_and_is_told_which_right_starting_needs(open_ui, cluster, tmp_path):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    role = f"viewer-{cluster.namespace}"
    cluster.kubectl("create", "clusterrole", role, "--verb=get,list,watch", "--resource=*.*")
    account = f"--serviceaccount={cluster.namespace}:default"
    cluster.kubectl("create", "clusterrolebinding", role, f"--clusterrole={role}", account)
    token = cluster.kubectl("create", "token", "default").stdout.strip()
    kubeconfig = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "viewer", cluster.sandbox.url, token)
    page = open_ui("--kubeconfig", kubeconfig)
    page.node("n1").click()
    page.link("Plan a drain").click()
    page.sees("A drain would go ahead")
    page.sees("lacks the permission to create nodedrains.reberth.dev")
    expect(page.button("Start the drain…")).to_be_disabled()
    status, answer = page.ui.call("POST", "/operations/NodeDrain", {"spec": {"nodeNames": ["n1"]}})
    assert (status, "lacks the permission to create" in answer["error"]) == (403, True)
    assert cluster.client.list("NodeDrain") == []


def test_start_asks_about_a_fresh_plan_and_says_what_is_lost_for_good(open_ui, cluster):
    cluster.nodes(n1=8, n2=8)
    cluster.pod("first", gpu=1, on="n1")
    page = open_ui("--kubeconfig", cluster.kubeconfig)
    page.show("plan?kind=NodeDrain&nodes=n1&unmanagedPods=Delete")
    page.sees("evict 1 pod")
    cluster.pod("second", gpu=1, on="n1")
    cluster.wait_for(lambda: page.ui.call("GET", "/node?name=n1")[1]["pods"][1:])
    page.button("Start the drain…").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("evict 2 pods.*deleted for good.*Forn1"))
    page.shoot("confirm")
    page.keyboard.press("Escape")
    expect(page.button("Start the drain…")).to_be_focused()
    assert cluster.client.list("NodeDrain") == []


def test_jobs_that_may_not_be_watched_are_listed_again(open_ui, cluster, tmp_path):
    cluster.job("first", gpu=1)
    cluster.proxy.fail(403, "GET", r"/jobs\?.*watch=true", times=None)
    page = open_ui("--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path), "-n", cluster.namespace)
    page.link("Jobs").click()
    expect(page.row("first")).to_contain_text("Waiting")
    cluster.job("second", gpu=1)
    expect(page.row("second")).to_contain_text("Waiting")


def test_a_page_that_is_opened_in_an_outage_starts_once_the_cluster_answers(open_ui, cluster, tmp_path):
    cluster.proxy.fail(403, "GET", r"/namespaces\?", times=None)  # so that no watch has them at hand
    page = open_ui("--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path))
    page.sees("Live")
    outage = cluster.proxy.cut()
    cluster.wait_for(lambda: page.ui.call("GET", "/session")[0] == 502)
    page.reload()
    page.sees("The page cannot start yet")
    page.shoot("cannot-start")
    outage.release()
    page.sees("The cluster has no nodes")


def test_a_transfer_that_is_not_decided_can_be_cancelled(open_ui, cluster):
    cluster.sandbox.controller.kill()  # it would refuse the transfer
    cluster.job("train", gpu=1)
    body = {"metadata": {"name": "away"}, "spec": {"job": "train", "toCluster": "cloud"}}
    cluster.create({"apiVersion": names.API_VERSION, "kind": "JobTransfer", **body})
    page = open_ui("--kubeconfig", cluster.kubeconfig)
    page.show(f"job?namespace={cluster.namespace}&name=train")
    page.sees("On its way to cloud")
    page.shoot("job-on-its-way")
    page.confirm("Cancel…", "Cancel the transfer")
    page.reaches("Waiting")
    assert cluster.list("JobTransfer") == []
