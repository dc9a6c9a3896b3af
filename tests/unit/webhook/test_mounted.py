import asyncio
import base64
import ssl
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from reberth.serving.certificates import issue
from reberth_controller.webhook.certificates import MountedCertificate


def new_files():
    secret = issue(["webhook"], datetime.now(UTC)).to_secret()
    return {name: base64.b64decode(content) for name, content in secret.items()}


def shake_hands(context, files):
    """In memory. Raises unless the context serves a certificate of that authority."""
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    trusting = ssl.create_default_context(cadata=files["ca.crt"].decode())
    client = trusting.wrap_bio(back, there, server_hostname="webhook")
    for side in client, context.wrap_bio(there, back, server_side=True):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert()["serialNumber"]


def test_a_renewed_certificate_is_served_and_a_broken_one_leaves_the_last_in_use(tmp_path):
    mounted, first, second = MountedCertificate(tmp_path), new_files(), new_files()

    def mount(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        asyncio.run(mounted.load())

    with pytest.raises(OSError, match="must hold a"):
        mount({})
    mount(first)
    serial = shake_hands(mounted.context, first)
    for broken in {"tls.crt": second["tls.crt"]}, {"tls.key": b""}, {"tls.crt": b"\xff"}:
        with pytest.raises(OSError, match="must hold a"):
            mount(first | broken)
        assert shake_hands(mounted.context, first) == serial
    mount(second)
    assert shake_hands(mounted.context, second) != serial
