"""Credentials from a kubeconfig in memory. No others are sent, and they stay out of files and errors."""

import asyncio
import re
import ssl
import tempfile
from collections import deque
from types import SimpleNamespace
from typing import Self

from reberth.kube.auth import plugins
from reberth.kube.auth.credentials import Credentials
from reberth.kube.auth.kubeconfig import Kubeconfig, data_of, read_kubeconfig, text_of
from reberth.kube.client.errors import ConfigError

_HIDDEN = "[hidden]"
_PIECE = 12
"""So many characters of a token are hidden wherever they stand: an error may quote only a part."""
_LONGEST_ERROR = 4096
_PLUGIN_SECONDS = 30.0


class SecretCredentials(Credentials):
    def __init__(self, config: Kubeconfig) -> None:
        self._config = config
        self._tokens = deque[str](maxlen=4)  # a call may still be under way with an earlier one
        self._authority = self._client_certificate = self._client_key = b""
        name = text_of(config.cluster, "tls-server-name") or None
        settings = SimpleNamespace(host=config.server, tls_server_name=name, proxy=config.proxy, api_key={})
        super().__init__(settings, self._read, in_cluster=False)

    @classmethod
    async def parse(cls, data: bytes, *, allow_unsafe: bool = False) -> Self:
        """A ConfigError's text is a clause about the kubeconfig, and quotes nothing of it."""
        self = await asyncio.to_thread(lambda: cls(read_kubeconfig(data, allow_unsafe=allow_unsafe)))
        try:
            async with asyncio.timeout(_PLUGIN_SECONDS):
                await self._read()
        except TimeoutError:
            raise ConfigError(f"its user gave no credentials within {_PLUGIN_SECONDS:g} s") from None
        self.tls, self._certificate = self._tls_context(), self._read_certificate()
        return self

    def redact(self, text: str) -> str:
        text = text[:_LONGEST_ERROR]
        hidden = bytearray(len(text))
        for token in self._tokens:
            size = min(_PIECE, len(token))
            pieces = {token[at : at + size] for at in range(len(token) - size + 1)}
            for at in range(len(text) - size + 1):
                if text[at : at + size] in pieces:
                    hidden[at : at + size] = b"\1" * size
        for found in reversed(list(re.finditer(b"\1+", hidden))):
            text = text[: found.start()] + _HIDDEN + text[found.end() :]
        return text

    def scrub(self, reply: bytes) -> bytes:
        for token in self._tokens:
            if len(token) >= _PIECE:  # a shorter one could be part of any name
                reply = reply.replace(token.encode(), _HIDDEN.encode())
        return reply

    async def _read(self) -> None:
        cluster, user = self._config.cluster, self._config.user
        authority, certificate, key = [
            data_of(entry, f"{field}-data") or await plugins.read_file(entry, field)
            for entry, field in (
                (cluster, "certificate-authority"),
                (user, "client-certificate"),
                (user, "client-key"),
            )
        ]
        token = (await plugins.read_file(user, "tokenFile")).decode("latin-1").strip()
        token = token or text_of(user, "token")
        if user.get("exec"):
            given = await plugins.run_plugin(user["exec"], self.server)
            token = text_of(given, "token") or token
            certificate = text_of(given, "clientCertificateData").encode() or certificate
            key = text_of(given, "clientKeyData").encode() or key
        elif user.get("auth-provider"):
            token = await plugins.ask_provider(user["auth-provider"], self.server)
        if re.search(r"[^!-~]", token):
            raise ConfigError("its token has a space, a line break or a character outside ASCII")
        if bool(certificate) != bool(key):
            raise ConfigError("its user needs both client-certificate-data and client-key-data")
        if not token and not certificate:
            raise ConfigError("its user has neither a token nor a client certificate")
        if token and token not in self._tokens:
            self._tokens.append(token)
        self._settings.api_key["BearerToken"] = token and f"Bearer {token}"
        self._authority, self._client_certificate, self._client_key = authority, certificate, key

    def _read_certificate(self) -> bytes:
        return self._authority + self._client_certificate

    def _tls_context(self) -> ssl.SSLContext:
        try:
            authority = self._authority.decode("ascii", "ignore") if self._authority else None
            if authority == "":  # it would stand for the system's
                raise ValueError
            context = ssl.create_default_context(cadata=authority)
        except (ssl.SSLError, ValueError):
            raise ConfigError("its certificate authority is not a certificate in PEM") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self._config.cluster.get("insecure-skip-tls-verify") is True:
            if self._authority:
                raise ConfigError("it has both a certificate authority and insecure-skip-tls-verify")
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self._client_certificate:
            _present(context, self._client_certificate, self._client_key)
        return context


def _present(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Python loads a key only from a file. These have no name, so that not even a kill leaves them behind."""
    with tempfile.TemporaryFile() as public, tempfile.TemporaryFile() as private:
        for file, data in (public, certificate), (private, key):
            file.write(data)
            file.seek(0)
        try:
            context.load_cert_chain(f"/dev/fd/{public.fileno()}", f"/dev/fd/{private.fileno()}", password="")
        except ssl.SSLError:
            raise ConfigError("its client certificate and key are not a pair in unencrypted PEM") from None
