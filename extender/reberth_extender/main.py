"""The `reberth-extender` command."""

import asyncio
import logging
import ssl
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reberth.api import names
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import connect
from reberth.kube.client.errors import KubeError
from reberth.model.resources import GPU
from reberth.placement.scoring.completion_objective import CompletionObjective
from reberth.placement.scoring.strategies import BEST_FIT, STRATEGIES, SparingGpus
from reberth.serving.flags import GpuModelLabel, GpuResources, checked_namespace
from reberth.serving.logs import configure_logging
from reberth.serving.server import run_until_signalled, serve
from reberth_extender.app import Metrics, build_app, build_probes
from reberth_extender.verbs import Extender

log = logging.getLogger("reberth_extender")

_BY_TIME = "completion-time"
_STRATEGIES = {**STRATEGIES, _BY_TIME: BEST_FIT}

command = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class _Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


@command.command()
def _run(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8888,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Without TLS, whoever reaches it can bind pods.")
    ] = "127.0.0.1",
    tls_cert_file: Annotated[Path | None, typer.Option(help="Serve HTTPS with this certificate.")] = None,
    tls_key_file: Annotated[Path | None, typer.Option(help="Its key, not encrypted.")] = None,
    client_ca_file: Annotated[
        Path | None, typer.Option(help="Answer only clients with a certificate from this authority.")
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="A second port, with /healthz, /readyz and /metrics alone."),
    ] = None,
    metrics_host: Annotated[str, typer.Option(help="The address of --metrics-port.")] = "127.0.0.1",
    namespace: Annotated[
        str,
        typer.Option(
            help="The controller's, so that the metrics can tell its holds from other pods.",
            callback=checked_namespace,
        ),
    ] = names.DEFAULT_NAMESPACE,
    strategy: Annotated[str, typer.Option(help=f"One of: {', '.join(_STRATEGIES)}.")] = BEST_FIT.name,
    objective: Annotated[
        CompletionObjective | None,
        typer.Option(
            help=f"For {_BY_TIME}: who gets a freed GPU.",
            show_default=CompletionObjective.ARRIVAL_ORDER.value,
        ),
    ] = None,
    gpu_model_label: GpuModelLabel = names.MODEL_LABEL,
    cpu_pods: Annotated[
        bool, typer.Option("--cpu-pods", help="Put pods with no GPU where they strand the fewest GPUs.")
    ] = False,
    gpu_resource: GpuResources = None,
    max_request_mib: Annotated[int, typer.Option(min=1, help="The largest request to accept.")] = 64,
    log_level: Annotated[_Level, typer.Option(help="The least that is logged.")] = _Level.INFO,
) -> None:
    """Serve kube-scheduler's extender calls. Reads KUBECONFIG, or the in-cluster account."""
    if (chosen := _STRATEGIES.get(strategy)) is None:
        message = f"there is no strategy {strategy!r}; use one of {', '.join(_STRATEGIES)}"
        raise typer.BadParameter(message, param_hint="--strategy")
    if objective and strategy != _BY_TIME:
        raise typer.BadParameter(f"it needs --strategy {_BY_TIME}", param_hint="--objective")
    aim = objective or CompletionObjective.ARRIVAL_ORDER if strategy == _BY_TIME else None
    resources = gpu_resource or [GPU]
    tls = _tls(tls_cert_file, tls_key_file, client_ca_file)

    async def program() -> None:
        async with connect() as api:
            cache = ClusterCache(api, resources, model_label=gpu_model_label)
            extender = Extender(api, cache, SparingGpus(chosen) if cpu_pods else chosen, aim)
            metrics = Metrics(cache, namespace)
            app, probes = build_app(extender, cache, metrics, max_request_mib), build_probes(cache, metrics)
            beside = serve(probes, metrics_host, metrics_port) if metrics_port else nullcontext()
            background = asyncio.create_task(extender.run())
            try:
                async with beside, serve(app, host, port, tls=tls) as bound:
                    log.info("Placing %s by %s, on %s, port %d", ", ".join(resources), strategy, host, bound)
                    # Shielded, so that the binds in flight at a shutdown still have their cache.
                    await asyncio.shield(background)
            finally:
                background.cancel()
                await asyncio.wait([background])

    configure_logging(log_level)
    try:
        run_until_signalled(program)
    except (KubeError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from None


def _tls(certificate: Path | None, key: Path | None, clients: Path | None) -> ssl.SSLContext | None:
    if not (certificate or key or clients):
        return None
    if not (certificate and key and clients):  # TLS alone would look safe, and still let anyone bind
        raise typer.BadParameter("give all of --tls-cert-file, --tls-key-file and --client-ca-file, or none")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        message = f"{certificate} and {key} are not a PEM certificate and its key: {error}"
        raise typer.BadParameter(message, param_hint="--tls-cert-file") from None
    try:
        context.load_verify_locations(clients)
    except OSError as error:
        message = f"{clients} holds no PEM certificate: {error}"
        raise typer.BadParameter(message, param_hint="--client-ca-file") from None
    return context
