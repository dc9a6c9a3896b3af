"""The page on saved files: what it draws, its keyboard, its themes, its size and what it refuses to run."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from reberth.api import names
from tests.support import build
from tests.support.gangs.fleet import fleet_objects, laid_out
from tests.support.ui import save

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return save(tmp_path_factory.mktemp("fleet"), *laid_out(fleet_objects(), 0))


def running(name, node, gpu=1, **keywords):
    return build.pod(name, node=node, gpu=gpu, **keywords) | {"status": {"phase": "Running"}}


def background(element):
    return element.evaluate("element => getComputedStyle(element).backgroundColor")


def test_a_gang_has_one_colour_and_its_name_on_each_of_its_nodes(open_ui, fleet):
    page = open_ui("-f", fleet)
    expect(page.get_by_role("option")).to_have_count(40)
    expect(page.locator(".stats")).to_contain_text("288of 320")
    pretrain, vision = (page.locator(".bar .gpu").filter(has_text=name) for name in ("pretrain", "vision"))
    expect(pretrain).to_have_count(8)
    colours = [{background(block) for block in gang.all()} for gang in (pretrain, vision)]
    assert (len(colours[0]), len(colours[1]), colours[0] & colours[1]) == (1, 1, set())

    page.get_by_role("button", name="vision PyTorchJob").click()
    expect(page.locator(".bar .gpu:not(.faint)")).to_have_text(["vision"] * 4)
    page.shoot("gang-highlighted")
    page.get_by_role("searchbox").fill("pretrain h100")
    expect(page.get_by_role("option")).to_have_count(8)
    page.get_by_role("searchbox").fill("no such thing")
    page.sees("No node matches")
    page.shoot("nodes-no-match")


def test_a_drain_is_planned_by_keyboard_alone_and_a_file_cannot_start_it(open_ui, tmp_path):
    page = open_ui("-f", save(tmp_path, *(build.node(f"n{n}") for n in (1, 2, 3)), running("bare", "n2")))
    expect(page.get_by_role("option")).to_have_count(3)

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    tab_to(page.get_by_role("listbox"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    expect(page.node("n2")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("region", name="Node n2")).to_contain_text("default/bare")
    tab_to(page.link("Plan a drain"))
    page.keyboard.press("Enter")
    page.sees("NoController")
    tab_to(page.button("Plan with such pods deleted"))
    page.keyboard.press("Enter")
    page.sees("default/bare would be deleted for good")
    expect(page.locator("main")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Pods with no controller")).to_have_value("Delete")
    expect(page.get_by_label("Pods with no controller")).to_be_visible()
    page.sees("This is a saved file")
    expect(page.button("Start the drain…")).to_be_disabled()
    page.shoot("plan-from-a-file")


def test_blockers_lead_by_their_ways_out_to_a_plan_before_and_after(open_ui, fleet):
    page = open_ui("-f", fleet)
    page.get_by_role("option", name="vision").first.click()
    page.link("Plan a drain").click()
    page.sees("A drain would be refused")
    for way_out in "with gangs restarted", "with 8 extra moves", "as if every pod consented":
        page.button(f"Plan {way_out}").click()
    page.sees("would restart once: 4 pods, idling 32 GPUs")
    before, after = page.locator(".pair").first.get_by_role("group").all()
    expect(before).to_have_accessible_name(re.compile("8 used, PyTorchJob default/vision"))
    expect(after).to_have_accessible_name(re.compile("8 closed, cordoned"))

    page.get_by_text("More options").click()
    page.get_by_label("Any other field").fill("podRule: []")
    expect(page.get_by_role("alert")).to_have_text("podRule: There is no such field.")
    page.shoot("plan-error")


def test_text_from_the_cluster_stays_text(open_ui, tmp_path):
    node = build.node("n1", labels={"pool": MARKUP, names.MODEL_LABEL: MARKUP})
    drain = build.node_drain("n1", name="old")
    drain["metadata"]["annotations"] = {names.REQUESTED_BY_ANNOTATION: MARKUP}
    drain["spec"]["reason"] = MARKUP
    blockers = [{"reason": MARKUP, "message": f"`{MARKUP}`"}]
    drain["status"] = {"phase": "Refused", "message": MARKUP, "blockers": blockers, "warnings": [MARKUP]}
    job = build.job("train", gpu=1)
    job["status"] = {"conditions": [{"type": "Failed", "status": "True", "message": MARKUP}]}
    page = open_ui("-f", save(tmp_path, node, running("p", "n1"), drain, job))

    screens = (
        "cluster",
        "activity",
        "operation?kind=NodeDrain&name=old",
        "jobs",
        "job?namespace=default&name=train",
    )
    for screen in screens:
        page.show(screen)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main script").count() == 0
        assert page.title().endswith("Reberth")


def test_the_theme_follows_the_system_until_one_is_chosen(open_ui, fleet):
    page = open_ui("-f", fleet, dark=True)
    page.sees("pretrain")
    page.shoot("nodes-dark")
    dark = background(page.locator("html"))
    page.button("Theme: system").click()
    page.reload()
    expect(page.button("Theme: light")).to_be_visible()
    light = background(page.locator("html"))
    assert [int(re.search(r"\d+", colour)[0]) > 128 for colour in (dark, light)] == [False, True]


def test_of_5000_nodes_only_those_in_sight_are_drawn_and_each_can_be_reached(open_ui, tmp_path):
    nodes = [build.node(f"ip-10-0-{n // 250}-{n % 250}.compute.internal") for n in range(5000)]
    pods = [running(f"pod-{n}", node["metadata"]["name"], 4) for n, node in enumerate(nodes)]
    page = open_ui("-f", save(tmp_path, *nodes, *pods))
    page.sees("20,000 of 40,000 free")
    expect(page.get_by_role("option").first).to_be_in_viewport()
    page.get_by_role("listbox").focus()
    page.keyboard.press("End")
    expect(page.node("ip-10-0-19-249.compute.internal")).to_be_in_viewport()
    assert page.get_by_role("option").count() < 200
    page.shoot("nodes-5000")
    page.get_by_role("searchbox").fill("pod-2500")
    expect(page.get_by_role("option")).to_have_count(1)
    expect(page.node("ip-10-0-10-0.compute.internal")).to_be_in_viewport()


def test_every_screen_of_an_empty_cluster_says_so_and_then_that_its_server_has_gone(open_ui, tmp_path):
    page = open_ui("-f", save(tmp_path))
    for screen, text in {
        "cluster": "The cluster has no nodes",
        "plan": "Nothing to plan yet",
        "activity": "Nothing has been moved yet",
        "operation?kind=Defrag&name=gone": "There is no Defrag gone",
        "jobs": "There is no Job",
        "job?namespace=ml&name=gone": "There is no Job ml/gone",
        "clusters": "No cluster is registered",
        "job": "There is no such screen",
        "nowhere": "There is no such screen",
    }.items():
        page.show(screen)
        page.sees(text)
        page.shoot(f"empty-{screen.partition('?')[0]}")

    page.ui.process.terminate()
    assert page.ui.process.wait(60) == 0
    expect(page.get_by_role("alert")).to_contain_text("reberth ui does not answer")
    page.shoot("server-gone")


def test_another_site_cannot_call_the_page_even_with_its_token(open_ui, tmp_path):
    page = open_ui("-f", save(tmp_path))
    other = page.context.new_page()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever).start()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    call = "([url, headers]) => fetch(url, {headers}).then((response) => response.status, () => 'refused')"
    arguments = [f"http://127.0.0.1:{page.ui.port}/api/session", {"Authorization": f"Bearer {page.ui.token}"}]
    assert [one.evaluate(call, arguments) for one in (page, other)] == [200, "refused"]
