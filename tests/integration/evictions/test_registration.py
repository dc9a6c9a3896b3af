"""How replicas agree on the webhook's secret path, with the chart's Service and somebody else's caBundle."""

import asyncio

from reberth.api import names
from reberth.kube.client.api import connect
from reberth.sandbox import evictions
from reberth_controller.webhook.evictions.registration import Registration

WEBHOOK = ("ValidatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)


def client_config(cluster):
    return cluster.get(*WEBHOOK)["webhooks"][0]["clientConfig"]


def test_replicas_share_one_path_which_outlives_an_upgrade_and_can_be_replaced(cluster, caplog):
    async def publish():
        """Starts two replicas at once, and returns whether each accepts the stored path a period later."""
        async with connect(cluster.kubeconfig) as api:
            replicas = [Registration(api, None) for _ in range(2)]
            for _ in range(2):
                await asyncio.gather(*(replica.publish(None) for replica in replicas))
        path = client_config(cluster)["service"]["path"] if cluster.find(*WEBHOOK) else "/"
        return path, [replica.is_secret_path(path) for replica in replicas]

    assert asyncio.run(publish()) == ("/", [False, False])
    assert "apply deploy/evictions.yaml" in caplog.text
    evictions.install_webhook(cluster.sandbox)
    first, accepted = asyncio.run(publish())
    assert (accepted, "caBundle" in client_config(cluster)) == ([True, True], False)

    evictions.install_webhook(cluster.sandbox)
    assert asyncio.run(publish()) == (first, [True, True])

    cluster.patch(*WEBHOOK, [{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}], style="json")
    second, accepted = asyncio.run(publish())
    assert (second != first, accepted) == (True, [True, True])
