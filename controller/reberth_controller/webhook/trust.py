"""Keeps the API server trusting every replica: the Secret, the caBundle and the certificate in use."""

import asyncio
import base64
import logging
import ssl
import tempfile
from datetime import UTC, datetime
from typing import NoReturn

from reberth.api import names
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict, KubeError
from reberth.kube.client.kinds import SECRET, WEBHOOK_CONFIGURATION
from reberth_controller.webhook.certificates import Identity, issue
from reberth_controller.webhook.decision import ROUTE_PATH, ROUTE_WEBHOOK

log = logging.getLogger(__name__)

PERIOD = 2.0
"""Seconds between looks at the Secret and the configuration."""
_RETRY = 0.1


class Trust:
    def __init__(self, api: Api, namespace: str, url: str | None, url_host: str | None) -> None:
        self._api, self._namespace, self._url = api, namespace, url
        service = f"{names.WEBHOOK_SERVICE}.{namespace}"
        self._hosts = [names.WEBHOOK_SERVICE, service, f"{service}.svc", f"{service}.svc.cluster.local"]
        self._hosts += [url_host] if url_host else []
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        """A renewed certificate is loaded into this, and new connections get it."""
        self._serving: Identity | None = None
        self._published: Identity | None = None

    async def load(self) -> None:
        """Returns once `context` has a certificate."""
        while self._serving is None:
            try:
                self._serve(await self._current_identity())
            except KubeError as error:
                await _back_off(error)

    async def keep(self, published: asyncio.Event) -> NoReturn:
        """Sets `published` once the configuration trusts this replica."""
        while True:
            try:
                await self._reconcile()
            except KubeError as error:
                await _back_off(error)
            else:
                published.set()
                await asyncio.sleep(PERIOD)

    async def _reconcile(self) -> None:
        # In this order, the patch conflicts if another replica has published a newer bundle than ours.
        configuration = await self._api.get(WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
        identity = await self._current_identity()
        await self._publish(configuration, identity)
        # API servers learn of a bundle by watching, so a certificate that is still trusted serves one
        # period more. One that is not, because the Secret was deleted, is replaced at once.
        settled = identity == self._published
        if settled or self._serving is None or self._serving.authorities[0] not in identity.authorities:
            self._serve(identity)
        self._published = identity

    async def _current_identity(self) -> Identity:
        """Replicas may race here: all but one get a Conflict, and then read what the winner wrote."""
        secret = await self._api.find(SECRET, names.WEBHOOK_SECRET, self._namespace)
        now, stored = datetime.now(UTC), None
        if secret is not None:
            try:
                stored = Identity.from_secret(secret.get("data", {}))
            except ValueError as error:
                log.warning("Replacing the Secret %s/%s: %s", self._namespace, names.WEBHOOK_SECRET, error)
        if stored and stored.serves(self._hosts, now):
            return stored
        identity = issue(self._hosts, now, stored)
        if secret is None:
            metadata = {"name": names.WEBHOOK_SECRET, "labels": {"app.kubernetes.io/name": "reberth"}}
            body = {"metadata": metadata, "type": "kubernetes.io/tls", "data": identity.to_secret()}
            await self._api.create(SECRET, body, self._namespace)
        else:
            await self._api.replace(SECRET, secret | {"data": identity.to_secret()})
        log.info("Issued a webhook certificate, valid until %s", identity.certificate.not_valid_after_utc)
        return identity

    async def _publish(self, configuration: Json, identity: Identity) -> None:
        stale = []
        for entry in configuration.get("webhooks", ()):
            wanted: Json = {"caBundle": identity.to_secret()["ca.crt"]}
            if self._url is not None:
                url = self._url.rstrip("/") + ROUTE_PATH if entry["name"] == ROUTE_WEBHOOK else self._url
                wanted |= {"url": url, "service": None}
            if any(entry["clientConfig"].get(field) != value for field, value in wanted.items()):
                stale.append({"name": entry["name"], "clientConfig": wanted})
        if stale:
            metadata = {"resourceVersion": configuration["metadata"]["resourceVersion"]}
            patch = {"metadata": metadata, "webhooks": stale}
            await self._api.patch(
                WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION, patch, style="strategic"
            )

    def _serve(self, identity: Identity) -> None:
        if identity == self._serving:
            return
        data = identity.to_secret()
        with tempfile.NamedTemporaryFile() as file:  # ssl reads a key only from a file
            file.write(base64.b64decode(data["tls.crt"]) + identity.key)
            file.flush()
            self.context.load_cert_chain(file.name)
        self._serving = identity


async def _back_off(error: KubeError) -> None:
    if isinstance(error, Conflict):
        await asyncio.sleep(_RETRY)
    else:
        log.warning("Cannot bring the webhook's certificate and configuration up to date: %s", error)
        await asyncio.sleep(PERIOD)
