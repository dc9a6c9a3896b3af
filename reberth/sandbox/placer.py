"""Puts a workload's first pods on chosen nodes, without constraining its later pods.

It is an admission webhook that sets `nodeName`. Binding the pods after their creation would race the
scheduler.
"""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable

from reberth.sandbox.client import Json, Objects
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.webhook import PodWebhook

NAME = "placer.sandbox.reberth.dev"


class Placer:
    def __init__(self, plane: ControlPlane) -> None:
        self.waiting: dict[tuple[str, str], deque[str]] = defaultdict(deque)
        self._webhook = PodWebhook(plane, NAME, self._review)

    def expect(self, namespace: str, app: str, nodes: Iterable[str]) -> None:
        """Sends the next pods labelled app=`app` to `nodes`, one each, whether they fit or not."""
        self.waiting[namespace, app].extend(nodes)

    def stop(self) -> None:
        self._webhook.stop()

    def _review(self, request: Json) -> Objects:
        nodes = self.waiting.get((request["namespace"], request["object"]["metadata"]["labels"]["app"]))
        if nodes and not request["dryRun"]:
            with contextlib.suppress(IndexError):  # Another request took the last one.
                fields = {"nodeName": nodes.popleft(), "schedulingGates": []}  # a bound pod may have no gate
                return [{"op": "add", "path": f"/spec/{key}", "value": fields[key]} for key in fields]
        return []
