"""The keys, certificates and kubeconfigs of one sandbox. They live in its private folder and end with it."""

import base64
import ipaddress
import json
import secrets
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from reberth.sandbox.processes import LOOPBACK


class SandboxKeys:
    """One certificate serves etcd and the API server, and lets the second into the first."""

    def __init__(self, folder: Path) -> None:
        self.authority = folder / "ca.crt"
        self.certificate = folder / "loopback.crt"
        self.key = folder / "loopback.key"
        self.signing_key = folder / "service-accounts.key"
        self.token_file = folder / "tokens.csv"
        self.admin_token = secrets.token_urlsafe()
        self.scheduler_token = secrets.token_urlsafe()
        self.token_file.write_text(
            f"{self.admin_token},admin,admin,system:masters\n"
            f"{self.scheduler_token},system:kube-scheduler,kube-scheduler\n"
        )
        _new_key(self.signing_key)
        self._issue_certificates()

    def write_kubeconfig(self, path: Path, url: str, token: str) -> Path:
        path.touch(0o600)
        path.write_text(self.kubeconfig(url, token))
        return path

    def kubeconfig(self, url: str, token: str) -> str:
        authority = base64.b64encode(self.authority.read_bytes()).decode()
        name = "reberth-sandbox"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority-data": authority}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        return json.dumps(config, indent=2)

    def server_context(self) -> ssl.SSLContext:
        """For a further server on loopback that the sandbox's clients are to trust."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def _issue_certificates(self) -> None:
        authority_key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # signing only
        authority = (
            _unsigned(_AUTHORITY, authority_key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
        )
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
        address = x509.IPAddress(ipaddress.ip_address(LOOPBACK))
        loopback = (
            _unsigned("loopback", _new_key(self.key))
            .add_extension(x509.SubjectAlternativeName([address]), critical=False)
            .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
            .add_extension(issuer, critical=False)
        )
        for path, unsigned in (self.authority, authority), (self.certificate, loopback):
            signed = unsigned.sign(authority_key, hashes.SHA256())
            path.write_bytes(signed.public_bytes(serialization.Encoding.PEM))


_AUTHORITY = "reberth-sandbox"


def _new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    path.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    return key


def _unsigned(name: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={_AUTHORITY}"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
