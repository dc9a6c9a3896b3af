"""Answers AdmissionReviews over HTTP. No answer from here ever denies a pod."""

import logging

import msgspec
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from starlette.requests import ClientDisconnect

from reberth.kube.client.api import Json
from reberth.serving.server import new_app
from reberth_controller.runtime.metrics import WEBHOOK_DECISIONS
from reberth_controller.webhook.decision import ROUTE_PATH, NewPod, needs_gate, patch_for, route
from reberth_controller.webhook.holds import HoldIndex

log = logging.getLogger(__name__)

MAX_BODY = 8 * 2**20
"""Well above the 3 MiB that the API server itself accepts."""


class _Kind(msgspec.Struct):
    kind: str = ""


class _Request(msgspec.Struct):
    uid: str
    kind: _Kind = msgspec.field(default_factory=_Kind)
    operation: str = ""
    namespace: str = ""
    object: msgspec.Raw = msgspec.Raw(b"null")


class _Review(msgspec.Struct):
    request: _Request


def webhook_app(holds: HoldIndex) -> FastAPI:
    app = new_app()

    @app.post("/{path:path}")
    async def admit(http: Request) -> Response:
        # Without a UID there is no review to answer. The API server admits the pod after an HTTP error.
        body = bytearray()
        try:
            async for chunk in http.stream():
                body += chunk
                if len(body) > MAX_BODY:
                    return PlainTextResponse(f"The request is larger than {MAX_BODY} bytes\n", 413)
            request = msgspec.json.decode(body, type=_Review).request
        except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
            return PlainTextResponse(f"The request is not an AdmissionReview: {error}\n", 400)
        changes = _changes(request, holds, routing=http.scope["path"].endswith(ROUTE_PATH))
        review = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": {"uid": request.uid, "allowed": True, **changes},
        }
        return Response(msgspec.json.encode(review), media_type="application/json")

    return app


def _changes(request: _Request, holds: HoldIndex, *, routing: bool) -> Json:
    if (request.operation, request.kind.kind) != ("CREATE", "Pod"):
        return {}
    try:
        pod = msgspec.json.decode(request.object, type=NewPod)
    except (msgspec.DecodeError, UnicodeError) as error:
        log.warning("Admitted a pod in %s unread: %s", request.namespace, error)
        WEBHOOK_DECISIONS.labels("unread").inc()
        return {"warnings": [f"Reberth could not read this pod, and left it as it is: {error}"]}
    patch = route(pod) if routing else patch_for(pod, request.namespace, holds)
    if not routing:  # the same pod passes the gate's webhook too, and is counted there
        WEBHOOK_DECISIONS.labels("gated" if needs_gate(pod, request.namespace, holds) else "passed").inc()
    # msgspec writes bytes as base64, which is how a review carries its patch.
    return {"patchType": "JSONPatch", "patch": msgspec.json.encode(patch)} if patch else {}
