"""The fleet's members: small clusters with free GPUs, to which its waiting Jobs can be sent."""

from dataclasses import dataclass
from pathlib import Path

from reberth.api.member_cluster import REACHABLE
from reberth.sandbox import members, users
from reberth.sandbox.fleet import mix
from reberth.sandbox.fleet.running import USER_NAMESPACE
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for


@dataclass(frozen=True)
class Member:
    name: str
    nodes: int
    """Of A100s, all free."""
    cost: float
    """Of one GPU for an hour."""
    lists_namespace: bool = True
    """Whether its MemberCluster lists the ML user's namespace. If not, that user has a token for it."""


def member(number: int) -> Member:
    """Returns what the cluster of this number, from 2, is like. Only the third has room for every Job."""
    if number == 3:
        return Member("cluster-3", nodes=4, cost=1.8, lists_namespace=False)
    return Member(f"cluster-{number}", nodes=2, cost=2 + number / 4)


def add_member(hub: Sandbox, box: Sandbox, wanted: Member) -> Path | None:
    """Fills the empty sandbox `box`, and registers it with a hub that `members.start_hub` has started.

    Returns the file with the ML user's token, if the member does not list that user's namespace.
    """
    token_file = fill_member(box, wanted)
    costs = {mix.MODELS["a100"]: wanted.cost}
    members.join(hub, box, wanted.name, *([USER_NAMESPACE] if wanted.lists_namespace else []), costs=costs)
    wait_for(
        lambda: condition_status(hub.client.get("MemberCluster", wanted.name), REACHABLE) == "True",
        f"the controller to reach {wanted.name}",
    )
    return token_file


def fill_member(box: Sandbox, wanted: Member) -> Path | None:
    """Does all that `add_member` does in `box` itself, but for Reberth's account, and returns the same."""
    for item in *mix.nodes("a100", wanted.nodes), *mix.BATCH.objects():
        box.client.create(item)
    if wanted.lists_namespace:
        return None
    users.grant_edit(box, USER_NAMESPACE)
    return users.write_token(box)
