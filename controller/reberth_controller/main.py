"""`reberth-controller`. Every replica follows the cluster and serves the webhook; the leader moves pods."""

import asyncio
import logging
import secrets
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from reberth.api import names
from reberth.api.gang_kinds import read_gang_kinds
from reberth.api.gangs import Gangs
from reberth.api.kinds import DEFRAG, NODE_DRAIN
from reberth.api.pod_rules import read_pod_rules
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api, connect
from reberth.kube.client.errors import KubeError
from reberth.kube.lease import Leader
from reberth.model.resources import GPU
from reberth.serving.flags import GpuModelLabel, GpuResources, checked_namespace, finite
from reberth.serving.logs import configure_logging
from reberth.serving.server import add_probes, new_app, run_until_signalled, serve
from reberth_controller.manager import Manager
from reberth_controller.runtime import metrics
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.search_pause import SearchPause
from reberth_controller.runtime.settings import Settings
from reberth_controller.webhook.evictions.settings import Fallback, Interception, read_options
from reberth_controller.webhook.server import serve_webhook

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def controller(
    namespace: Annotated[
        str, typer.Option(help="Where holds and the Lease live.", callback=checked_namespace)
    ] = Settings.namespace,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For /healthz, /readyz and /metrics.")] = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    webhook_url: Annotated[
        str | None,
        typer.Option(help="Outside a cluster: serve the webhook here, and point the cluster at it."),
    ] = None,
    webhook_port: Annotated[int, typer.Option(min=1, max=65535, help="Behind the webhook's Service.")] = 9443,
    webhook_cert_dir: Annotated[
        Path | None,
        typer.Option(help="Serve the tls.crt and tls.key here, and leave the caBundle to others."),
    ] = None,
    identity: Annotated[
        str | None, typer.Option(help="This replica's name in the Lease. Unique to the process by default.")
    ] = None,
    lease_seconds: Annotated[
        float,
        typer.Option(min=1, max=86_400, callback=finite, help="How long a silent leader keeps the lead."),
    ] = 15,
    hold_image: Annotated[str, typer.Option(help="An image that idles.")] = Settings.hold_image,
    hold_label: Annotated[list[str] | None, typer.Option(help="KEY=VALUE, for holds. Repeatable.")] = None,
    hold_pull_secret: Annotated[list[str] | None, typer.Option(help="For that image. Repeatable.")] = None,
    settle_seconds: Annotated[
        float,
        typer.Option(
            min=0,
            max=86_400,
            callback=finite,
            help="Time for all API servers and schedulers to see a fence.",
        ),
    ] = Settings.settle,
    guard_seconds: Annotated[
        float, typer.Option(min=0, max=60, callback=finite, help="How long a guard outlasts its fence.")
    ] = Settings.guard_time,
    planning_seconds: Annotated[
        float, typer.Option(min=0, callback=finite, help="The longest search for one plan.")
    ] = Settings.planning_time,
    pod_rules: Annotated[
        str, typer.Option(help="A JSON list of pod rules, which come after each drain's own.")
    ] = "[]",
    gangs: Annotated[
        Gangs, typer.Option(case_sensitive=False, help="What is done with gangs, unless a drain says.")
    ] = Settings.gangs,
    gang_kinds: Annotated[
        str, typer.Option(help="A JSON list of further kinds of gang, each with its suspend field.")
    ] = "[]",
    allow_recreate: Annotated[
        bool, typer.Option("--allow-recreate", help="Honour unmanagedPods: Recreate. It needs more rights.")
    ] = False,
    allow_job_suspension: Annotated[
        bool,
        typer.Option(
            "--allow-job-suspension", help="Suspend a Job to move all its pods. It needs more rights."
        ),
    ] = False,
    max_draining_nodes: Annotated[
        int, typer.Option(min=0, help="Further drains queue. 0: no cap.")
    ] = Settings.max_draining_nodes,
    gpu_model_label: GpuModelLabel = names.MODEL_LABEL,
    gpu_resource: GpuResources = None,
    intercept_evictions: Annotated[
        bool,
        typer.Option("--intercept-evictions", help="Move the pods that other tools evict in a drain."),
    ] = False,
    eviction_delay_seconds: Annotated[
        float,
        typer.Option(
            min=1, max=86_400, callback=finite, help="The longest that such an eviction is delayed."
        ),
    ] = Interception.max_delay,
    eviction_fallback: Annotated[
        Fallback,
        typer.Option(case_sensitive=False, help="For such an eviction, with no plan or after that delay."),
    ] = Interception.fallback,
    eviction_drain: Annotated[
        str, typer.Option(help="The options of the NodeDrains that move those pods, as JSON.")
    ] = "{}",
    multi_cluster: Annotated[
        bool,
        typer.Option("--multi-cluster", help="Send waiting Jobs to other clusters. It needs more rights."),
    ] = False,
    allow_unsafe_kubeconfigs: Annotated[
        bool,
        typer.Option(
            "--allow-unsafe-kubeconfigs", help="Let a member's kubeconfig run commands and read files here."
        ),
    ] = False,
    log_level: Annotated[str, typer.Option(help="debug, info, warning or error.")] = "info",
) -> None:
    """Carries out NodeDrains. Reads KUBECONFIG, or the in-cluster account."""
    if log_level.upper() not in logging.getLevelNamesMapping():
        raise typer.BadParameter("use debug, info, warning or error", param_hint="--log-level")
    configure_logging(log_level)
    logging.getLogger("kopf").setLevel(logging.WARNING)
    logging.getLogger("kopf._core.reactor.running").setLevel(logging.ERROR)  # that its thread gets no signals
    try:
        rules = read_pod_rules(pod_rules)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--pod-rules") from error
    try:
        described = read_gang_kinds(gang_kinds)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--gang-kinds") from error
    try:
        interception = Interception(eviction_delay_seconds, eviction_fallback, read_options(eviction_drain))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--eviction-drain") from error
    if allow_unsafe_kubeconfigs and not multi_cluster:
        raise typer.BadParameter("it needs --multi-cluster", param_hint="--allow-unsafe-kubeconfigs")
    settings = Settings(
        namespace=namespace,
        hold_image=hold_image,
        settle=settle_seconds,
        guard_time=guard_seconds,
        planning_time=planning_seconds,
        pod_rules=rules,
        gangs=gangs,
        gang_kinds=described,
        may_recreate=allow_recreate,
        may_suspend_jobs=allow_job_suspension,
        max_draining_nodes=max_draining_nodes,
        hold_labels=tuple(map(_label, hold_label or ())),
        hold_pull_secrets=tuple(hold_pull_secret or ()),
        multi_cluster=multi_cluster,
        allow_unsafe_kubeconfigs=allow_unsafe_kubeconfigs,
    )
    name = identity or f"{socket.gethostname()}-{secrets.token_hex(4)}"

    async def program() -> None:
        async with connect() as api:
            cache = ClusterCache(api, gpu_resource or [GPU], model_label=gpu_model_label)
            webhook_ready = asyncio.Event()
            leader = Leader(api, namespace, names.CONTROLLER_LEASE, name, duration=lease_seconds)
            activity = metrics.register(cache, namespace, (NODE_DRAIN, DEFRAG), lambda: leader.leading)
            probes = new_app()
            add_probes(probes, lambda: _why_not_ready(cache, webhook_ready))
            webhook = serve_webhook(
                api,
                cache,
                namespace=namespace,
                host=host,
                port=webhook_port,
                url=webhook_url,
                cert_dir=webhook_cert_dir,
                ready=webhook_ready,
                interception=interception if intercept_evictions else None,
            )
            async with serve(probes, host, port), asyncio.TaskGroup() as tasks:
                tasks.create_task(cache.run())
                tasks.create_task(webhook)
                await webhook_ready.wait()
                await _campaign(leader, Api(api.transport), cache, settings, activity)

    run_until_signalled(program)


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals or key.startswith(f"{names.GROUP}/"):
        raise typer.BadParameter(
            f"{text!r} must be KEY=VALUE, outside {names.GROUP}/", param_hint="--hold-label"
        )
    return key, value


async def _campaign(
    leader: Leader, api: Api, cache: ClusterCache, settings: Settings, activity: metrics.ActivityCollector
) -> None:
    async def lead() -> None:
        pause = SearchPause(asyncio.get_running_loop())
        manager = Manager(Context(api, cache, settings, pause.pause_if_due))
        activity.operations = manager.coordinator.operations
        await manager.run()

    api.may_write = lambda: leader.leading
    await leader.run(lead)


def _why_not_ready(cache: ClusterCache, webhook_ready: asyncio.Event) -> str | None:
    if not cache.synced:
        return f"pods and nodes are not listed yet{f': {cache.error}' if cache.error else ''}"
    return None if webhook_ready.is_set() else "the webhook is not set up yet"


def main() -> None:
    try:
        app()
    except* (KubeError, OSError, ValueError) as errors:
        print(f"error: {errors.exceptions[0]}", file=sys.stderr)
        raise SystemExit(1) from None
