"""`reberth defrag`, and the extra moves of `reberth plan`."""

import json
import subprocess
import sys

from tests.integration.defrag import scenes
from tests.support.cli import planned, reberth


def test_dry_run_shows_the_waves_that_a_real_run_then_makes(cluster, controller):
    scenes.scattered(cluster)
    command = "defrag", f"--kubeconfig={cluster.kubeconfig}", f"--for={cluster.namespace}/big"

    preview = reberth(*command, "--dry-run")
    assert preview.exit_code == 0, preview.output
    rows = [line.split() for line in preview.stdout.splitlines() if "WAVE" in line or " Move " in line]
    assert [(row[0], row[2]) for row in rows] == [("WAVE", "GPUS"), ("1", "1"), ("2", "2")]
    refused = reberth(*command, "--dry-run", "--max-moves=1", "-o", "json")
    assert (refused.exit_code, json.loads(refused.stdout)["moves"]) == (1, [])
    assert cluster.list("Defrag") == cluster.observer.evicted() == []

    program = [sys.executable, "-c", "from reberth.cli.main import main; main()"]
    real = subprocess.run([*program, *command], capture_output=True, text=True, timeout=180, check=False)
    assert real.returncode == 0, real.stdout + real.stderr
    assert "Done (wave 2)" in real.stdout
    for output in preview.stdout, real.stdout:
        before, after = output.partition("\nBefore\n")[2].split("\nAfter\n")
        assert ("Pending: " in before, "Pending: " in after, after.count("0 free")) == (True, False, 3)


def test_plan_shifts_another_pod_only_with_max_extra_moves(cluster):
    cluster.nodes(s=4, a=4, b=4)
    cluster.deployment("w", gpu=4, on="s")
    cluster.deployment("small", gpu=2, on="a", labels=scenes.MOVABLE)
    cluster.deployment("fixed", gpu=2, on="b")
    command = "s", f"--kubeconfig={cluster.kubeconfig}"

    assert planned(*command)["moves"] == []
    moves = planned(*command, "--max-extra-moves=1")["moves"]
    assert [(m["sourceNode"], m["targetNode"], m.get("wave")) for m in moves] == [
        ("a", "b", None),
        ("s", "a", 1),
    ]
