"""Prints the clusters that `reberth transfer` could send a Job to, and picks the one for `--to any`."""

from rich.console import Console

from reberth.api.job_transfer import ANY_CLUSTER, ClusterChoice, TransferReviewStatus
from reberth.cli.render.status import print_line, table

_HEADINGS = ("CLUSTER", "WOULD START", "COST/HOUR", "SPEED", "NEW NODES", "RIGHTS")


def target_for_any(review: TransferReviewStatus) -> str | None:
    """Returns the member that is really named `any`, or else the best in which the Job would start."""
    named = any(choice.cluster == ANY_CLUSTER for choice in review.choices)
    return ANY_CLUSTER if named else best(review)


def best(review: TransferReviewStatus) -> str | None:
    return next((choice.cluster for choice in review.choices if choice.would_start), None)


def print_choices(console: Console, review: TransferReviewStatus, job: str) -> None:
    """Prints a row for each cluster, then why the Job would not start in some, and then the verdict."""
    if review.reason:
        print_line(console, f"{review.reason}: {review.message}", "bold red")
        return
    if review.choices:
        console.print(table(_HEADINGS, map(_row, review.choices)))
        console.print()
    for choice in review.choices:
        if choice.message:
            print_line(console, f"{choice.cluster}: {choice.message}")
    if cluster := best(review):
        print_line(
            console, f"The Job {job} would start in {cluster}. To send it, add --to {cluster}.", "bold"
        )
    elif review.choices:
        print_line(console, f"The Job {job} would start in no other cluster.", "bold red")
    else:
        print_line(
            console, f"No other cluster is open to the Job {job}. An admin can register one.", "bold red"
        )


def _row(choice: ClusterChoice) -> tuple[str, ...]:
    return (
        choice.cluster,
        "yes" if choice.would_start else f"no: {choice.reason}",
        "-" if choice.cost is None else f"{choice.cost:.2f}",
        "-" if choice.speed is None else f"{choice.speed:g}",
        "-" if choice.new_nodes is None else str(choice.new_nodes),
        "own token" if choice.own_token else "Reberth's" if choice.open else "none",
    )
