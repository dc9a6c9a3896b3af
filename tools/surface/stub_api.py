"""An API server on loopback that serves fixed objects: enough for a program to start and give its answer."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs, urlsplit

Json = dict[str, Any]


def stored(body: Json) -> Json:
    """Returns the object with the metadata that an API server adds."""
    metadata = {"uid": f"uid-{body['metadata']['name']}", "resourceVersion": "1"}
    return body | {"metadata": body["metadata"] | metadata}


class StubApi(ThreadingHTTPServer):
    """Creations get `status`, patches change nothing, deletions are denied, and watches stay silent."""

    def __init__(self, objects: list[Json], status: Json | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.closing = status, threading.Event()
        self.objects = [(f"{item['kind'].lower()}s", stored(item)) for item in objects]


@contextmanager
def serving(objects: list[Json], status: Json | None = None) -> Iterator[Path]:
    """Runs a StubApi during the block, and yields its kubeconfig."""
    with StubApi(objects, status) as server, TemporaryDirectory() as folder:
        config = {
            "current-context": "stub",
            "contexts": [{"name": "stub", "context": {"cluster": "stub", "user": "stub"}}],
            "clusters": [{"name": "stub", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "stub", "user": {"token": "stub"}}],
        }
        kubeconfig = Path(folder) / "kubeconfig"
        kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield kubeconfig
        finally:
            server.closing.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: StubApi

    def do_GET(self) -> None:
        plural, name = self._target()
        found = [item for of, item in self.server.objects if of == plural]
        if "watch" in parse_qs(urlsplit(self.path).query):
            self.send_response(200)
            self.end_headers()
            self.server.closing.wait()
        elif name is None:
            self._reply(200, {"metadata": {"resourceVersion": "1"}, "items": found})
        elif named := [item for item in found if item["metadata"]["name"] == name]:
            self._reply(200, named[0])
        else:
            self._reply(404, {"kind": "Status", "code": 404, "reason": "NotFound", "message": "not found"})

    def do_POST(self) -> None:
        if self._target()[0] == "selfsubjectreviews":
            return self._reply(201, self._body() | {"status": {"userInfo": {"username": "stub"}}})
        created = stored(self._body()) | ({"status": self.server.status} if self.server.status else {})
        self.server.objects.append((self._target()[0], created))
        return self._reply(201, created)

    def do_PATCH(self) -> None:
        self._body()
        self.do_GET()

    def do_DELETE(self) -> None:
        self._body()
        self._reply(403, {"kind": "Status", "code": 403, "reason": "Forbidden", "message": "denied"})

    def log_message(self, *_: object) -> None:
        """Logs nothing: stderr belongs to the program that is running."""

    def _target(self) -> tuple[str, str | None]:
        """Returns the plural and, unless the request is for a collection, the name."""
        root, *parts = urlsplit(self.path).path.strip("/").split("/")
        parts = parts[1:] if root == "api" else parts[2:]
        if parts[0] == "namespaces" and len(parts) > 2:
            parts = parts[2:]
        return parts[0], parts[1] if len(parts) > 1 else None

    def _body(self) -> Json:
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")

    def _reply(self, code: int, body: Json) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
