"""Serves the webhook in one replica, and answers AdmissionReviews. No answer ever denies a new pod."""

import asyncio
import logging
from contextlib import nullcontext
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

import msgspec
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from starlette.requests import ClientDisconnect

from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api, Json
from reberth.serving.server import new_app, serve
from reberth_controller.runtime.metrics import WEBHOOK_DECISIONS
from reberth_controller.webhook.certificates import MountedCertificate, SelfSignedCertificate
from reberth_controller.webhook.decision import ROUTE_PATH, HoldIndex, NewPod, needs_gate, patch_for, route
from reberth_controller.webhook.evictions.endpoint import EvictionWebhook
from reberth_controller.webhook.evictions.settings import Interception

log = logging.getLogger(__name__)

MAX_BODY = 8 * 2**20
"""Well above the 3 MiB that the API server itself accepts."""


async def serve_webhook(
    api: Api,
    cache: ClusterCache,
    *,
    namespace: str,
    host: str,
    port: int,
    url: str | None,
    ready: asyncio.Event,
    cert_dir: Path | None = None,
    interception: Interception | None = None,
) -> NoReturn:
    """Serves the admission webhook over TLS until cancelled, and sets `ready` once it is trusted.

    The caller runs `cache`, and `api` must be able to write even when this replica does not lead.
    With `url`, listens on that URL's port and points the webhook configuration there. A URL that the API
    server would not take is a ValueError, and a port that is taken an OSError. With `cert_dir`, somebody
    else issues the certificate and keeps the caBundle. With `interception`, it answers evictions too.
    """
    if url is not None and cert_dir is not None:
        raise ValueError(
            "Give --webhook-url or --webhook-cert-dir, not both: the URL needs its own certificate"
        )
    url_host, port = (None, port) if url is None else _address(url)
    certificate = (
        MountedCertificate(cert_dir) if cert_dir else SelfSignedCertificate(api, namespace, url, url_host)
    )
    holds = HoldIndex(namespace, cache.ledger.pods.values())
    with cache.subscribed(holds.update):
        await certificate.load()
        await cache.until(lambda: cache.synced, None)
        evictions = EvictionWebhook(api, cache, interception, namespace, url) if interception else None
        async with (
            evictions.running() if evictions else nullcontext(),
            serve(webhook_app(holds, evictions), host, port, tls=certificate.context),
        ):
            await certificate.keep(ready, evictions.registration.publish if evictions else None)


def _address(url: str) -> tuple[str, int]:
    problem = f"The webhook's URL must look like https://HOST:PORT, with no user, query or fragment: {url!r}"
    try:
        parts = urlsplit(url)
        port = 443 if parts.port is None else parts.port
    except ValueError as error:
        raise ValueError(problem) from error
    extras = "@" in parts.netloc or parts.query or parts.fragment
    if parts.scheme != "https" or not parts.hostname or not port or extras or not url.isascii():
        raise ValueError(problem)
    return parts.hostname, port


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


def webhook_app(holds: HoldIndex, evictions: EvictionWebhook | None = None) -> FastAPI:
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
        if evictions and request.kind.kind == "Eviction":
            changes = await evictions.respond(http.scope["path"], body)
        else:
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
