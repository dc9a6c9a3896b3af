"""Builds TLS contexts from certificates and keys in memory, and leaves no key on disk."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reberth.kube.client.errors import ConfigError


def client_context(
    authority: bytes, certificate: bytes, key: bytes, *, verify: bool, prompt: bool
) -> ssl.SSLContext:
    """Returns a TLS context for calling an API server. With no `authority`, the system's CAs are trusted."""
    try:  # from memory, since the extender's container has no writable folder
        text = authority.decode("ascii", "ignore") + "\n"  # never empty, which would mean the system's CAs
        context = ssl.create_default_context(cadata=text if authority else None)
    except ssl.SSLError:
        raise ConfigError("its certificate authority is not a certificate in PEM") from None
    # Python 3.13 turned this on. Many clusters' CAs fail it, and kubectl accepts them.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    try:
        if certificate:
            load_key_pair(context, certificate, key or certificate, prompt=prompt)
    except ssl.SSLError:
        raise ConfigError("its client certificate and key are not a pair in unencrypted PEM") from None
    return context


def load_key_pair(context: ssl.SSLContext, certificate: bytes, key: bytes, *, prompt: bool = False) -> None:
    """Makes `context` present this certificate. With `prompt`, an encrypted key's password is asked for."""
    with _as_file(certificate) as public, _as_file(key) as private:
        context.load_cert_chain(public, private, password=None if prompt else "")


@contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    """Yields a temporary path with `data`, for `ssl`. Except on Windows, even a kill leaves no file."""
    if os.name == "nt":
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "pem")).write_bytes(data)
            yield str(path)
        return
    in_memory = hasattr(os, "memfd_create")  # not every build of Python has it
    with os.fdopen(os.memfd_create("pem"), "w+b") if in_memory else tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"
