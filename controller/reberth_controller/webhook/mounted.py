"""Serves a certificate that somebody else issues, such as cert-manager, from a mounted Secret."""

import asyncio
import logging
import ssl
from pathlib import Path
from typing import NoReturn

from reberth.kube.auth.tls import load_key_pair

log = logging.getLogger(__name__)

_PERIOD = 2.0


class MountedCertificate:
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

    async def keep(self, published: asyncio.Event) -> NoReturn:
        published.set()
        while True:
            await asyncio.sleep(_PERIOD)
            try:
                await self.load()
            except OSError as error:
                log.warning("Keeping the webhook's last certificate. %s", error)
