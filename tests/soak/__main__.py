"""Runs the soak, or replays one of its scenarios, and prints what became of the drains."""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from tests.soak.batch import run_batch
from tests.soak.faults import OUTAGES
from tests.soak.feasible import feasibility
from tests.soak.history import phase_of
from tests.soak.options import options_of
from tests.soak.rules.gang_rules import has_room
from tests.soak.rules.shuffle_rules import is_possible
from tests.soak.scenario import batches, generate
from tests.support.cluster import Cluster
from tests.support.gangs.live import LiveOperators
from tests.support.sandbox import Sandbox
from tests.support.shared import UsedOnce

_TURNS = (*OUTAGES, *[None] * len(OUTAGES))
_CAPS = (0, 0, 3, 0)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--drains", type=int, default=200, help="at least this many")
    parser.add_argument("--batch", type=int, default=17, help="drains on the control plane at once")
    parser.add_argument("--replay", type=int, nargs="+", metavar="SCENARIO", help="play only these")
    parser.add_argument("--gangs", action="store_true", help="play only the scenarios that have a gang")
    parser.add_argument("--outage", choices=OUTAGES, help="for every batch; by default they take turns")
    parser.add_argument(
        "--cap", type=int, help="on nodes draining at once; by default, 3 in every fourth batch"
    )
    options = parser.parse_args()
    if options.cap is not None and options.cap < 2:
        parser.error("--cap must be 2 or more, since a drain may select two nodes")
    if options.seed < 0 or options.drains < 1 or options.batch < 1:
        parser.error("--seed cannot be negative, and --drains and --batch must be 1 or more")
    if options.replay:
        groups = [[generate(seed) for seed in options.replay]]
    else:
        groups = batches(options.seed, options.drains, options.batch, lambda s: s.gang or not options.gangs)

    began, plays = time.monotonic(), []
    turns = itertools.cycle([None] if options.replay else _TURNS)
    for scenarios, turn, cap in zip(groups, turns, itertools.cycle(_CAPS)):
        with (
            Sandbox(extender=False, controller=False) as sandbox,
            LiveOperators(sandbox),
            closing(Cluster(UsedOnce(sandbox))) as cluster,
        ):
            batch = run_batch(cluster, scenarios, options.outage or turn, options.cap or cap)
            if failed := [play for play in batch if play.breaches]:
                print(*(play.report() for play in failed), sep="\n")
                print(f"Their histories and the logs are in {_keep_evidence(cluster, failed)}")
        plays += batch
        print(f"After {time.monotonic() - began:.0f} s:")
        _summarise(plays)
    return any(play.breaches for play in plays)


def _keep_evidence(cluster, plays):
    folder, changes = Path(tempfile.mkdtemp(prefix="reberth-soak-")), cluster.observer.history()
    shutil.copytree(cluster.sandbox.logs, folder / "logs")
    for name in (play.scenario.name for play in plays):
        lines = (json.dumps(change._asdict()) + "\n" for change in changes if f"{name}-" in change.name)
        (folder / f"{name}.jsonl").write_text("".join(lines))
    return folder


def _waits_for(drain):
    if phase_of(drain) != "Waiting":
        return None
    reason = next(one["reason"] for one in drain["status"]["conditions"] if one["type"] == "Planned")
    return {"Queued": "another drain", "NodeCapReached": "the cap"}.get(reason, "a plan")


def _judged(history, name):
    if name in history.drains:
        return feasibility(history, name)
    if name in history.gang_drains:
        return "a gang with room" if has_room(history, name) else "a gang without room"
    return "a possible shuffle" if is_possible(history, name) else "an impossible shuffle"


def _summarise(plays):
    rows = defaultdict(Counter)
    for play in plays:
        for name, drain in play.history.runs.items():
            phase = phase_of(drain) or "no phase"
            answer = _judged(play.history, name)
            used = options_of(drain["spec"]) + ["node cap"] * bool(play.cap) or ["none"]
            found = [*(f"fault: {fault}" for fault in play.struck_by), *(f"option: {one}" for one in used)]
            found += [f"gang: {play.scenario.gang.kind}"] if play.scenario.gang else []
            waits = {_waits_for(then) for _, then in play.history.life_of(name)} - {None}
            for row in (
                f"all {drain['kind']}s",
                f"judged {answer}",
                *found,
                *(f"waited for {what}" for what in waits),
            ):
                rows[row][phase] += 1
    for row, phases in sorted(rows.items()):
        print(
            f"{row:46}{phases.total():4}   " + ", ".join(f"{n} {phase}" for phase, n in phases.most_common())
        )
    evictions = sum(len(play.history.evictions()) for play in plays)
    failed = [play.scenario.seed for play in plays if play.breaches]
    print(
        f"{evictions} evictions in {len(plays)} scenarios. Broke a promise: {failed or 'none'}.\n", flush=True
    )


if __name__ == "__main__":
    sys.exit(main())
