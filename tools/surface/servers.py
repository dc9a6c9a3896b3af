"""Runs the controller and the extender on a stub API server, for their routes, metrics and exit codes."""

import http.client
import os
import signal
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import uvicorn
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from reberth.manifests import install_objects
from reberth.sandbox.waiting import wait_for
from tools.surface import programs, stub_api

_PORT_FLAGS = {
    "reberth-controller": ("--port", "--webhook-port"),
    "reberth-extender": ("--port", "--metrics-port"),
}
_LEASE = {
    "kind": "Lease",
    "metadata": {"name": "reberth-controller"},
    "spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600},
}
"""Another replica leads, so this one only serves."""


def lines() -> Iterator[str]:
    [webhook] = (item for item in install_objects() if item["kind"] == "MutatingWebhookConfiguration")
    with stub_api.serving([webhook, _LEASE]) as kubeconfig:
        absent = kubeconfig.with_name("absent")
        for program, flags in _PORT_FLAGS.items():
            yield from _serve(program, dict(zip(_free_ports(len(flags)), flags, strict=True)), kubeconfig)
            yield f"exit {program}, no cluster: {programs.run(program, absent).code}"
            yield f"exit {program}, bad input: {programs.run(program, absent, '--log-level=none').code}"


def _serve(program: str, flags: dict[int, str], kubeconfig: Path) -> Iterator[str]:
    """Runs the server on this thread, while another scrapes it and then sends SIGTERM."""
    apps, ended, serve = {}, threading.Event(), uvicorn.Server.serve

    async def note_app(server: uvicorn.Server, sockets: list[socket.socket]) -> None:
        apps[flags[sockets[0].getsockname()[1]]] = server.config.app
        await serve(server, sockets)

    def scrape(port: int) -> str:
        try:
            wait_for(lambda: ended.is_set() or _is_ready(port), f"{program} to be ready", timeout=120)
            return "" if ended.is_set() else _get(port, "/metrics")[1]
        finally:
            if not ended.is_set():
                os.kill(os.getpid(), signal.SIGTERM)

    with (
        patch.object(uvicorn.Server, "serve", note_app),
        patch.object(CollectorRegistry, "collect", _collect_unused_too),
        ThreadPoolExecutor() as pool,
    ):
        scraped = pool.submit(scrape, next(iter(flags)))
        try:
            result = programs.run(program, kubeconfig, *(f"{flag}={port}" for port, flag in flags.items()))
        finally:
            ended.set()
    if scraped.exception() or not scraped.result():
        raise RuntimeError(f"{program} did not serve:\n{result.stderr}") from scraped.exception()
    yield f"exit {program}, SIGTERM: {result.code}"
    yield from (f"metric {program}: {line}" for line in _metrics(scraped.result()))
    for flag, app in apps.items():
        for route in app.routes:
            yield from (f"route {program} {flag}: {method} {route.path_format}" for method in route.methods)


def _metrics(text: str) -> Iterator[str]:
    for family in text_string_to_metric_families(text):
        if family.name.startswith("reberth_") and not family.name.endswith("_created"):
            name = f"{family.name}_total" if family.type == "counter" else family.name
            labels = {pair for sample in family.samples for pair in sample.labels.items() if pair[0] != "le"}
            yield f"{name} {family.type} ({', '.join(sorted({label for label, _ in labels}))})"
            yield from (f"{name} {label} = {value}" for label, value in labels if value)


def _collect_unused_too(registry: CollectorRegistry, collect: Any = CollectorRegistry.collect) -> Any:
    """Gives each labelled metric a series with empty values, since one with no series shows no labels."""
    for collector in registry._collector_to_names:
        if labels := getattr(collector, "_labelnames", ()):
            collector.labels(*[""] * len(labels))
    return collect(registry)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def _is_ready(port: int) -> bool:
    with suppress(OSError):
        return _get(port, "/readyz")[0] == 200
    return False


def _get(port: int, path: str) -> tuple[int, str]:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
