"""Starts the clusters of `reberth sandbox`, fills them, and makes the later ones members of the first."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from reberth.sandbox import builders, dra, members
from reberth.sandbox.binaries import Binaries
from reberth.sandbox.fleet import member_clusters, mix
from reberth.sandbox.fleet.running import USER_NAMESPACE, running_fleet
from reberth.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class Cluster:
    box: Sandbox
    user_kubeconfig: Path | None = None
    user_token: Path | None = None

    def paths(self) -> dict[str, Path]:
        """Returns the paths that `-o json` prints."""
        box = self.box
        paths = {"kubeconfig": box.kubeconfig, "kubectl": box.binaries.kubectl, "logs": box.logs}
        further = {"userKubeconfig": self.user_kubeconfig, "userToken": self.user_token}
        return paths | {key: path for key, path in further.items() if path}


class Launcher:
    """Starts `count` clusters, which end with `stack`. Without `servers` none is a member of another."""

    def __init__(
        self,
        stack: ExitStack,
        binaries: Binaries,
        count: int,
        *,
        servers: bool,
        announce: Callable[[str], None],
    ) -> None:
        self._stack = stack
        self._binaries = binaries
        self._count = count
        self._servers = servers
        self._has_members = servers and count > 1
        self._announce = announce
        self._checks: list[Callable[[], None]] = []

    def with_nodes(self, nodes: int, gpus: int, dra_nodes: int) -> Iterator[Cluster]:
        """Yields each cluster once it has its empty nodes."""
        hub = None
        for count in range(1, self._count + 1):
            box = self._start(
                servers=self._servers, hub_of=None if hub else "default", dra_gates=dra_nodes > 0
            )
            for number in range(1, nodes + 1):
                box.client.create(builders.node(f"gpu-{number}", gpu=gpus))
            self._announce(f"Nodes: {nodes}. GPUs on each: {gpus}. Logs: {box.logs}")
            if dra_nodes:
                self._add_dra_nodes(box, dra_nodes, gpus)
            if hub and self._has_members:
                members.join(hub, box, f"cluster-{count}", "default")
                self._announce(
                    f"It is the first cluster's member cluster-{count}, for Jobs of the namespace default."
                )
            hub = hub or box
            yield Cluster(box)

    def with_fleet(self) -> Iterator[Cluster]:
        """Yields the fleet once its pods run, and then each member once the controller has reached it."""
        hub = self._start(servers=self._servers, hub_of=USER_NAMESPACE)
        self._announce("Starting the fleet's workloads...")
        fleet = self._stack.enter_context(running_fleet(hub))
        self._checks.append(fleet.operators.check)
        running, waiting = (sum(each.pods for each in group) for group in (mix.RUNNING, mix.WAITING))
        self._announce(
            f"Nodes: {sum(mix.POOLS.values())}. Pods: {running} run, {waiting} wait. Logs: {hub.logs}"
        )
        yield Cluster(hub, user_kubeconfig=fleet.user_kubeconfig)
        for member in map(member_clusters.member, range(2, self._count + 1)):
            box = self._start(servers=False)
            if self._has_members:
                token = member_clusters.add_member(hub, box, member)
            else:
                token = member_clusters.fill_member(box, member)
            self._announce(f"{member.name} has {member.nodes} free A100 nodes. Kubeconfig: {box.kubeconfig}")
            yield Cluster(box, user_token=token)

    def check(self) -> None:
        """Raises SandboxError if a process has exited, or the operators have stopped."""
        for check in self._checks:
            check()

    def _start(self, *, servers: bool, hub_of: str | None = None, dra_gates: bool = False) -> Sandbox:
        """Starts a cluster. If there are members, `hub_of` makes it their hub, for Jobs of that namespace."""
        self._announce("Starting a control plane...")
        hub_of = hub_of if self._has_members else None
        box = Sandbox(
            self._binaries, extender=servers, controller=servers and not hub_of, dra_gates=dra_gates
        )
        box = self._stack.enter_context(box)
        if hub_of:
            members.start_hub(box, hub_of)
        self._checks += [process.check for process in box.processes if process.running]
        return box

    def _add_dra_nodes(self, box: Sandbox, count: int, gpus: int) -> None:
        for item in *dra.device_classes(extended_resource=True), dra.claim_template("one-gpu"):
            box.client.create(item)
        for name in (f"dra-{number}" for number in range(1, count + 1)):
            for item in builders.node(name, gpu=0), *dra.resource_slices(name, gpus):
                box.client.create(item)
        self._announce(f"DRA nodes: {count}. The ResourceClaimTemplate one-gpu asks for one of their GPUs.")
