"""The sandbox's ML user, who has no rights until they are granted, and the files with which to act as one."""

from contextlib import closing
from pathlib import Path

from reberth.sandbox import builders
from reberth.sandbox.client import Client
from reberth.sandbox.credentials import USER
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for


def grant_edit(box: Sandbox, namespace: str) -> None:
    """Binds the built-in role `edit` to the user in this namespace, and waits until that has effect."""
    box.client.apply(builders.role_binding("edit", {"kind": "User", "name": USER}), namespace)
    action = {"namespace": namespace, "group": "batch", "resource": "jobs", "verb": "create"}
    review = builders.manifest(
        "authorization.k8s.io/v1", "SelfSubjectAccessReview", "", None, {"resourceAttributes": action}
    )
    with closing(Client(box.url, box.credentials.user_token, box.credentials.authority)) as client:
        wait_for(lambda: client.create(review)["status"]["allowed"], f"{USER} to have edit in {namespace}")


def write_kubeconfig(box: Sandbox, namespace: str) -> Path:
    """Writes the user's kubeconfig, with this namespace as its default, and returns its path."""
    keys = box.credentials
    return keys.write_kubeconfig(box.folder / f"{USER}.kubeconfig", box.url, keys.user_token, namespace)


def write_token(box: Sandbox) -> Path:
    """Writes the user's token to a file, and returns its path."""
    path = box.folder / f"{USER}.token"
    path.touch(0o600)
    path.write_text(box.credentials.user_token)
    return path
