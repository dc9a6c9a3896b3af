"""Accounts with few rights, and the client's functions called as one of them."""

import asyncio
import json

from reberth.kube.client.api import connect
from reberth.views.members import remove_namespace_token, set_namespace_token
from reberth.views.transfer_choices import review_transfer


def account_token(cluster, name, role="edit", namespace=None):
    """Returns the token of a new ServiceAccount that has this ClusterRole in one namespace."""
    namespace = namespace or cluster.namespace
    scope, account = f"--namespace={namespace}", f"{namespace}:{name}"
    cluster.kubectl("create", "serviceaccount", name, scope)
    cluster.kubectl(
        "create", "rolebinding", name, scope, f"--clusterrole={role}", f"--serviceaccount={account}"
    )
    return new_token(cluster, name, namespace)


def new_token(cluster, name, namespace=None):
    return cluster.kubectl(
        "create", "token", name, f"--namespace={namespace or cluster.namespace}"
    ).stdout.strip()


def call(kubeconfig, function, *arguments, **keywords):
    async def run():
        async with connect(kubeconfig) as api:
            return await function(api, *arguments, **keywords)

    return asyncio.run(run())


class Editor:
    """A user who has the role `edit` in the test's namespace of the hub, and nothing else."""

    def __init__(self, hub, folder):
        self.namespace, self.kubeconfig = hub.namespace, folder / "editor"
        config = json.loads(hub.sandbox.credentials.kubeconfig(hub.sandbox.url, account_token(hub, "editor")))
        config["contexts"][0]["context"]["namespace"] = hub.namespace
        self.kubeconfig.write_text(json.dumps(config))
        asked = ("auth", "can-i", "create", "transferreviews", f"--kubeconfig={self.kubeconfig}")
        hub.wait_for(lambda: hub.kubectl(*asked, check=False).returncode == 0, "the role to be aggregated")

    def review(self, job=None, source="local"):
        return call(self.kubeconfig, review_transfer, self.namespace, job, source)

    def choice(self, job=None, cluster="cloud"):
        return next(choice for choice in self.review(job).choices if choice.cluster == cluster)

    def set_token(self, token, member="cloud"):
        call(self.kubeconfig, set_namespace_token, self.namespace, member, token)

    def remove_token(self, member="cloud"):
        call(self.kubeconfig, remove_namespace_token, self.namespace, member)
