"""`reberth scheduler-config`: prints the KubeSchedulerConfiguration for an extender."""

import json
from typing import Annotated, Literal
from urllib.parse import urlsplit

import typer


def scheduler_config(
    url: Annotated[str, typer.Option(help="Where kube-scheduler reaches the extender.")],
    cpu_pods: Annotated[
        bool, typer.Option("--cpu-pods", help="Send pods with no GPU to the extender too.")
    ] = False,
    resource_claims: Annotated[
        bool, typer.Option("--resource-claims", help="Add an entry that packs pods with DRA ResourceClaims.")
    ] = False,
    output: Annotated[
        Literal["yaml", "json"], typer.Option("--output", "-o", help="kube-scheduler reads either.")
    ] = "yaml",
) -> None:
    """Print the KubeSchedulerConfiguration that the chart ships, for an extender at URL."""
    import yaml

    from reberth import manifests

    if not _is_base_url(url):
        message = f"{url!r} is not an http or https address, such as http://127.0.0.1:8888"
        raise typer.BadParameter(message, param_hint="--url")
    config = manifests.scheduler_config(url)
    if cpu_pods or not resource_claims:
        del config["extenders"][1:]
    if cpu_pods:
        del config["extenders"][0]["managedResources"]
    if output == "json":
        typer.echo(json.dumps(config, indent=2))
    else:
        typer.echo(yaml.safe_dump(config, sort_keys=False), nl=False)


def _is_base_url(url: str) -> bool:
    """True for an http(s) URL with no query or fragment, so that kube-scheduler can append a verb."""
    try:
        parts = urlsplit(url)
        reachable = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and parts.scheme in ("http", "https") and not any(sign in url for sign in "?# ")
