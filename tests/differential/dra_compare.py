"""Sets the fit rules for DRA against kube-scheduler. `python -m tests.differential.dra_compare` runs it all.

A pair is one pod and one cluster, and it agrees only if both sides name exactly the same nodes. Where a
selector makes the scheduler report an error, the rules must call the pod unmodelled instead.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.dra.objects import dra_object_from_json
from reberth.model.ledger import Ledger
from reberth.placement.snapshot import Snapshot
from reberth.sandbox.binaries import find
from reberth.sandbox.control_plane import FIRST_WITH_DRA
from tests.differential import dra_clusters, dra_probes
from tests.differential.compare import gathered, renamed
from tests.differential.dra_clusters import RandomDraCluster
from tests.differential.dra_oracle import KINDS, DraOracle
from tests.differential.dra_probes import FAULTY, Probe
from tests.differential.oracle import start_oracle

PROBES = 40
"""For each cluster."""
FEATURES = (*dra_clusters.FEATURES, *dra_probes.FEATURES)


@dataclass
class Tally:
    pairs: int = 0
    errors: int = 0
    """The pairs for which the scheduler reported an error, and so named no nodes."""
    verdicts: Counter = field(default_factory=Counter)
    """Of single nodes, by whether the pod fitted."""

    def add(self, answer, nodes):
        self.pairs += 1
        if answer.is_error:
            self.errors += 1
        else:
            self.verdicts.update(name in answer.fitting for name in nodes)


@dataclass
class Score:
    total: Tally = field(default_factory=Tally)
    features: dict = field(default_factory=lambda: defaultdict(Tally))
    disagreements: list = field(default_factory=list)


def compare(seeds):
    score = Score()
    with start_oracle(DraOracle) as oracle:
        for seed in seeds:
            _compare_cluster(oracle, RandomDraCluster(seed), score)
    return score


def _compare_cluster(oracle, cluster, score):
    probes = [Probe(cluster, f"p{number}") for number in range(PROBES)]
    oracle.load(cluster, probes)
    # As the planner sees a replacement: from a template, before its claims exist.
    planned = _judge(oracle, cluster, [renamed(probe.pod, uid=probe.name) for probe in probes])
    # And as it sees the pod that then arrives.
    stored = _judge(oracle, cluster, oracle.create([probe.pod for probe in probes]))
    oracle.create([probe.twin for probe in probes if probe.twin])
    answers = oracle.fitting_nodes()

    for probe, *sides in zip(probes, planned, stored, strict=True):
        answer = answers[(probe.twin or probe.pod)["metadata"]["name"]]
        for tally in score.total, *(score.features[feature] for feature in probe.features):
            tally.add(answer, cluster.names)
        wrong = {
            side: fault
            for side, ours in zip(("planned", "stored"), sides, strict=True)
            if (fault := _disagreement(probe, answer, *ours))
        }
        if wrong:
            score.disagreements.append(
                f"seed {cluster.seed}: kube-scheduler fits {sorted(answer.fitting)} ({answer.message}); "
                f"the rules say {wrong} of {json.dumps([probe.pod, *probe.objects])}"
            )


def _disagreement(probe, answer, unmodelled, misfits):
    """Returns what the rules say against the scheduler's answer, if anything.

    The scheduler may never reach the device on which a faulty selector fails, so it need not report an error.
    A pod that shares a claim is never moved, but the rules must still know where it fits.
    """
    is_shared = unmodelled and "shares the DRA ResourceClaim" in unmodelled.message
    if unmodelled is not None and (answer.is_error or not is_shared):
        return None if FAULTY in probe.features else f"unmodelled: {unmodelled}"
    if answer.is_error:
        return "modelled"
    return [
        (name, misfit) for name, misfit in misfits.items() if (misfit is None) != (name in answer.fitting)
    ]


def _judge(oracle, cluster, bodies):
    """Returns for each pod why it is unmodelled, if it is, and its misfit on each node."""
    ledger, listed = Ledger(), oracle.client.list
    steps = [partial(ledger.put_node, node_from_json(node)) for node in listed("Node")]
    steps += [partial(ledger.put_pod, pod_from_json(pod)) for pod in listed("Pod", fields="spec.nodeName!=")]
    steps += [partial(ledger.put_dra, dra_object_from_json(item)) for kind in KINDS for item in listed(kind)]
    cluster.dice.shuffle(steps)
    for step in steps:
        step()
    pods = [ledger.counted(pod_from_json(body)) for body in bodies]
    snapshot = Snapshot(ledger, gathered(oracle, pods))
    return [
        (snapshot.unmodelled(pod), {name: snapshot.misfit(pod, name) for name in cluster.names})
        for pod in pods
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first cluster")
    parser.add_argument("--clusters", type=int, default=30)
    parser.add_argument("--least", type=int, default=30, help="the pairs that each feature must appear in")
    options = parser.parse_args()
    if find().version < FIRST_WITH_DRA:
        print("No pairs with DRA: it needs Kubernetes 1.34 or newer.")
        return 0
    score = compare(range(options.seed, options.seed + options.clusters))
    print(*score.disagreements, sep="\n\n")
    print(f"{'':30}{'pairs':>7}{'errors':>8}{'nodes fit':>11}{'do not':>8}")
    for name, tally in [*((name, score.features[name]) for name in FEATURES), ("all", score.total)]:
        print(f"{name:30}{tally.pairs:7}{tally.errors:8}{tally.verdicts[True]:11}{tally.verdicts[False]:8}")
    print(f"{score.total.pairs} pairs with DRA; {len(score.disagreements)} disagreements.")
    if rare := [name for name in FEATURES if score.features[name].pairs < options.least]:
        print(f"Fewer than {options.least} pairs for {', '.join(rare)}. Raise --clusters.")
    return int(bool(score.disagreements or rare))


if __name__ == "__main__":
    sys.exit(main())
