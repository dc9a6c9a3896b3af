"""Turns the webhook for evictions on in a sandbox, as the chart's `evictions.enabled` does."""

import re

import urllib3

from reberth.manifests import eviction_objects
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

FLAG = "--intercept-evictions"

_PASSED = re.compile(r'^reberth_eviction_decisions_total\{decision="passed"\} (\S+)', re.M)


def intercept_evictions(box: Sandbox, *flags: str) -> None:
    """Installs the webhook, and restarts the controller to serve it, with these further flags."""
    install_webhook(box)
    box.controller.kill()
    box.controller.start(FLAG, *flags)
    wait_until_called(box, box.controller.url)


def install_webhook(box: Sandbox) -> None:
    for item in eviction_objects():
        box.client.apply(item)


def wait_until_called(box: Sandbox, controller_url: str) -> None:
    """Waits until that controller has counted the eviction of a pod that does not exist."""
    path = box.client.path("Pod", "default", "no-such-pod", "eviction")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "no-such-pod"}}

    def passed() -> float:
        found = _PASSED.search(urllib3.request("GET", f"{controller_url}/metrics").data.decode())
        return float(found[1]) if found else 0.0

    def is_counted() -> bool:
        before = passed()
        try:
            box.client.request("POST", path, eviction)
        except RequestFailed as error:
            if error.status != 404:
                raise
        return passed() > before

    wait_for(is_counted, "the API server to call the webhook for evictions")
