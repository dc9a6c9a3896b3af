"""Issues and checks self-signed serving certificates, for the webhook and for the sandbox.

Each certificate has an authority of its own, whose key signs once and is never stored. The bundle lists that
authority first, then the earlier ones that have not expired: other replicas may still be serving under them.
"""

import base64
import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LIFETIME = timedelta(days=365)
RENEW_BEFORE = LIFETIME / 3
_CLOCK_SKEW = timedelta(hours=1)
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True, slots=True)
class CertificateBundle:
    authorities: tuple[x509.Certificate, ...]
    certificate: x509.Certificate
    key: bytes

    @classmethod
    def from_secret(cls, data: Mapping[str, str]) -> Self:
        """Reads a Secret's data. Raises ValueError unless it has a certificate, its key and its CA."""
        try:
            bundle, chain, key = (base64.b64decode(data[name]) for name in ("ca.crt", "tls.crt", "tls.key"))
            authorities = tuple(x509.load_pem_x509_certificates(bundle))
            certificate = x509.load_pem_x509_certificate(chain)
            certificate.verify_directly_issued_by(authorities[0])
            certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            if serialization.load_pem_private_key(key, None).public_key() != certificate.public_key():
                raise ValueError("tls.key is not the key of tls.crt")
        except KeyError as error:
            raise ValueError(f"it has no {error.args[0]}") from error
        except InvalidSignature as error:
            raise ValueError("ca.crt did not sign tls.crt") from error
        except (TypeError, UnsupportedAlgorithm, x509.ExtensionNotFound) as error:
            raise ValueError(str(error)) from error
        return cls(authorities, certificate, key)

    @property
    def authorities_pem(self) -> bytes:
        return b"".join(authority.public_bytes(_PEM) for authority in self.authorities)

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(_PEM)

    def to_secret(self) -> dict[str, str]:
        files = {"ca.crt": self.authorities_pem, "tls.crt": self.certificate_pem, "tls.key": self.key}
        return {name: base64.b64encode(content).decode() for name, content in files.items()}

    @property
    def hosts(self) -> frozenset[str]:
        names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return frozenset(str(name.value) for name in names)

    def serves(self, hosts: Iterable[str], now: datetime) -> bool:
        """True if the certificate is valid for all of these hosts, and not yet due for renewal."""
        start, end = self.certificate.not_valid_before_utc, self.certificate.not_valid_after_utc
        wanted = {str(_general_name(host).value) for host in hosts}
        return start <= now < end - RENEW_BEFORE and wanted <= self.hosts


def issue(
    hosts: Iterable[str], now: datetime, previous: CertificateBundle | None = None, *, sandbox: bool = False
) -> CertificateBundle:
    """Returns a new serving certificate for the hosts, with its key and CA. A sandbox's suits clients too.

    The previous hosts are kept, or replicas with different URLs would replace each other's for ever.
    """
    name = "reberth-sandbox" if sandbox else "reberth-webhook"
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH, *([ExtendedKeyUsageOID.CLIENT_AUTH] if sandbox else [])]
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = _name(f"{name}-ca@{now.timestamp():.0f}")
    key_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())

    def draft(subject: x509.Name, owner: ec.EllipticCurvePrivateKey, *, ca: bool) -> x509.CertificateBuilder:
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=ca,
            crl_sign=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        return (
            x509.CertificateBuilder()
            .issuer_name(issuer)
            .subject_name(subject)
            .public_key(owner.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SKEW)
            .not_valid_after(now + LIFETIME)
            .add_extension(x509.BasicConstraints(ca=ca, path_length=0 if ca else None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(owner.public_key()), critical=False)
            .add_extension(key_id, critical=False)
        )

    all_hosts = sorted({*hosts, *(previous.hosts if previous else ())})
    authority = draft(issuer, authority_key, ca=True).sign(authority_key, hashes.SHA256())
    certificate = (
        draft(_name(name), key, ca=False)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, all_hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .sign(authority_key, hashes.SHA256())
    )
    earlier = [old for old in (previous.authorities if previous else ()) if old.not_valid_after_utc > now]
    key_pem = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return CertificateBundle((authority, *earlier), certificate, key_pem)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
