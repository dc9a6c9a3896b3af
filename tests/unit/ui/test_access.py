"""Who `reberth ui` answers, and how it starts and ends."""

import os
import socket
import sys
from urllib.parse import urlsplit

import pytest

from reberth.sandbox.waiting import wait_for
from tests.support import build
from tests.support.cli import complaint
from tests.support.ui import running_ui, save

CHANGES = [
    ("POST", "/operations/NodeDrain"),
    ("DELETE", "/operations/NodeDrain/a?uid=1"),
    ("PATCH", "/operations/NodeRollout/a"),
    ("PUT", "/operations/maintenance"),
    ("POST", "/jobs/ml/a/choices"),
    ("POST", "/jobs/ml/a/transfers"),
    ("DELETE", "/transfers/ml/a?uid=1"),
    ("POST", "/members"),
    ("POST", "/namespaces/ml/members"),
    ("PUT", "/namespaces/ml/tokens/a"),
    ("DELETE", "/namespaces/ml/tokens/a"),
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save(tmp_path_factory.mktemp("ui"), build.node("n1"), build.pod("waits", gpu=9))


@pytest.fixture(scope="module")
def ui(saved):
    with running_ui("-f", saved) as started:
        yield started


def test_the_page_and_its_routes_need_the_token(ui):
    status, headers, text = ui.request("GET", f"/?token={ui.token}")
    assert (status, "<title>Reberth" in text) == (200, True)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "Set-Cookie" not in headers  # every other server on this machine would be sent it
    assert ui.call("GET", "/session")[0] == 200
    for path in (
        "/",
        "/?token=",
        "/?token=%C3%A9",
        "/?launch=",
        "/api/session",
        f"/api/session?token={ui.token}",
    ):
        status, _, text = ui.request("GET", path)
        assert (status, "needs the token" in text) == (401, True), path
    for method, route in CHANGES:
        assert ui.call(method, route, Authorization=f"Bearer {ui.token[:-1]}")[0] == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "127.0.0.1.example.invalid:{port}"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(ui, headers):
    headers = {name: value.format(port=ui.port) for name, value in headers.items()}
    assert ui.call("GET", "/session", **headers)[0] == 403
    assert ui.call("POST", "/plans/NodeDrain", {"spec": {"nodeNames": ["n1"]}}, **headers)[0] == 403


def test_it_answers_as_localhost_and_listens_on_no_other_address(ui):
    own = f"localhost:{ui.port}"
    assert ui.call("GET", "/session", Host=own, Origin=f"http://{own}")[0] == 200
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", ui.port))


def test_only_the_pages_own_files_are_served(ui):
    status, headers, _ = ui.request("GET", "/static/main.js")
    assert (status, headers.get_content_subtype()) == (200, "javascript")
    for path in "/static/../access.py", "/static/%2e%2e/access.py", "/static/../api/session":
        assert ui.request("GET", path)[0] == 404


def test_read_only_refuses_every_change_but_still_plans(saved):
    with running_ui("-f", saved, "--read-only") as ui:
        for method, route in CHANGES:
            status, answer = ui.call(method, route)
            assert (status, "--read-only" in answer["error"]) == (403, True), route
        status, answer = ui.call("POST", "/plans/NodeDrain", {"spec": {"nodeNames": ["n1"]}})
        assert (status, answer["mayStart"]) == (200, True)


def test_a_rejected_form_does_not_quote_its_token(ui):
    for body in {"token": ["s3cret"]}, {"tokn": "s3cret"}, "s3cret":
        status, answer = ui.call("PUT", "/namespaces/ml/tokens/cloud", body)
        assert (status, "s3cret" in answer["error"]) == (400, False)


def test_the_browser_is_started_with_a_link_that_works_once(saved, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])\n")
    browser.chmod(0o700)
    with running_ui("-f", saved, env={**os.environ, "BROWSER": str(browser)}, browser=True) as ui:
        link = wait_for(lambda: opened.exists() and opened.read_text(), "the browser to be started")
        assert ui.token not in link
        first, second = (ui.request("GET", f"/?{urlsplit(link).query}") for _ in range(2))
        assert (first[0], first[1]["Location"], second[0]) == (303, f"/?token={ui.token}", 401)


def test_what_keeps_it_from_starting_is_one_line(ui, saved, tmp_path):
    def refusal(*flags):
        return complaint("ui", "--no-browser", *flags)

    assert "There is no kubeconfig" in refusal()
    assert "absent.json" in refusal("-f", tmp_path / "absent.json")
    assert "--pool-label" in refusal("-f", saved, "--pool-label", "a b")
    assert "Address already in use" in refusal("-f", saved, "--port", ui.port)
