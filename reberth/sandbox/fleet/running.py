"""Fills a sandbox with the fleet, and keeps its operators running."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reberth.api.kinds import POD
from reberth.sandbox import users
from reberth.sandbox.fleet import mix
from reberth.sandbox.fleet.layout import scatter
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.operators.base import labels_of, name_of
from reberth.sandbox.operators.live import LiveOperators
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

USER_NAMESPACE = mix.BATCH.namespace
"""Where the plain Jobs wait, and the ML user may edit."""
_SEED = 0
_TIMEOUT = 180


@dataclass(frozen=True)
class Fleet:
    operators: LiveOperators
    user_kubeconfig: Path
    """That of a user who has only the role `edit` in `USER_NAMESPACE`."""


@contextmanager
def running_fleet(box: Sandbox) -> Iterator[Fleet]:
    """Fills an empty sandbox, and yields once the mix runs and the other pods wait. It removes nothing."""
    with LiveOperators(box) as operators:
        for pool, count in mix.POOLS.items():
            for node in mix.nodes(pool, count):
                box.client.create(node)
        for team in mix.TEAMS:
            for item in team.objects():
                box.client.create(item)
        for team in mix.TEAMS:
            _wait_for_service_account(box, team.namespace)
        for workload, nodes in layout().items():
            box.placer.expect(workload.team.namespace, workload.name, nodes)
        _start(box, operators, mix.RUNNING, "Ready", "True")
        _start(box, operators, mix.WAITING, "PodScheduled", "False")
        users.grant_edit(box, USER_NAMESPACE)
        yield Fleet(operators, users.write_kubeconfig(box, USER_NAMESPACE))


def layout() -> dict[mix.Workload, list[str]]:
    """Returns the nodes on which each running workload starts, one for each pod."""
    names = [name_of(node) for pool, count in mix.POOLS.items() for node in mix.nodes(pool, count)]
    owners = [workload for workload in mix.RUNNING for _ in range(workload.pods)]
    nodes = defaultdict(list)
    for index, node in scatter([(owner.pool, owner.gpu) for owner in owners], names, _SEED).items():
        nodes[owners[index]].append(node)
    return nodes


def first_node_of(name: str) -> str:
    """Returns a node on which the running workload of this name starts."""
    return next(min(nodes) for workload, nodes in layout().items() if workload.name == name)


def _wait_for_service_account(box: Sandbox, namespace: str) -> None:
    """A pod that comes before it is refused, and its controller then backs off."""
    wait_for(lambda: box.client.find("ServiceAccount", "default", namespace), f"the namespace {namespace}")


def _start(
    box: Sandbox, operators: LiveOperators, workloads: tuple[mix.Workload, ...], condition: str, status: str
) -> None:
    """Creates the workloads, and waits until each of their pods has the condition with this status."""
    for workload in workloads:
        for item in workload.objects(**workload.team.keywords()):
            box.client.create(item)

    def behind() -> list[str]:
        pods = (pod for pod in operators.api.list(POD) if condition_status(pod, condition) == status)
        counts = Counter(labels_of(pod).get("app") for pod in pods)
        return [workload.name for workload in workloads if counts[workload.name] != workload.pods]

    def reached() -> bool:
        operators.check()
        return not behind()

    what = f"the fleet's pods to have {condition}={status}"
    wait_for(reached, what, timeout=_TIMEOUT, describe=lambda: f"Those of {', '.join(behind())} do not.")
