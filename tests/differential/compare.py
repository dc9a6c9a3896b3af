"""Sets the fit rules against kube-scheduler. `python -m tests.differential.compare` is the whole run.

A pair is one pod and one cluster, and it agrees only if both sides name exactly the same nodes. A rule
decides a pair alone if kube-scheduler, with only that rule switched off, accepts a node that it had refused.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter
from dataclasses import dataclass, field

from reberth.kube.client.api import connect
from reberth.kube.gather import gather
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.placement.snapshot import Snapshot
from tests.differential.clusters import RandomCluster
from tests.differential.oracle import RULES, start_oracle, without

PROBES = 60
"""For each cluster."""


@dataclass
class Score:
    pairs: int = 0
    verdicts: Counter = field(default_factory=Counter)
    """Of single nodes, by whether the pod fitted."""
    alone: Counter = field(default_factory=Counter)
    disagreements: list = field(default_factory=list)


def compare(seeds):
    score = Score()
    with start_oracle() as oracle:
        for seed in seeds:
            _compare_cluster(oracle, RandomCluster(seed), score)
    return score


def _compare_cluster(oracle, cluster, score):
    oracle.load(cluster)
    probes = [cluster.probe(f"p{number}") for number in range(PROBES)]
    # As the planner sees a replacement: from a template, before its ephemeral claims exist.
    planned = [pod_from_json(renamed(probe, uid=probe["metadata"]["name"])) for probe in probes]
    snapshot = _snapshot(oracle, planned)
    ours = [{name: snapshot.misfit(pod, name) for name in cluster.names} for pod in planned]

    twins, tried = {}, score.alone.copy()
    for probe, verdicts in zip(probes, ours, strict=True):
        if named := {verdict.rule for verdict in verdicts.values() if verdict}:
            rule = min(sorted(named), key=tried.__getitem__)
            tried[rule] += 1
            twin = renamed(probe, name=f"{probe['metadata']['name']}-twin")
            twins[probe["metadata"]["name"]] = rule, _scheduled_by(twin, without(rule))
    stored = list(map(pod_from_json, oracle.create(probes)))
    oracle.create([twin for _, twin in twins.values()])
    # And as it sees the pod that then arrives.
    snapshot = _snapshot(oracle, stored)
    theirs = oracle.fitting_nodes()

    for probe, pod, verdicts in zip(probes, stored, ours, strict=True):
        fitting, said, _ = theirs[pod.name]
        score.pairs += 1
        score.verdicts.update(name in fitting for name in cluster.names)
        later = {name: snapshot.misfit(pod, name) for name in cluster.names}
        wrong = [
            (name, side[name])
            for side in (verdicts, later)
            for name in cluster.names
            if (side[name] is None) != (name in fitting)
        ]
        if pod.name in twins:
            rule, twin = twins[pod.name]
            opened = theirs[twin["metadata"]["name"]].fitting - fitting
            score.alone[rule] += bool(opened)
            wrong += [(name, later[name]) for name in opened if later[name] and later[name].rule != rule]
        if wrong:
            score.disagreements.append(
                f"seed {cluster.seed}: kube-scheduler fits {sorted(fitting)} ({said}); "
                f"the rules say {wrong} of {json.dumps(probe)}"
            )


def gathered(oracle, pods):
    """Returns the objects, other than the ledger's, that the rules need for these pods."""

    async def fetch():
        async with connect(oracle.kubeconfig) as api:
            return await gather(api, pods)

    return asyncio.run(fetch())


def _snapshot(oracle, pods):
    ledger = Ledger()
    for node in oracle.client.list("Node"):
        ledger.put_node(node_from_json(node))
    for pod in oracle.client.list("Pod", fields="spec.nodeName!="):
        ledger.put_pod(pod_from_json(pod))
    return Snapshot(ledger, gathered(oracle, pods))


def renamed(pod, **metadata):
    return {**pod, "metadata": pod["metadata"] | metadata}


def _scheduled_by(pod, profile):
    return {**pod, "spec": pod["spec"] | {"schedulerName": profile}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first cluster")
    parser.add_argument("--clusters", type=int, default=50)
    parser.add_argument("--alone", type=int, default=50, help="the pairs that each rule must decide alone")
    options = parser.parse_args()
    score = compare(range(options.seed, options.seed + options.clusters))
    print(*score.disagreements, sep="\n\n")
    print(f"{score.pairs} pairs; {score.verdicts[True]} nodes fit and {score.verdicts[False]} do not")
    print(f"{len(score.disagreements)} disagreements. Pairs decided by one rule alone:")
    for rule in RULES:
        print(f"  {rule:20}{score.alone[rule]:5}")
    if rare := [rule for rule in RULES if score.alone[rule] < options.alone]:
        print(f"Fewer than {options.alone} for {', '.join(rare)}. Raise --clusters.")
    return int(bool(score.disagreements or rare))


if __name__ == "__main__":
    sys.exit(main())
