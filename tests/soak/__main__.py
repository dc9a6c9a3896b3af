"""Runs the soak, or replays one of its scenarios, and prints what became of the drains and rollouts."""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from reberth.sandbox.binaries import find
from reberth.sandbox.control_plane import FIRST_WITH_DRA
from tests.soak.batch import needs_gates, run_batch
from tests.soak.faults import OUTAGES
from tests.soak.feasible import feasibility
from tests.soak.generator import batches, generate, rollout_batches
from tests.soak.history import phase_of
from tests.soak.options import options_of
from tests.soak.rules.claim_rules import lost_to_their_scheduler, scheduler_raced_itself
from tests.soak.rules.gang_rules import has_room
from tests.soak.rules.rollout_rules import failures, paused_a_gang
from tests.soak.rules.shuffle_rules import is_possible
from tests.support.cluster import Cluster
from tests.support.gangs.live import LiveOperators
from tests.support.sandbox import Sandbox
from tests.support.shared import UsedOnce

_TURNS = (*OUTAGES, *[None] * len(OUTAGES))
_CAPS = (0, 0, 3, 0)
_ROLLOUTS_AT_ONCE = 6


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--drains", type=int, default=200, help="at least this many")
    parser.add_argument("--rollouts", type=int, default=24, help="played after the drains")
    parser.add_argument("--batch", type=int, default=17, help="drains on the control plane at once")
    parser.add_argument("--replay", type=int, nargs="+", metavar="SCENARIO", help="play only these")
    parser.add_argument("--gangs", action="store_true", help="play only the scenarios that have a gang")
    parser.add_argument("--claims", action="store_true", help="play only the scenarios that have DRA nodes")
    parser.add_argument("--outage", choices=OUTAGES, help="for every batch; by default they take turns")
    parser.add_argument(
        "--cap", type=int, help="on nodes draining at once; by default, 3 in every fourth batch"
    )
    parser.add_argument(
        "--requesters", action="store_true", help="play only the drains of RepairPolicies and other tools"
    )
    options = parser.parse_args()
    if options.cap is not None and options.cap < 2:
        parser.error("--cap must be 2 or more, since a drain may select two nodes")
    if min(options.seed, options.drains, options.rollouts) < 0 or options.batch < 1:
        parser.error("--seed, --drains and --rollouts cannot be negative, and --batch must be 1 or more")
    if not (options.drains or options.rollouts or options.replay):
        parser.error("--drains or --rollouts must be 1 or more")
    has_dra = find().version >= FIRST_WITH_DRA
    if options.claims and not has_dra:
        parser.error("--claims needs Kubernetes 1.34 or newer; unset REBERTH_KUBERNETES_VERSION")

    def is_wanted(scenario):
        has = {"gangs": scenario.gang, "claims": scenario.dra, "requesters": scenario.asked_by}
        return all(found or not getattr(options, flag) for flag, found in has.items())

    if options.replay:
        groups = [[generate(seed, has_dra) for seed in options.replay]]
    else:
        groups = batches(options.seed, options.drains, options.batch, is_wanted, has_dra)
        rollouts = 0 if options.requesters else options.rollouts
        groups += rollout_batches(options.seed, rollouts, _ROLLOUTS_AT_ONCE, is_wanted, has_dra)

    os.environ.setdefault("GOGC", "400")  # the control planes then take more memory, and less time
    began, plays, strikes = time.monotonic(), [], Counter()
    turns = itertools.cycle([None] if options.replay else _TURNS)
    for scenarios, turn, cap in zip(groups, turns, itertools.cycle(_CAPS)):
        with (
            Sandbox(extender=False, controller=False, dra_gates=needs_gates(scenarios)) as sandbox,
            LiveOperators(sandbox) as operators,
            closing(Cluster(UsedOnce(sandbox))) as cluster,
        ):
            batch = run_batch(cluster, scenarios, options.outage or turn, options.cap or cap, operators)
            if failed := [play for play in batch if play.breaches]:
                print(*(play.report() for play in failed), sep="\n")
                print(f"Their histories and the logs are in {_keep_evidence(cluster, failed)}")
        plays += batch
        strikes[batch[0].outage] += max(play.strikes for play in batch)
        outages = ", ".join(f"{count} {outage}" for outage, count in strikes.items() if count)
        print(f"After {time.monotonic() - began:.0f} s, with these outages: {outages or 'none'}")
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


def _rollout_rows(play):
    """Yields a row once for each time that it applies, so for each node in the case of the tool's answers."""
    history, gang = play.history, play.scenario.gang
    lives = [rollout for state in history.states for rollout in state.all("NodeRollout").values()]
    yield "all NodeRollouts"
    yield from (f"rollout fault: {fault}" for fault in play.struck_by)
    yield f"rollout option: {history.rollout['spec']['whenNoRoom']}"
    yield from ["rollout option: node cap"] * bool(play.cap)
    yield from [f"rollout gang: {gang.kind}"] if gang else []
    yield from [f"rollout claims: {play.scenario.dra}"] if play.scenario.dra else []
    yield from ["rollout paused its gang"] * paused_a_gang(history)
    yield from (f"rollout was {phase}" for phase in {"Paused", "Waiting"} & set(map(phase_of, lives)))
    yield from (f"rollout failures: {failure['reason']}" for _, failure in failures(history))
    yield from (f"rollout maintenances: {answer}" for answer in play.user.answers)
    for row, test in ("arrived", lambda _: True), ("ended", lambda pod: pod.phase == "Succeeded"):
        during = (pod.app for state, pod in history.first(test) if _is_rolling(state))
        yield from (f"rollout jobs: {row}" for app in set(during) if app and "-arrival" in app)


def _is_rolling(state):
    return any(phase_of(rollout) != "Succeeded" for rollout in state.all("NodeRollout").values())


def _summarise(plays):
    rows = defaultdict(Counter)
    for play in (play for play in plays if play.user):
        phase = phase_of(play.history.rollout) or "no phase"
        for row in _rollout_rows(play):
            rows[row]["Cancelled" if play.excuses.cancelled and phase != "Succeeded" else phase] += 1
    for play in (play for play in plays if not play.user):
        for name, drain in play.history.runs.items():
            phase = phase_of(drain) or "no phase"
            answer = _judged(play.history, name)
            used = options_of(drain["spec"]) + ["node cap"] * bool(play.cap) or ["none"]
            found = [*(f"fault: {fault}" for fault in play.struck_by), *(f"option: {one}" for one in used)]
            found += [f"gang: {play.scenario.gang.kind}"] if play.scenario.gang else []
            found += [f"asked by {play.scenario.asked_by}"] if play.scenario.asked_by else []
            found += ["a tool's eviction passed"] if play.history.passed else []
            if play.scenario.dra:
                found += [f"all {drain['kind']}s with claims", f"claims: {play.scenario.dra}"]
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
    scenarios = (
        f"{len(plays)} scenarios, {sum(bool(play.scenario.dra) for play in plays)} of them with claims"
    )
    if raced := [play.scenario.seed for play in plays if scheduler_raced_itself(play.history)]:
        print(f"Not judged, since kube-scheduler gave out a device twice: {raced}.")
    if lost := [play.scenario.seed for play in plays if lost_to_their_scheduler(play.history)]:
        print(f"kube-scheduler deleted the claim of a bound pod that was not moved: {lost}.")
    print(f"{evictions} evictions in {scenarios}. Broke a promise: {failed or 'none'}.\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
