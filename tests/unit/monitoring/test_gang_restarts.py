"""A gang's restart is reported as what it is: every member counts, and its owner and nodes are told."""

import io
from pathlib import Path

import yaml
from rich.console import Console

from reberth.api.moves import MoveStatus
from reberth.cli.render.progress import Progress
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.monitoring.test_restarts import ASKED, added, asked_for, counts, events_on, node

__all__ = ["added"]
EXAMPLE = Path(__file__).parents[3] / "examples" / "training-job.yaml"


def four_workers(fake, first="n1"):
    fake.add(*(build.node(name) for name in (first, "n2", "n3", "n4", "n5")))
    return fake.place(gangs.pytorch_job("llama", size=4, gpu=8), [first, "n2", "n3", "n4"])


def test_draining_one_node_of_four_reports_four_restarts(fake, added):
    job = four_workers(fake)
    status = fake.finish(fake.add(asked_for(gangs="Restart")))
    assert status["message"] == (
        "n1 is drained and cordoned; 1 pod moved and 3 restarted in place. "
        "PyTorchJob default/llama restarted once: 4 pods, idling 32 GPUs"
    )
    assert (counts(status), added()[:2]) == ((4, 32), (4, 1))
    assert added()[2] > 0
    together = "All pods of PyTorchJob default/llama restart together"
    assert events_on(fake, node(fake, "n1"))[0] == (
        "DrainStarted",
        f"{ASKED} drains this node. It restarts 4 pods, idling 32 GPUs. {together}",
    )
    assert events_on(fake, node(fake, "n3")) == [
        ("RestartingPods", f"{ASKED} restarts pods on this node: 1 pod, idling 8 GPUs. {together}")
    ]
    told = events_on(fake, job)
    assert [reason for reason, message in told if ASKED in message] == ["GangStopped", "GangStarted"]


def test_drain_that_is_cancelled_after_the_stop_still_counts_the_whole_gang(fake):
    four_workers(fake)
    drain = fake.add(asked_for(gangs="Restart"))
    fake.reach(drain, "Evicting")
    fake.delete(drain)
    status = fake.finish(drain, within=300)
    assert counts(status) == (4, 32)
    assert status["message"].startswith(
        "Stopped after restarting PyTorchJob default/llama (in all 4 pods, idling 32 GPUs): "
    )


def test_progress_of_a_real_restart_is_a_few_lines(fake):
    four_workers(fake)
    drain = fake.add(asked_for(gangs="Restart"))
    fake.finish(drain)
    console = Console(file=io.StringIO(), width=200)
    progress = Progress(console)
    for *_, stored in fake.server.changes:
        if stored["metadata"]["uid"] == drain["metadata"]["uid"]:
            progress.update(MoveStatus.model_validate(stored.get("status", {})))
    lines = console.file.getvalue().splitlines()
    gang = "  PyTorchJob default/llama  1 pod n1 -> n5, 3 in place  "
    states = [line.removeprefix(gang) for line in lines if line.startswith(gang)]
    assert states == ["Planned", "Held", "Stopping", "Starting", "Done"]
    assert "Moving: Restarting PyTorchJob default/llama: 4 pods, idling 32 GPUs" in lines


def test_example_waits_at_no_cost_and_then_restarts_the_gang(fake):
    four_workers(fake, "gpu-1")
    example = yaml.safe_load(EXAMPLE.read_text())
    assert example["spec"]["waitTimeout"] == "12h"
    example["spec"]["waitTimeout"] = "1m"
    drain = fake.add(example)
    fake.reach(drain, "Waiting")
    assert counts(fake.status(drain)) == (0, 0)
    status = fake.finish(drain, within=200)
    assert (status["phase"], counts(status)) == ("Succeeded", (4, 32))
