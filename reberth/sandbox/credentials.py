"""The keys, certificates and kubeconfigs of one sandbox. They live in its private folder and end with it."""

import base64
import json
import secrets
import ssl
from datetime import UTC, datetime
from pathlib import Path

from reberth.sandbox.processes import LOOPBACK
from reberth.serving.certificates import issue

USER = "ml-user"
"""A user whom the API server knows, and who starts with no rights."""


class SandboxKeys:
    """Writes a sandbox's keys and tokens. One certificate serves etcd, its client and the API server."""

    def __init__(self, folder: Path) -> None:
        self.authority = folder / "ca.crt"
        self.certificate = folder / "loopback.crt"
        self.key = folder / "loopback.key"
        self.signing_key = folder / "service-accounts.key"
        self.token_file = folder / "tokens.csv"
        self.admin_token = secrets.token_urlsafe()
        self.scheduler_token = secrets.token_urlsafe()
        self.user_token = secrets.token_urlsafe()
        self.token_file.write_text(
            f"{self.admin_token},admin,admin,system:masters\n"
            f"{self.scheduler_token},system:kube-scheduler,kube-scheduler\n"
            f"{self.user_token},{USER},{USER}\n"
        )
        server, signer = (issue([LOOPBACK], datetime.now(UTC), sandbox=True) for _ in range(2))
        self.authority.write_bytes(server.authorities_pem)
        self.certificate.write_bytes(server.certificate_pem)
        self.key.write_bytes(server.key)
        # The API server finds no public key in a PKCS #8 private key, but does in a certificate.
        self.signing_key.write_bytes(signer.key + signer.certificate_pem)

    def write_kubeconfig(self, path: Path, url: str, token: str, namespace: str | None = None) -> Path:
        path.touch(0o600)
        path.write_text(self.kubeconfig(url, token, namespace))
        return path

    def kubeconfig(self, url: str, token: str, namespace: str | None = None) -> str:
        authority = base64.b64encode(self.authority.read_bytes()).decode()
        name = "reberth-sandbox"
        context = {"cluster": name, "user": name} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority-data": authority}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": context}],
            "current-context": name,
        }
        return json.dumps(config, indent=2)

    def server_context(self) -> ssl.SSLContext:
        """Returns a TLS context for a further server on loopback, which the sandbox's clients trust."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context
