"""`reberth simulate churn`: compares placement policies on a workload, with no cluster."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from reberth.cli.commands.simulate_mixed import mixed_gpus
from reberth.cli.failure import reported, tell
from reberth.cli.options.common import Output, Plot, check_plot, chosen_policies
from reberth.views import Failure

_MOST_ARRIVALS = 5_000_000

simulate = typer.Typer(
    no_args_is_help=True, help="Compare placement policies on a workload. Needs no cluster."
)


@simulate.command()
def churn(
    trace: Annotated[
        Path | None,
        typer.Argument(help="A folder of CSV files in openb's format. By default, a small made-up workload."),
    ] = None,
    lists: Annotated[
        list[str] | None,
        typer.Option("--list", metavar="NAME", help="A pod list of the trace. Repeatable; by default, all."),
    ] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="NAME", help="Repeatable; by default, all but spread."),
    ] = None,
    max_moves: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=1,
            max=64,
            help="Also run best fit with up to N moves for each pod that fits nowhere. Repeatable.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="How many runs to average.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0, help="The seeds count up from this one.")] = 0,
    load: Annotated[float, typer.Option(help="The share of the GPUs that arrivals ask for.")] = 0.98,
    cpu_pods: Annotated[
        Literal["none", "scheduler", "policy"],
        typer.Option(help="Who places pods with no GPU: nobody, default scoring, or each policy."),
    ] = "none",
    plot: Plot = None,
    output: Output = "text",
) -> None:
    """Replay arriving and ending pods through Reberth's strategies and their peers' rules.

    Prints the share of GPU demand that each refuses. Exits with 0, or with 2 for bad input.
    """
    from rich.console import Console
    from rich.progress import Progress

    from reberth.cli.render.status import print_json
    from reberth.simulation import openb, report, workload
    from reberth.simulation.churn import compare
    from reberth.simulation.csv_table import TraceError
    from reberth.simulation.policies import POLICIES, defragmenting

    with reported(TraceError):
        names = chosen_policies(policies or (name for name in POLICIES if name != "spread"), POLICIES)
        if not 0 < load <= 10:
            raise Failure(f"--load is {load:g}, but must be above 0 and at most 10. For 98%, give 0.98.")
        check_plot(plot)
        if trace is None and lists:
            raise Failure("--list chooses among a trace's pod lists. Name the trace's folder too.")
        if trace is None:
            tell("No trace was given, so this is a small synthetic workload.")
            workloads = [workload.synthetic()]
        else:
            chosen = dict.fromkeys(lists or openb.pod_lists(trace) or ["default"])
            workloads = [workload.from_trace(trace, name) for name in chosen]
        for each in workloads:
            if (count := each.expected_arrivals(load)) > _MOST_ARRIVALS:
                raise Failure(
                    f"{each.name}: {each.gpus:,} GPUs at this load make {count:,} arrivals a run, and the "
                    f"most is {_MOST_ARRIVALS:,}. Use fewer nodes, or a lower --load."
                )

    numbers, console = range(first_seed, first_seed + seeds), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        run = [*(POLICIES[name] for name in names), *map(defragmenting, sorted(set(max_moves or ())))]
        task = progress.add_task("Simulating", total=len(workloads) * len(run) * seeds)
        tick = partial(progress.advance, task)
        results = [compare(w, run, numbers, load=load, cpu_pods=cpu_pods, after_run=tick) for w in workloads]
    if output == "json":
        settings = {"synthetic": trace is None, "seeds": list(numbers), "load": load, "cpuPods": cpu_pods}
        print_json(settings | {"workloads": report.to_json(results)})
    else:
        typer.echo(report.table(results))
    if plot:
        with reported():
            plot.write_text(report.svg(results), encoding="utf-8")


simulate.command()(mixed_gpus)
