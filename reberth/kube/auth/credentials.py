"""Finds the API server, and keeps the proof of who we are current.

The `kubernetes` package reads kubeconfigs, runs exec plugins and reads the in-cluster account. It never
refreshes a kubeconfig's token, and it reads KUBECONFIG once, on import: both are made good here.
"""

import asyncio
import logging
import os
import ssl
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Self

from reberth.kube.client.errors import ConfigError

log = logging.getLogger(__name__)

REFRESH_SECONDS = 60.0
PLUGIN_SECONDS = 120.0
"""An exec plugin may be waiting for its user to log in."""


class Credentials:
    def __init__(self, settings: Any, reload: Callable[[], Awaitable[None]], *, in_cluster: bool) -> None:
        self._settings = settings
        self._reload = reload
        self._lock = asyncio.Lock()
        self._due = time.monotonic() + REFRESH_SECONDS
        self.in_cluster = in_cluster
        self.server: str = settings.host
        self.server_name: str | None = settings.tls_server_name
        self.proxy: str | None = settings.proxy
        self._certificate = self._read_certificate()
        self.tls = self._tls_context()

    @classmethod
    async def load(cls, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> Self:
        """Takes the first of: the file given, KUBECONFIG, the in-cluster account, ~/.kube/config."""
        paths = os.fspath(kubeconfig) if kubeconfig else os.environ.get("KUBECONFIG", "")
        in_cluster = not paths and not context and "KUBERNETES_SERVICE_HOST" in os.environ
        paths = paths or "~/.kube/config"
        source = "the in-cluster service account" if in_cluster else f"the kubeconfig {paths}"
        if not in_cluster and not any(sizes := _sizes(paths)):
            way_out = "Check the path" if kubeconfig else "Set KUBECONFIG to your cluster's"
            problem = f"The kubeconfig {paths} is empty" if sizes else f"There is no kubeconfig at {paths}"
            raise ConfigError(f"{problem}. {way_out}.")

        import kubernetes.aio  # takes a third of a second, which `--help` should not pay

        package: Any = kubernetes.aio
        settings = package.client.Configuration()
        settings.proxy = None
        try:
            if in_cluster:

                async def reload() -> None:
                    package.config.load_incluster_config(settings, try_refresh_token=False)

                await reload()
            else:
                async with asyncio.timeout(PLUGIN_SECONDS):
                    loader = await package.config.load_kube_config(
                        paths, context, settings, persist_config=False
                    )

                # The loader keeps the context that it chose: `kubectl config use-context` in another
                # terminal must not move a running command to another cluster.
                async def reload() -> None:
                    await loader.load_and_set(settings)

            return cls(settings, reload, in_cluster=in_cluster)
        except Exception as error:  # a damaged file surfaces as nearly any type
            cause = " ".join(str(error).split()) or type(error).__name__
            raise ConfigError(f"Cannot use {source}: {cause}") from error

    async def authorization(self) -> str | None:
        """The value of the Authorization header."""
        if time.monotonic() >= self._due:
            async with self._lock:
                if time.monotonic() >= self._due:
                    await self._refresh()
        token: str | None = self._settings.api_key.get("BearerToken")
        return token.strip() if token else None

    def expire(self) -> None:
        """The server refused these: load them again before the next call."""
        self._due = 0.0

    def redact(self, text: str) -> str:
        """An error's text, fit to show. A cluster that the user chose is trusted not to quote credentials."""
        return text

    def scrub(self, reply: bytes) -> bytes:
        """The same for a whole reply."""
        return reply

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(PLUGIN_SECONDS):
                await self._reload()
            if (certificate := self._read_certificate()) != self._certificate:
                self.tls, self._certificate = self._tls_context(), certificate
        except Exception as error:  # what we have may still be good, and the server is the judge of that
            log.warning("Cannot refresh the credentials for %s: %r", self.server, error)
        self._due = time.monotonic() + REFRESH_SECONDS

    def _read_certificate(self) -> bytes:
        return Path(self._settings.cert_file).read_bytes() if self._settings.cert_file else b""

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self._settings.ssl_ca_cert)
        # Python 3.13 turned this on. Many clusters' CAs fail it, and kubectl accepts them.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self._settings.cert_file:
            context.load_cert_chain(self._settings.cert_file, self._settings.key_file)
        if not self._settings.verify_ssl:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


def _sizes(paths: str) -> list[int]:
    files = [Path(path).expanduser() for path in paths.split(os.pathsep) if path]
    return [file.stat().st_size for file in files if file.is_file()]
