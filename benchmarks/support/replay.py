"""An API server on loopback that plays back one large cluster, with just enough else for a leader to run."""

import base64
import hashlib
import json
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from benchmarks.support import fleet
from benchmarks.support import replay_objects as texts
from reberth.api.kinds import NODE_DRAIN
from reberth.api.names import DEFAULT_NAMESPACE
from reberth.api.resources import RESOURCES
from reberth.kube.client.api import PAGE_SIZE

_VERSION = 10**9


class Replay(ThreadingHTTPServer):
    def __init__(self, nodes: int, pods: int, *, dra: bool | None = None) -> None:
        """With `dra` false or true, no pod has rules; with true, GPUs are in slices, and pods claim them."""
        super().__init__(("127.0.0.1", 0), _Handler)
        dice, workloads, self.dra = random.Random(3), fleet.workloads(nodes, pods), bool(dra)
        self._texts = {"nodes": [texts.node_text(index, dra=self.dra) for index in range(nodes)]}
        self._pods, claims = list[tuple[bytes, bytes, int]](), list[bytes]()
        used = [0] * nodes
        for number, workload in enumerate(workloads):
            text = texts.pod_text(workload, rules=dra is None and number % 3 == 0, dra=self.dra)
            claim = texts.claim_text(workload) if self.dra and workload.size[0] else b""
            for node in workload.nodes:
                self._pods.append((text, fleet.new_uid(dice).encode(), node))
                if claim:
                    devices = {b"gpu%d" % n: b"gpu-%d" % (used[node] + n) for n in range(workload.size[0])}
                    claims.append(claim % (self._fields(len(self._pods) - 1) | devices))
                    used[node] += len(devices)
        if self.dra:
            claiming = (each for each in workloads if each.size[0])
            self._texts |= {
                "deviceclasses": texts.class_texts(),
                "resourceslices": list(map(texts.slice_text, range(nodes))),
                "resourceclaimtemplates": [texts.template_text(each, n) for n, each in enumerate(claiming)],
                "resourceclaims": claims,
            }
        self.sizes = {plural: len(found) for plural, found in self._texts.items()} | {"pods": pods}
        # Made beforehand, so that a client's time does not include this server's. They take 4 kB a pod.
        self._pod_pages = {at: self._render("pods", at, PAGE_SIZE) for at in range(0, pods, PAGE_SIZE)}
        self.lease: bytes | None = None
        self.compacted = threading.Event()
        """Set it, and the watch of pods ends with a 410, so that its client lists them again."""
        self.pods_watched = threading.Event()
        self.drains_watched = threading.Event()

    def page(self, plural: str, start: int, limit: int) -> bytes:
        made = self._pod_pages.get(start) if (plural, limit) == ("pods", PAGE_SIZE) else None
        return made or self._render(plural, start, limit)

    def _render(self, plural: str, start: int, limit: int) -> bytes:
        size = self.sizes.get(plural, 0)
        end = min(start + limit, size)
        items = (
            map(self._pod, range(start, end)) if plural == "pods" else self._texts.get(plural, [])[start:end]
        )
        metadata = {"resourceVersion": str(_VERSION), "continue": str(end) if end < size else ""}
        return b'{"metadata":%b,"items":[%b]}' % (json.dumps(metadata).encode(), b",".join(items))

    def _pod(self, index: int) -> bytes:
        return self._pods[index][0] % self._fields(index)

    def _fields(self, index: int) -> dict[bytes, bytes]:
        _, uid, node = self._pods[index]
        digest = hashlib.sha256(uid)
        return {
            b"uid": uid,
            b"suffix": base64.b32encode(digest.digest()[:5]).lower(),
            b"container": digest.hexdigest().encode(),
            b"version": b"%d" % (index + 1),
            b"time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_750_000_000 + 7 * index)).encode(),
            b"address": b"10.%d.%d.%d" % (index >> 16, index >> 8 & 255, index & 255),
            b"node": fleet.node_name(node).encode(),
        }


@contextmanager
def replaying(nodes: int, pods: int, *, dra: bool | None = None) -> Iterator[Replay]:
    with Replay(nodes, pods, dra=dra) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _discovery(path: str) -> object:
    group, _, version = NODE_DRAIN.api_version.partition("/")
    only = {"groupVersion": NODE_DRAIN.api_version, "version": version}

    def served(plurals: dict[str, str]) -> object:
        common = {"singularName": "", "namespaced": False, "verbs": ["list", "watch", "patch"]}
        return {"resources": [{"name": plural, "kind": kind, **common} for kind, plural in plurals.items()]}

    return {
        "/api": {"versions": ["v1"]},
        "/api/v1": served({"Namespace": "namespaces"}),  # kopf starts no watch until it has found these
        "/apis": {"groups": [{"name": group, "versions": [only], "preferredVersion": only}]},
        f"/apis/{NODE_DRAIN.api_version}": served({r.kind.kind: r.kind.plural for r in RESOURCES}),
    }.get(path)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Replay

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query, plural = dict(parse_qsl(url.query)), url.path.rpartition("/")[2]
        if "/leases/" in url.path:
            self._reply(self.server.lease or b'{"kind":"Status"}', 200 if self.server.lease else 404)
        elif found := _discovery(url.path):
            self._reply(json.dumps(found).encode())
        elif "watch" in query:
            self._watch(plural, float(query.get("timeoutSeconds", 10)))
        else:
            self._reply(self.server.page(plural, int(query.get("continue", 0)), int(query.get("limit", 500))))

    def do_PUT(self) -> None:
        """The Lease is all that an idle controller writes."""
        lease = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        lease["metadata"] |= {"namespace": DEFAULT_NAMESPACE, "uid": "lease", "resourceVersion": "1"}
        self.server.lease = json.dumps(lease).encode()
        self._reply(self.server.lease)

    def do_POST(self) -> None:
        if "/leases" in self.path:
            self.do_PUT()
        else:
            self.rfile.read(int(self.headers["Content-Length"]))
            self._reply(b'{"kind":"Status"}', 404)

    def do_PATCH(self) -> None:
        """It gives the Lease up."""
        self.do_PUT()
        self.server.lease = None

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _watch(self, plural: str, seconds: float) -> None:
        self.send_response(200)
        self.send_header("Connection", "close")
        self.end_headers()
        if plural == NODE_DRAIN.plural:
            self.server.drains_watched.set()
        if plural != "pods":
            time.sleep(seconds)
            return
        self.server.pods_watched.set()
        compacted = self.server.compacted
        if compacted.wait(seconds):
            compacted.clear()
            self.wfile.write(b'{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}\n')

    def _reply(self, body: bytes, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
