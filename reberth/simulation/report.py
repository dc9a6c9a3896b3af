"""Formats the churn simulation's comparisons as a table, as JSON and as a plot."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from pydantic.alias_generators import to_camel

from reberth.placement.scoring.strategies import STRATEGIES
from reberth.simulation import drawing
from reberth.simulation.churn import LIMIT, Comparison

CAPTION = "Share of GPU demand refused"


def mean_gap_closed(comparisons: Sequence[Comparison], policy: str) -> float | None:
    closed = [share for each in comparisons if (share := each.gap_closed(policy)) is not None]
    return fmean(closed) if len(closed) == len(comparisons) else None


def table(comparisons: Sequence[Comparison]) -> str:
    rows = [["policy", *(each.workload.name for each in comparisons), "gap closed"]]
    for policy in comparisons[0].outcomes:
        outcomes = [each.outcomes[policy] for each in comparisons]
        closed = mean_gap_closed(comparisons, policy)
        cells = [f"{outcome.refused:.2%} ({outcome.large_refused:.1%})" for outcome in outcomes]
        rows.append([policy, *cells, "-" if closed is None else f"{closed:.0%}"])
    legend = f"{CAPTION} (in brackets, of the pods with the most GPUs). The gap is best fit's to the limit."
    return "\n".join([*drawing.aligned(rows), "", legend, *_moves(comparisons)])


def _moves(comparisons: Sequence[Comparison]) -> list[str]:
    lines = [
        f"{policy} on {each.workload.name}: {outcome.moves_per_rescue:.1f} moves for each of "
        f"{fmean(run.rescued for run in outcome.runs):.0f} pods a run"
        + ("" if (closed := each.gap_closed(policy)) is None else f"; {closed:.1%} of the gap closed")
        for each in comparisons
        for policy, outcome in each.outcomes.items()
        if outcome.moves_per_rescue
    ]
    return ["", "Pods admitted by moving others:", *lines] if lines else []


def to_json(comparisons: Sequence[Comparison]) -> list[dict[str, Any]]:
    return [
        {
            "name": each.workload.name,
            "nodes": len(each.workload.nodes),
            "gpus": each.workload.gpus,
            "policies": [
                {
                    "name": name,
                    "refused": outcome.refused,
                    "largeRefused": outcome.large_refused,
                    "cpuPodsRefused": outcome.cpu_pods_refused,
                    "gapClosed": each.gap_closed(name),
                    "movesPerRescue": outcome.moves_per_rescue,
                    "runs": [{to_camel(key): n for key, n in asdict(run).items()} for run in outcome.runs],
                }
                for name, outcome in each.outcomes.items()
            ],
        }
        for each in comparisons
    ]


def svg(comparisons: Sequence[Comparison]) -> str:
    colours = dict.fromkeys(STRATEGIES, drawing.OURS) | {LIMIT: drawing.LIMIT}
    panels = {
        each.workload.name: [
            drawing.Bar(name, colours.get(name, drawing.PEER), outcome.refused_by_seed)
            for name, outcome in each.outcomes.items()
        ]
        for each in comparisons
    }
    return drawing.bars(CAPTION, panels, ".2%")
