"""A mutating admission webhook on loopback, for the pods that have a label named app."""

import base64
import contextlib
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reberth.sandbox import builders
from reberth.sandbox.client import Json, Objects
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.processes import LOOPBACK
from reberth.sandbox.waiting import wait_for


class Denied(Exception):
    """Raised by a webhook's `review`, so that the pod is not created."""


class PodWebhook:
    """Patches each new pod with what `review(request)` returns. Webhooks are called in order of name."""

    def __init__(self, plane: ControlPlane, name: str, review: Callable[[Json], Objects]) -> None:
        self._review = review
        self._called = False
        tls, answer = plane.credentials.server_context(), self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with contextlib.suppress(OSError):
                    super().handle()

            def do_POST(self) -> None:
                asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps({"response": answer(asked.pop("request")), **asked}).encode()
                self.send_response_only(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = server = Listener((LOOPBACK, 0), Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, name=name, daemon=True).start()
        self._register(plane, name)

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Json) -> Json:
        self._called = True
        answer = {"uid": request["uid"], "allowed": True}
        try:
            if patch := self._review(request):
                encoded = base64.b64encode(json.dumps(patch).encode()).decode()
                answer.update(patchType="JSONPatch", patch=encoded)
        except Denied as error:
            answer.update(allowed=False, status={"code": 403, "message": str(error)})
        return answer

    def _register(self, plane: ControlPlane, name: str) -> None:
        webhook = {
            "name": name,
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
        plane.client.create({**kind, "metadata": {"name": name}, "webhooks": [webhook]})
        path = plane.client.path("Pod", "default") + "?dryRun=All"
        wait_for(
            lambda: plane.client.request("POST", path, builders.pod("probe")) and self._called,
            f"the API server to call the webhook {name}",
        )
