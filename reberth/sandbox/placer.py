"""Puts a workload's first pods on chosen nodes, without constraining its later pods.

It is an admission webhook that sets `nodeName`. Binding the pods after their creation would race the
scheduler.
"""

import base64
import contextlib
import json
import threading
from collections import defaultdict, deque
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reberth.sandbox import builders
from reberth.sandbox.client import Json
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import LOOPBACK
from reberth.sandbox.waiting import wait_for

NAME = "placer.sandbox.reberth.dev"


class Placer:
    def __init__(self, plane: ControlPlane) -> None:
        self.waiting: dict[tuple[str, str], deque[str]] = defaultdict(deque)
        self._called = False
        tls, review = plane.credentials.server_context(), self._review

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with contextlib.suppress(OSError):
                    super().handle()

            def do_POST(self) -> None:
                asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps({"response": review(asked.pop("request")), **asked}).encode()
                self.send_response_only(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = server = Listener((LOOPBACK, 0), Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, name="placer", daemon=True).start()
        self._register(plane)

    def expect(self, namespace: str, app: str, nodes: Iterable[str]) -> None:
        """Sends the next pods labelled app=`app` to `nodes`, one each, whether they fit or not."""
        self.waiting[namespace, app].extend(nodes)

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _review(self, request: Json) -> Json:
        self._called = True
        answer = {"uid": request["uid"], "allowed": True}
        nodes = self.waiting.get((request["namespace"], request["object"]["metadata"]["labels"]["app"]))
        if nodes and not request["dryRun"]:
            with contextlib.suppress(IndexError):  # Another request took the last one.
                patch = [{"op": "add", "path": "/spec/nodeName", "value": nodes.popleft()}]
                encoded = base64.b64encode(json.dumps(patch).encode()).decode()
                answer.update(patchType="JSONPatch", patch=encoded)
        return answer

    def _register(self, plane: ControlPlane) -> None:
        webhook = {
            "name": NAME,
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{self._server.server_port}",
                "caBundle": base64.b64encode(plane.credentials.authority.read_bytes()).decode(),
            },
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ],
            "objectSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": 30,
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
        plane.client.create({**kind, "metadata": {"name": NAME}, "webhooks": [webhook]})
        path = plane.client.path("Pod", "default") + "?dryRun=All"
        wait_for(
            lambda: plane.client.request("POST", path, builders.pod("probe")) and self._called,
            "the API server to call the placing webhook",
        )
