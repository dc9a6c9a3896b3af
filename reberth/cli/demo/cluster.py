"""Builds a small cluster in a sandbox, reads it back from the API server, and prints what it finds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from subprocess import CompletedProcess

from rich.console import Console, RenderableType
from rich.text import Text

from reberth.api import names
from reberth.api.moves import FINAL_PHASES, MoveStatus
from reberth.cli.render.picture import Picture
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.planner.eligibility.sources import is_hold
from reberth.sandbox import builders
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for

_TIMEOUT = 120
_wait = partial(wait_for, timeout=_TIMEOUT)
_CLEARED = ("NodeDrain", "Deployment", "StatefulSet", "Job", "ReplicaSet", "Pod", "Node")
"""The kinds that `reset` deletes, owners first so that they create nothing again."""


class DemoCluster:
    def __init__(self, box: Sandbox, console: Console) -> None:
        self.box = box
        self.console = console
        self._client = box.client
        self._namespace = "default"

    def heading(self, title: str) -> None:
        self.console.print()
        self.console.print(title, style="bold cyan")

    def say(self, content: RenderableType, style: str = "", indent: int = 2) -> None:
        content = Text(content, style) if isinstance(content, str) else content
        options = self.console.options.update_width(self.console.width - indent)
        for segments in self.console.render_lines(content, options, pad=False):
            line = Text.assemble(" " * indent, *((part.text, part.style or "") for part in segments))
            line.rstrip()
            self.console.print(line)

    def show(self, caption: str, ledger: Ledger | None = None) -> Ledger:
        """Draws each node's GPUs from `ledger`, or else from the live cluster. Returns the ledger drawn."""
        ledger = ledger or self.ledger()
        self.console.print()
        self.say(caption)
        self.say(Picture(ledger), indent=4)
        return ledger

    def ledger(self) -> Ledger:
        ledger = Ledger()
        for node in self._client.list("Node"):
            ledger.put_node(node_from_json(node))
        for pod in self._client.list("Pod"):
            ledger.put_pod(pod_from_json(pod))
        return ledger

    def reset(self, namespace: str, **gpus: int) -> None:
        """Deletes all workloads and nodes, and creates nodes with these GPUs and a namespace for new pods."""
        for kind in _CLEARED:
            _wait(partial(self._clear, kind), f"every {kind} to go")
        self._namespace = namespace
        self._client.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        self._client.apply(account, namespace)
        for name, count in gpus.items():
            self._client.create(builders.node(name, gpu=count))
        nodes = partial(self._client.list, "Node")
        _wait(lambda: not any(node["spec"].get("taints") for node in nodes()), "the nodes to accept pods")

    def start(self, *workloads: tuple[Json, Sequence[str]]) -> None:
        """Starts each workload with a pod on each of its nodes, and waits until all are Ready."""
        for workload, nodes in workloads:
            if workload["kind"] != "Job":
                workload["spec"]["replicas"] = len(nodes)
            self.box.place(workload, nodes, self._namespace)
        self.settle(sum(len(nodes) for _, nodes in workloads))

    def submit(self, pod: Json) -> None:
        """Creates a pod, and waits until it is Ready or found unschedulable."""
        count = len(self._client.list("Pod", self._namespace))
        self._client.create(pod, self._namespace)
        self.settle(count + 1)

    def settle(self, count: int) -> None:
        """Waits for `count` pods and no more, each of them Ready or found unschedulable."""

        def settled() -> bool:
            pods = self._client.list("Pod", self._namespace)
            return len(pods) == count and all(map(_is_settled, pods))

        _wait(settled, f"{count} pods to be Ready or unschedulable")

    def kubectl(self, *arguments: str, stdin: str = "") -> CompletedProcess[str]:
        """Prints the command, and runs it."""
        self.console.print()
        self.say(f"$ kubectl {' '.join(arguments)}", "bold")
        for line in stdin.splitlines():
            self.say(line, "dim", indent=4)
        return self.box.kubectl(*arguments, stdin=stdin, timeout=_TIMEOUT)

    def drain(self, name: str, node: str, **options: str) -> MoveStatus:
        """Applies a NodeDrain, and returns its final status."""
        manifest = f"apiVersion: {names.API_VERSION}\nkind: NodeDrain\nmetadata: {{name: {name}}}\n"
        spec = ", ".join(f"{key}: {value}" for key, value in {"nodeNames": f"[{node}]", **options}.items())
        self.kubectl("apply", "-f", "-", stdin=f"{manifest}spec: {{{spec}}}\n")

        def status() -> MoveStatus:
            return MoveStatus.model_validate(self._client.get("NodeDrain", name).get("status", {}))

        _wait(lambda: status().phase in FINAL_PHASES, f"the NodeDrain {name} to end")
        return status()

    @contextmanager
    def before_first_eviction(self) -> Iterator[list[Ledger]]:
        """Yields a list, to which a watch adds the ledger as it was just before the block's first eviction.

        That moment is too short to poll for.
        """
        ledger, moment = self.ledger(), list[Ledger]()

        def follow(change: str, item: Json) -> None:
            pod = pod_from_json(item)
            if pod.terminating and not is_hold(pod, names.DEFAULT_NAMESPACE) and not moment:
                moment.append(ledger.copy())
            if change == "DELETED":
                ledger.remove_pod(pod.uid)
            else:
                ledger.put_pod(pod)

        watcher = Watcher(self._client, "Pod", follow)
        try:
            yield moment
        finally:
            watcher.stop()

    def _clear(self, kind: str) -> bool:
        found = self._client.list(kind)
        for item in found:
            self._client.delete(kind, item["metadata"]["name"], item["metadata"].get("namespace"), grace=0)
        return not found


def _is_settled(pod: Json) -> bool:
    refused = any(found.get("reason") == "Unschedulable" for found in pod["status"].get("conditions", ()))
    ready = condition_status(pod, "Ready") == "True"
    return "deletionTimestamp" not in pod["metadata"] and (refused or ready)
