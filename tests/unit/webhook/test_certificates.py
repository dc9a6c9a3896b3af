import base64
from datetime import UTC, datetime, timedelta

import pytest

from reberth.serving.certificates import LIFETIME, RENEW_BEFORE, CertificateBundle, issue

NOW = datetime(2030, 1, 1, tzinfo=UTC)
HOSTS = ["hook.example", "127.0.0.1", "0:0:0:0:0:0:0:1"]


def test_certificate_serves_its_hosts_until_renewal_is_due():
    identity = CertificateBundle.from_secret(issue(HOSTS, NOW).to_secret())
    due = NOW + LIFETIME - RENEW_BEFORE
    assert identity.serves(HOSTS, NOW - timedelta(minutes=5))
    assert identity.serves(HOSTS, due - timedelta(seconds=1))
    assert not identity.serves(HOSTS, due)
    assert not identity.serves(HOSTS, NOW - timedelta(days=1))
    assert not identity.serves([*HOSTS, "other.example"], NOW)


def test_renewal_keeps_earlier_hosts_and_authorities_until_they_expire():
    first = issue(["a.example"], NOW)
    second = issue(["b.example"], NOW + LIFETIME * 0.7, first)
    third = issue(["b.example"], NOW + LIFETIME * 1.4, second)
    assert second.authorities[1:] == first.authorities
    assert third.authorities[1:] == second.authorities[:1]
    assert third.hosts == {"a.example", "b.example"}


@pytest.mark.parametrize("file", ["ca.crt", "tls.crt", "tls.key"])
def test_secret_with_a_missing_garbled_or_foreign_file_is_unusable(file):
    good, foreign = issue(HOSTS, NOW).to_secret(), issue(HOSTS, NOW).to_secret()
    with pytest.raises(ValueError, match=f"it has no {file}"):
        CertificateBundle.from_secret({name: content for name, content in good.items() if name != file})
    with pytest.raises(ValueError, match=file):
        CertificateBundle.from_secret(good | {file: foreign[file]})
    for garbled in (b"", b"\xff\x00", base64.b64decode(good[file])[:100]):
        with pytest.raises(ValueError, match="PEM"):
            CertificateBundle.from_secret(good | {file: base64.b64encode(garbled).decode()})
