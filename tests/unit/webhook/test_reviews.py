"""What the API server cannot be made to send."""

import asyncio
import base64
import json

import aiohttp
import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.model.pod import PodInfo
from reberth.serving.server import serve
from reberth_controller.webhook.decision import HoldIndex
from reberth_controller.webhook.server import MAX_BODY, serve_webhook, webhook_app

SOLO = {"metadata": {"name": "solo"}, "spec": {}}


def hold(uid):
    return PodInfo(
        uid=uid,
        name=uid,
        namespace="operator",
        requests={},
        labels={names.HOLD_LABEL: "drain"},
        annotations={names.HOLD_FOR_ANNOTATION: "ml/Pod/solo"},
    )


def review(pod, operation="CREATE"):
    request = {"uid": "u", "kind": {"kind": "Pod"}, "operation": operation, "namespace": "ml", "object": pod}
    return json.dumps({"request": request}).encode()


def post(*bodies):
    async def exchange():
        app = webhook_app(HoldIndex("operator", [hold("a")]))
        async with serve(app, "127.0.0.1", 0) as port, aiohttp.ClientSession() as session:
            for body in bodies:
                async with session.post(f"http://127.0.0.1:{port}/", data=body) as reply:
                    yield reply.status, await reply.text()

    async def collect():
        return [reply async for reply in exchange()]

    return asyncio.run(collect())


def test_workload_is_gated_until_its_last_hold_goes():
    first, second = hold("a"), hold("b")
    holds = HoldIndex("operator", [first, second])
    holds.update(first, replace(first, ready=True))
    holds.update(first, None)
    assert (holds.has("a"), holds.has("b"), holds.any_for(["ml/Pod/solo"])) == (False, True, True)
    holds.update(second, replace(second, terminating=True))
    assert (holds.has("b"), holds.any_for(["ml/Pod/solo"])) == (False, False)


def test_unreadable_pod_is_admitted_unchanged():
    pods = [None, [], "pod", {}, {"metadata": {"name": "solo"}}, SOLO | {"spec": {"schedulingGates": 3}}]
    not_utf8 = review(SOLO).replace(b"solo", b"\xff")
    for status, text in post(*map(review, pods), not_utf8, review(SOLO, "UPDATE")):
        response = json.loads(text)["response"]
        assert (status, response["uid"], response["allowed"], "patch" in response) == (200, "u", True, False)


@pytest.mark.filterwarnings("ignore:Sending a large body")
def test_what_is_no_review_gets_a_clear_error_and_the_next_is_served():
    deep = b'{"x":' + b"[" * 200_000
    *bad, oversized, good = post(
        b"", b"{}", b"\xff", review(SOLO)[:-5], deep, b" " * (MAX_BODY + 1), review(SOLO)
    )
    assert [(status, "not an AdmissionReview" in text) for status, text in bad] == [(400, True)] * 5
    assert oversized == (413, f"The request is larger than {MAX_BODY} bytes\n")
    [change] = json.loads(base64.b64decode(json.loads(good[1])["response"]["patch"]))
    assert change["value"] == [{"name": names.GATE}]


@pytest.mark.parametrize(
    "url",
    ["", "http://127.0.0.1:1", "https://", "https://127.0.0.1:x", "https://127.0.0.1:0", "https://[::1]?a"],
)
def test_url_that_the_api_server_would_refuse_is_an_error_at_once(url):
    serving = serve_webhook(None, None, namespace="n", host="127.0.0.1", port=0, url=url, ready=None)
    with pytest.raises(ValueError, match="must look like https://HOST:PORT"):
        asyncio.run(serving)
