import base64
import socket
import ssl
from datetime import UTC, datetime

from cryptography import x509

from reberth.api import names
from reberth.manifests import install_objects
from reberth.serving.certificates import LIFETIME, CertificateBundle, issue

OPERATOR = names.DEFAULT_NAMESPACE
SERVICE = f"{names.WEBHOOK_SERVICE}.{OPERATOR}.svc"
CONFIGURATION = ("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)
SECRET = ("Secret", names.WEBHOOK_SECRET, OPERATOR)


def client_configs(cluster):
    return [entry["clientConfig"] for entry in cluster.get(*CONFIGURATION)["webhooks"]]


def stored(cluster):
    return CertificateBundle.from_secret(cluster.get(*SECRET)["data"])


def served(cluster, replica):
    """The certificate on a new connection, checked as an API server checks that of the Service."""
    [bundle] = {config["caBundle"] for config in client_configs(cluster)}
    context = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection(("127.0.0.1", replica.port)) as plain,
        context.wrap_socket(plain, server_hostname=SERVICE) as connection,
    ):
        return x509.load_der_x509_certificate(connection.getpeercert(binary_form=True))


def test_replicas_that_start_together_agree_on_one_certificate(cluster, proxy, webhooks):
    creates = proxy.hold("POST", "/secrets", times=2)
    replicas = [webhooks.start(with_url=False, via=proxy.url, wait=False) for _ in range(2)]
    creates.wait(2)
    creates.release()
    cluster.wait_for(lambda: all(replica.ready.is_set() for replica in replicas))
    assert [served(cluster, replica) for replica in replicas] == [stored(cluster).certificate] * 2
    assert {config["service"]["name"] for config in client_configs(cluster)} == {names.WEBHOOK_SERVICE}
    assert len(proxy.writes) == 2, "one for the Secret, one for the configuration"


def test_renewal_needs_no_restart_and_leaves_no_gap_in_trust(cluster, proxy, webhooks, monkeypatch):
    replicas = [webhooks.start(with_url=False, via=proxy.url) for _ in range(2)]
    old = stored(cluster)
    refused = proxy.fail(500, "PATCH", "/mutatingwebhookconfigurations", times=None)
    monkeypatch.setattr(CertificateBundle, "serves", lambda self, *_: self != old)
    refused.wait(3)
    assert stored(cluster) != old
    assert [served(cluster, replica) for replica in replicas] == [old.certificate] * 2
    refused.release()
    # `served` raises if any connection on the way is not trusted.
    cluster.wait_for(
        lambda: {served(cluster, replica) for replica in replicas} == {stored(cluster).certificate}
    )


def test_old_or_broken_secret_is_replaced(cluster, webhooks):
    aged = issue([SERVICE], datetime.now(UTC) - LIFETIME * 2)
    metadata = {"name": names.WEBHOOK_SECRET, "namespace": OPERATOR}
    cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": aged.to_secret()})
    replica = webhooks.start(with_url=False)
    first = served(cluster, replica)
    assert first.not_valid_after_utc > datetime.now(UTC) + LIFETIME / 2

    def serves_another():
        try:
            return served(cluster, replica) != first
        except ssl.SSLCertVerificationError:
            return False

    cluster.patch("Secret", names.WEBHOOK_SECRET, {"stringData": {"tls.key": "garbled"}}, OPERATOR)
    cluster.wait_for(serves_another)


def test_configuration_that_comes_late_or_is_replaced_is_filled_in(cluster, proxy, webhooks):
    [plain] = (item for item in install_objects() if item["kind"] == CONFIGURATION[0])
    uid = webhooks.hold("hold", "ml/Pod/solo")
    cluster.delete(*CONFIGURATION)
    replica = webhooks.start(via=proxy.url, wait=False)
    cluster.wait_for(lambda: any(r.status == 404 and "webhookconf" in r.path for r in proxy.requests))
    assert not replica.ready.is_set()
    for verb in "create", "replace":
        cluster.kubectl(verb, "--filename=-", stdin=plain)
        wanted = {"url": replica.url, "caBundle": cluster.get(*SECRET)["data"]["ca.crt"]}
        all_three = [wanted, wanted, wanted | {"url": replica.url.rstrip("/") + "/route"}]
        cluster.wait_for(lambda wanted=all_three: client_configs(cluster) == wanted and webhooks.knows(uid))
    cluster.wait_for(replica.ready.is_set)
