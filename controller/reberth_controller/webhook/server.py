"""Runs the webhook in one replica."""

import asyncio
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api
from reberth.serving.server import serve
from reberth_controller.webhook.app import webhook_app
from reberth_controller.webhook.holds import HoldIndex
from reberth_controller.webhook.mounted import MountedCertificate
from reberth_controller.webhook.self_signed import SelfSignedCertificate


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
) -> NoReturn:
    """Serves until it is cancelled. The caller runs `cache`, and `api` must write whoever leads.

    With `url`, listens on that URL's port and points the webhook configuration there. A URL that the API
    server would not take is a ValueError, and a port that is taken an OSError. With `cert_dir`, somebody
    else issues the certificate and keeps the configuration.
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
    unsubscribe = cache.subscribe(holds.update)
    try:
        await certificate.load()
        await cache.until(lambda: cache.synced, None)
        async with serve(webhook_app(holds), host, port, tls=certificate.context):
            await certificate.keep(ready)
    finally:
        unsubscribe()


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
