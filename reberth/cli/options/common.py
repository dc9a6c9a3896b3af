"""Options that several commands share. Imported for `--help`, so it imports nothing slow."""

import inspect
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from reberth.views import Failure

Output = Annotated[
    Literal["text", "json"], typer.Option("--output", "-o", help="json prints one object, for scripts.")
]
Files = Annotated[
    list[str] | None,
    typer.Option(
        "--filename",
        "-f",
        metavar="FILE",
        help="Read saved objects, not a cluster: what `kubectl get -o json` or `-o yaml` or `kubectl "
        "cluster-info dump` saved, or a support bundle's folder. Repeatable; - is stdin.",
    ),
]
ModelLabel = Annotated[
    str | None,
    typer.Option(
        "--gpu-model-label",
        metavar="KEY",
        help="The node label with the model of GPU. Unset: the controller's, or nvidia.com/gpu.product.",
    ),
]
AssumeConsent = Annotated[
    bool,
    typer.Option(
        "--assume-consent", help="Preview as if every pod had the label reberth.dev/movable=always."
    ),
]
NEEDS_THE_LABEL = (
    "a real run moves only the pods that have the label reberth.dev/movable, or whose namespace has."
)
BinariesFolder = Annotated[
    Path | None, typer.Option(help="A folder with etcd and the Kubernetes programs, in place of a download.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Also draw the result.")]


def option(text: str, *names: str, **settings: Any) -> Any:
    """Returns a Typer option with `text` as its help."""
    return typer.Option(*names, help=text, **settings)


@dataclass(frozen=True)
class Connection:
    kubeconfig: Annotated[str | None, option("By default KUBECONFIG, or ~/.kube/config.", metavar="FILE")] = (
        None
    )
    context: Annotated[str | None, typer.Option(help="By default the kubeconfig's current one.")] = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Decorates a Typer command so that each field of its dataclass parameters becomes an option."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in inspect.signature(group).parameters})
        command(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    vars(flat)["__signature__"] = signature
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat


def check_plot(plot: Path | None) -> None:
    if plot and (plot.suffix.lower() != ".svg" or not plot.parent.is_dir() or plot.is_dir()):
        raise Failure(f"--plot is {plot}, but must name an .svg file in a folder that exists.")


def chosen_policies(given: Iterable[str], known: Collection[str]) -> list[str]:
    names = list(dict.fromkeys(given))
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"There is no policy {unknown[0]!r}. Use one of {', '.join(known)}.")
    return names
