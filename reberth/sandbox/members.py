"""Registers one sandbox as a member of another, with the rights that deploy/member.yaml gives."""

import base64
from collections.abc import Iterable
from functools import partial
from typing import Any

from reberth.api import names
from reberth.manifests import member_objects, multi_cluster_objects
from reberth.sandbox import builders
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

FLAG = "--multi-cluster"
ACCOUNT = "reberth-member"
"""The name of the member's ServiceAccount, and of its namespace."""


def allow_multi_cluster(hub: Sandbox) -> None:
    """Grants the hub's controller the RBAC rights that `--multi-cluster` needs."""
    for item in multi_cluster_objects():
        hub.client.apply(item)


def admit_locally(hub: Sandbox, namespace: str) -> None:
    """Lets the controller create other members' Jobs in this namespace of its own cluster."""
    binding = _binding("reberth-local-target", names.CONTROLLER_ACCOUNT, names.DEFAULT_NAMESPACE)
    hub.client.apply(binding, namespace)


def admit(member: Sandbox, namespaces: Iterable[str]) -> str:
    """Creates a ServiceAccount in the member that may manage Jobs in these namespaces. Returns its token."""
    for item in member_objects():
        member.client.apply(item)
    for namespace in namespaces:
        member.client.apply(_binding(f"{ACCOUNT}-jobs", ACCOUNT, ACCOUNT), namespace)

    secret = partial(member.client.get, "Secret", f"{ACCOUNT}-token", ACCOUNT)
    token = wait_for(lambda: secret().get("data", {}).get("token"), f"the token of {ACCOUNT}")
    return base64.b64decode(token).decode()


def store_kubeconfig(hub: Sandbox, secret: str, kubeconfig: str) -> None:
    data = {"kubeconfig": base64.b64encode(kubeconfig.encode()).decode()}
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret}, "data": data}
    hub.client.apply(body, names.DEFAULT_NAMESPACE)


def register(hub: Sandbox, name: str, **spec: Any) -> None:
    kind = {"apiVersion": names.API_VERSION, "kind": "MemberCluster"}
    hub.client.apply({**kind, "metadata": {"name": name}, "spec": spec})


def start_hub(hub: Sandbox, namespace: str) -> None:
    """Starts the hub's controller, which must not run yet, so that it can transfer this namespace's Jobs."""
    allow_multi_cluster(hub)
    register(hub, "local", namespaces=[namespace])
    hub.controller.start(FLAG)


def join(hub: Sandbox, member: Sandbox, name: str, *namespaces: str, **spec: Any) -> None:
    """Registers the member for Jobs of these namespaces, in both directions. `spec` has further fields."""
    for namespace in namespaces:
        admit_locally(hub, namespace)
    store_kubeconfig(hub, name, member.credentials.kubeconfig(member.url, admit(member, namespaces)))
    register(hub, name, kubeconfigSecret=name, namespaces=list(namespaces), **spec)


def _binding(role: str, account: str, home: str) -> dict[str, Any]:
    return builders.role_binding(role, {"kind": "ServiceAccount", "name": account, "namespace": home})
