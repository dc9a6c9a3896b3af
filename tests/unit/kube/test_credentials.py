import asyncio

import pytest

from reberth.kube.auth.credentials import Credentials
from reberth.kube.client.errors import ConfigError

KUBECONFIG = """\
apiVersion: v1
kind: Config
current-context: local
clusters: [{name: local, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: local, context: {cluster: local, user: me}}]
users: [{name: me, user: {token: made-up}}]
"""


def load(folder, content, context=None):
    async def read():
        credentials = await Credentials.load(folder / "config", context)
        return credentials.server, await credentials.authorization()

    (folder / "config").write_bytes(content)
    return asyncio.run(read())


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_kubeconfig_reads_the_same_as_windows_saves_it(tmp_path, encoding, newline):
    content = KUBECONFIG.replace("\n", newline).encode(encoding)
    assert load(tmp_path, content) == ("https://127.0.0.1:1", "Bearer made-up")


def test_an_empty_kubeconfig_is_called_that(tmp_path):
    with pytest.raises(ConfigError, match="config is empty"):
        load(tmp_path, b"")


@pytest.mark.parametrize(("content", "context"), [("[", None), ("just text", None), (KUBECONFIG, "another")])
def test_a_kubeconfig_that_cannot_be_used_is_named_in_one_line(tmp_path, content, context):
    with pytest.raises(ConfigError, match=r"^Cannot use the kubeconfig .*config: .+$"):
        load(tmp_path, content.encode(), context)
