"""Keeps the webhook's TLS certificate current, whether it is mounted or self-signed."""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from reberth.api import names
from reberth.api.kinds import SECRET, WEBHOOK_CONFIGURATION, Kind
from reberth.kube.auth.tls import load_key_pair
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict, KubeError
from reberth.kube.retry import Backoff
from reberth.serving.certificates import CertificateBundle, issue
from reberth_controller.webhook.decision import ROUTE_PATH, ROUTE_WEBHOOK

log = logging.getLogger(__name__)
_PERIOD = 2.0
"""Seconds between checks of the mounted files, or of the Secret and the MutatingWebhookConfiguration."""

Publish = Callable[[str | None], Awaitable[None]]
"""Keeps a further webhook configuration current, given the caBundle unless somebody else keeps that."""


class MountedCertificate:
    """Serves a certificate that somebody else issues, such as cert-manager, from a mounted Secret."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._serving: list[bytes] = []
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        """The server's TLS context. A renewed certificate is loaded into it, for new connections."""

    async def load(self) -> None:
        """Loads tls.crt and tls.key if they have changed. Raises OSError unless they are a pair."""
        try:
            pair = [(self._folder / name).read_bytes() for name in ("tls.crt", "tls.key")]
            if pair != self._serving:
                # A load that fails half-way spoils its context, so the first one is a trial.
                for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.context):
                    load_key_pair(context, *pair)
        except OSError as error:
            raise OSError(f"{self._folder} must hold a tls.crt and its tls.key: {error}") from error
        self._serving = pair

    async def keep(self, published: asyncio.Event, also: Publish | None = None) -> NoReturn:
        while True:
            if also:
                await also(None)
            published.set()
            await asyncio.sleep(_PERIOD)
            try:
                await self.load()
            except OSError as error:
                log.warning("Keeping the webhook's last certificate. %s", error)


class SelfSignedCertificate:
    """Issues a certificate, shares it among replicas in a Secret, and publishes its caBundle."""

    def __init__(self, api: Api, namespace: str, url: str | None, url_host: str | None) -> None:
        self._api, self._namespace, self._url = api, namespace, url
        service = f"{names.WEBHOOK_SERVICE}.{namespace}"
        self._hosts = [names.WEBHOOK_SERVICE, service, f"{service}.svc", f"{service}.svc.cluster.local"]
        self._hosts += [url_host] if url_host else []
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        """The server's TLS context. A renewed certificate is loaded into it, for new connections."""
        self._serving: CertificateBundle | None = None
        self._published: CertificateBundle | None = None
        self._backoff = Backoff(longest=_PERIOD)

    async def load(self) -> None:
        """Loads the Secret's certificate into the TLS context, issuing one if need be. Retries until done."""
        while self._serving is None:
            try:
                self._serve(await self._current_bundle())
            except KubeError as error:
                await self._back_off(error)

    async def keep(self, published: asyncio.Event, also: Publish | None = None) -> NoReturn:
        """Renews the certificate and caBundle for ever. Sets `published` once this replica is trusted."""
        while True:
            try:
                await self._reconcile(also)
            except KubeError as error:
                await self._back_off(error)
            else:
                published.set()
                self._backoff.reset()
                await asyncio.sleep(_PERIOD)

    async def _reconcile(self, also: Publish | None) -> None:
        # In this order, the patch conflicts if another replica has published a newer bundle than ours.
        configuration = await self._api.get(WEBHOOK_CONFIGURATION, names.WEBHOOK_CONFIGURATION)
        bundle = await self._current_bundle()
        await self._publish(configuration, bundle)
        if also:
            await also(bundle.to_secret()["ca.crt"])
        # API servers learn of a bundle by watching, so a certificate that is still trusted serves one
        # period more. One that is not, because the Secret was deleted, is replaced at once.
        settled = bundle == self._published
        if settled or self._serving is None or self._serving.authorities[0] not in bundle.authorities:
            self._serve(bundle)
        self._published = bundle

    async def _current_bundle(self) -> CertificateBundle:
        """Returns the Secret's certificate, issuing one if due. If replicas race, all but one conflict."""
        secret = await self._api.find(SECRET, names.WEBHOOK_SECRET, self._namespace)
        now, stored = datetime.now(UTC), None
        if secret is not None:
            try:
                stored = CertificateBundle.from_secret(secret.get("data", {}))
            except ValueError as error:
                log.warning("Replacing the Secret %s/%s: %s", self._namespace, names.WEBHOOK_SECRET, error)
        if stored and stored.serves(self._hosts, now):
            return stored
        bundle = issue(self._hosts, now, stored)
        if secret is None:
            metadata = {"name": names.WEBHOOK_SECRET, "labels": {"app.kubernetes.io/name": "reberth"}}
            body = {"metadata": metadata, "type": "kubernetes.io/tls", "data": bundle.to_secret()}
            await self._api.create(SECRET, body, self._namespace)
        else:
            await self._api.replace(SECRET, secret | {"data": bundle.to_secret()})
        log.info("Issued a webhook certificate, valid until %s", bundle.certificate.not_valid_after_utc)
        return bundle

    async def _publish(self, configuration: Json, bundle: CertificateBundle) -> None:
        def wanted(entry: Json) -> Json:
            trust: Json = {"caBundle": bundle.to_secret()["ca.crt"]}
            if self._url is None:
                return trust
            url = self._url.rstrip("/") + ROUTE_PATH if entry["name"] == ROUTE_WEBHOOK else self._url
            return trust | {"url": url, "service": None}

        await update_client_configs(self._api, WEBHOOK_CONFIGURATION, configuration, wanted)

    def _serve(self, bundle: CertificateBundle) -> None:
        if bundle != self._serving:
            load_key_pair(self.context, bundle.certificate_pem, bundle.key)
            self._serving = bundle

    async def _back_off(self, error: KubeError) -> None:
        if not isinstance(error, Conflict):
            log.warning("Cannot bring the webhook's certificate and configuration up to date: %s", error)
        await asyncio.sleep(self._backoff.next())


async def update_client_configs(
    api: Api, kind: Kind, configuration: Json, wanted_for: Callable[[Json], Json]
) -> None:
    """Sets the wanted fields in each webhook's `clientConfig`. Conflicts if the configuration has changed."""
    stale = []
    for entry in configuration.get("webhooks", ()):
        wanted = wanted_for(entry)
        if any(entry["clientConfig"].get(field) != value for field, value in wanted.items()):
            stale.append({"name": entry["name"], "clientConfig": wanted})
    if stale:
        meta = configuration["metadata"]
        patch = {"metadata": {"resourceVersion": meta["resourceVersion"]}, "webhooks": stale}
        await api.patch(kind, meta["name"], patch, style="strategic")
