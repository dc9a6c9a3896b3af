"""The sandbox's blocking client, for the current context of any kubeconfig."""

import asyncio

from reberth.kube.auth.credentials import Credentials
from reberth.sandbox.client import Client


class KubeconfigClient(Client):
    def __init__(self, kubeconfig):
        async def load():
            credentials = await Credentials.load(kubeconfig, None)
            return credentials, await credentials.authorization()

        credentials, authorization = asyncio.run(load())
        super().__init__(credentials.server, "", credentials.tls)
        self.headers = {"Authorization": authorization} if authorization else {}
