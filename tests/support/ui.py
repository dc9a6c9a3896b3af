"""Runs `reberth ui`, calls it over HTTP, and opens it in Chromium."""

import http.client
import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import parse_qs, urlsplit

from tests.support.cli import PROGRAM

_CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")


class Ui:
    def __init__(self, process):
        self.process, self.link = process, process.stdout.readline().strip()
        assert self.link, f"reberth ui exited with {process.wait()}"
        parts = urlsplit(self.link)
        self.port, [self.token] = parts.port, parse_qs(parts.query)["token"]

    def request(self, method, path, body=None, **headers):
        """Returns the status, the headers and the text. It sends only the headers that are given."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()

    def call(self, method, route, body=None, **headers):
        """Calls a route as the page does, and returns the status and the JSON."""
        own = {"Authorization": f"Bearer {self.token}", "Content_Type": "application/json"}
        status, _, text = self.request(method, f"/api{route}", body, **own | headers)
        return status, json.loads(text)


@contextmanager
def running_ui(*arguments, program=PROGRAM, env=None, browser=False):
    command = [*program, "ui", "--browser" if browser else "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield Ui(process)
        finally:
            process.terminate()


def save(folder, *objects):
    """Writes the objects as `kubectl get -o json` would, and returns the file."""
    path = folder / "cluster.json"
    lists = [
        {"kind": "List", "items": objects},
        *({"kind": f"{k}List", "items": []} for k in ("Node", "Pod")),
    ]
    path.write_text("\n".join(map(json.dumps, lists)))
    return path


def find_chromium():
    return os.environ.get("REBERTH_CHROMIUM") or next(filter(None, map(shutil.which, _CHROMIUMS)), None)


@contextmanager
def chromium():
    """Yields a browser that can reach no host but 127.0.0.1. Meanwhile `asyncio.run` cannot be used."""
    from playwright.sync_api import sync_playwright

    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-quic",
    ]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=find_chromium(), args=flags)) as browser,
    ):
        yield browser
