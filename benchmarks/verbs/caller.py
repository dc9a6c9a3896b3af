"""Calls an extender over HTTP, as kube-scheduler does, and times each call."""

import http.client
import json
import time

from reberth.sandbox import builders
from reberth.sandbox.client import Json
from reberth.sandbox.processes import LOOPBACK

ASKED = (1, 1, 1, 1, 2, 2, 4, 8)


class Caller:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection(LOOPBACK, port, timeout=60)

    def close(self) -> None:
        self._connection.close()

    def post(self, verb: str, **fields: object) -> tuple[bytes, float]:
        """The reply, and the milliseconds that it took."""
        body = json.dumps(fields, separators=(",", ":")).encode()
        began = time.perf_counter()
        self._connection.request("POST", f"/{verb}", body)
        response = self._connection.getresponse()
        reply = response.read()
        took = 1000 * (time.perf_counter() - began)
        if response.status != 200:
            raise RuntimeError(f"{verb} answered {response.status}: {reply[:200]!r}")
        return reply, took

    def place(self, pod: Json, nodes: list[str], *, all_to_both: bool) -> tuple[str, float]:
        """The node that wins, and the milliseconds that the calls took."""
        reply, took = self.post("filter", Pod=pod, Nodes=None, NodeNames=nodes)
        left = nodes if all_to_both else json.loads(reply)["NodeNames"]
        if len(left) == 1:
            return left[0], took
        reply, more = self.post("prioritize", Pod=pod, Nodes=None, NodeNames=left)
        return max(json.loads(reply), key=lambda entry: entry["Score"])["Host"], took + more

    def bind(self, pod: Json, node: str) -> float:
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        reply, took = self.post("bind", PodName=name, PodNamespace="default", PodUID=uid, Node=node)
        if error := json.loads(reply)["Error"]:
            raise RuntimeError(error)
        return took


def gpu_pod(name: str, gpus: int, node: str | None = None, annotations: Json | None = None) -> Json:
    memory = f"{48 * gpus}Gi"
    return builders.pod(name, node=node, gpu=gpus, cpu=6 * gpus, memory=memory, annotations=annotations)
