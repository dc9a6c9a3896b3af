"""`reberth plan` and `reberth drain` count every pod that restarts, and show a gang as one thing."""

import io
import json

import pytest
from rich.console import Console

from reberth.api import names
from reberth.api.gangs import GangRestart, GangState
from reberth.api.moves import Action, Move, MoveState, MoveStatus, Phase
from reberth.cli.options.drain import DrainOptions
from reberth.cli.render.progress import Progress
from reberth.cli.render.status import print_moves
from reberth.pipeline import with_gang_restarts
from tests.support import build
from tests.support.cli import complaint, planned, reberth
from tests.unit.cli.test_wording import managed


def gang_on(*nodes, name="llama", gpu=8):
    labels = {names.GANG_LABEL: name}
    return [managed(f"{name}-{i}", node, gpu=gpu, labels=labels) for i, node in enumerate(nodes)]


def saved(*pods, nodes=5):
    return json.dumps([*(build.node(f"n{i + 1}") for i in range(nodes)), *pods])


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def members(size, moving, gang="JobSet/llama", **fields):
    """The moves of a gang with a pod on each of `size` nodes, of which the first few change node."""
    common = {"namespace": "train", "gang": gang, "gpus": 8, **fields}
    ends = [{"source_node": f"s{i}", "target_node": f"{'t' if i < moving else 's'}{i}"} for i in range(size)]
    return [Move(pod=f"w-{i}", uid=f"{gang}{i}", **ends[i], **common) for i in range(size)]


@pytest.fixture
def console():
    return Console(file=io.StringIO(), width=200)


def test_a_member_that_the_pod_selector_excludes_is_not_said_to_stay():
    chosen = managed("first", "n1", gpu=2, labels={names.GANG_LABEL: "llama", "chosen": "yes"})
    file = saved(chosen, *gang_on("n1", gpu=2), managed("web", "n1", gpu=2))
    status = planned("n1", "-f", "-", "--gangs=Restart", "--pod-selector=chosen=yes", stdin=file)
    assert "move 2 pods and leave 1 pod that the pod selector excludes" in status["message"]


def test_a_gang_that_lacks_a_whole_node_is_shown_how_to_try_extra_moves():
    file = saved(*gang_on("n1", "n2"), managed("a", "n3", gpu=4), managed("b", "n4", gpu=4), nodes=4)
    refused = planned("n1", "-f", "-", "--gangs=Restart", stdin=file)
    flags = refused["warnings"][0].partition(", add ")[2].removesuffix(".").split()
    assert planned("n1", "-f", "-", "--gangs=Restart", *flags, stdin=file)["restarts"] == 3


def test_plan_for_one_node_of_a_gang_counts_all_of_its_pods_and_gpus():
    status = planned("n1", "-f", "-", "--gangs", "Restart", stdin=saved(*gang_on("n1", "n2", "n3", "n4")))
    assert (status["restarts"], status["idledGpus"]) == (4, 32)
    assert [(gang["name"], gang["pods"], gang["gpus"]) for gang in status["gangs"]] == [("Gang/llama", 4, 32)]
    assert status["message"] == (
        "A drain would go ahead, and move 1 pod and restart 3 pods in place. "
        "Gang default/llama would restart once: 4 pods, idling 32 GPUs"
    )


def test_lone_pods_count_beside_a_gang():
    stdin = saved(*gang_on("n1", "n2", gpu=4), managed("web", gpu=2))
    status = planned("n1", "-f", "-", "--gangs", "Restart", stdin=stdin)
    assert (status["restarts"], status["idledGpus"]) == (3, 10)
    assert status["message"].endswith("once: 2 pods, idling 8 GPUs; in all 3 pods, idling 10 GPUs")


@pytest.mark.parametrize(
    ("action", "counts"), [("Move", (2, 3)), ("Evict", (2, 3)), ("Wait", (0, 0)), ("Skip", (0, 0))]
)
def test_only_running_pods_that_are_stopped_count(action, counts):
    stdin = saved(managed("a", gpu=1), managed("b", gpu=2), managed("over", phase="Succeeded", gpu=4))
    status = planned("n1", "-f", "-", "--pod-rules", f"[{{action: {action}}}]", stdin=stdin)
    assert (status["restarts"], status["idledGpus"]) == counts


def test_refused_plan_restarts_nothing():
    status = planned("n1", "-f", "-", stdin=saved(*gang_on("n1", "n2")))
    assert (bool(status["blockers"]), status["restarts"], status.get("gangs")) == (True, 0, None)


def test_members_in_place_are_one_row_and_their_nodes_are_not_drawn():
    arguments = ("plan", "n1", "-f", "-", "--gangs", "Restart", "--reason", "driver 580")
    lines = lines_of(reberth(*arguments, stdin=saved(*gang_on("n1", "n2", "n3", "n4"))).stdout)
    assert lines[1:7] == [
        "Reason: driver 580",
        "",
        "POD GPUS ACTION FROM TO",
        "Gang default/llama (4 pods) 32 Restart",
        "default/llama-0 8 Move n1 n5",
        "3 pods 24 Restart 3 nodes (in place)",
    ]
    assert [line.split()[0] for line in lines if " used " in line] == ["n1", "n5"] * 2


def test_gang_of_64_takes_a_few_rows_that_add_up(console):
    print_moves(console, members(64, 40), with_gpus=True)
    assert lines_of(console.file.getvalue())[1:] == [
        "JobSet train/llama (64 pods) 512 Restart",
        *(f"train/w-{i} 8 Move s{i} t{i}" for i in range(4)),
        "36 more pods 288 Move 36 nodes 36 nodes",
        "24 pods 192 Restart 24 nodes (in place)",
    ]


def test_picture_of_a_large_move_says_what_it_leaves_out():
    sources = [f"n{i + 1}" for i in range(7)]
    stdin = saved(*gang_on(*sources), nodes=14)
    text = reberth("plan", *sources, "-f", "-", "--gangs", "Restart", stdin=stdin).stdout
    assert text.count(" used ") == 2 * (7 + 4)
    assert "Not drawn: 3 more nodes that gangs move to or from." in text


def test_gang_that_is_left_to_end_is_not_shown_as_restarting(console):
    moves = [m.model_copy(update={"target_node": None}) for m in members(1, 1, action=Action.WAIT)]
    print_moves(console, moves)
    assert "Restart" not in console.file.getvalue()
    assert with_gang_restarts("Line", MoveStatus(moves=moves)) == "Line"


@pytest.mark.parametrize(
    ("count", "named"), [(2, "JobSet train/0 and JobSet train/1"), (4, "4 gangs")], ids=["few", "many"]
)
def test_several_gangs_are_named_or_counted(count, named):
    moves = [move for i in range(count) for move in members(2, 1, f"JobSet/{i}")]
    assert with_gang_restarts("Line", MoveStatus(moves=moves)) == (
        f"Line. {named} would restart once each: {2 * count} pods, idling {16 * count} GPUs"
    )


def test_progress_has_a_line_for_each_state_of_a_gang_and_none_for_each_member(console):
    gang = GangRestart(namespace="train", name="JobSet/llama", pods=64, gpus=512)
    status = MoveStatus(phase=Phase.MOVING, message="Room is held", moves=members(64, 1), gangs=[gang])
    progress = Progress(console)
    for gang.state, state in (
        (GangState.PLANNED, MoveState.HELD),
        (GangState.STOPPING, MoveState.EVICTING),
        (GangState.STARTING, MoveState.STARTING),
        (GangState.STARTING, MoveState.DONE),
    ):
        for move in status.moves:
            move.state = state
            move.message = f"waits for {move.pod} to end" if state == MoveState.EVICTING else None
            progress.update(status)
    said = [
        line.removeprefix("JobSet train/llama 1 pod s0 -> t0, 63 in place ")
        for line in lines_of(console.file.getvalue())
    ]
    assert said[1:] == ["Held", "Stopping", "train/w-0: waits for w-0 to end", "Starting", "Done"]


def test_progress_says_which_member_failed(console):
    moves = members(4, 1, state=MoveState.DONE)
    moves[2].state, moves[2].message = MoveState.FAILED, "is not Ready"
    Progress(console).update(MoveStatus(phase=Phase.FAILED, moves=moves))
    assert lines_of(console.file.getvalue()) == [
        "JobSet train/llama 1 pod s0 -> t0, 3 in place Failed",
        "train/w-2: is not Ready",
    ]


def test_flags_become_the_fields_of_the_spec():
    given = DrainOptions(
        ["n1"], gangs="Wait", wait_timeout="12h", on_wait_timeout="Move", reason="driver 580"
    )
    wanted = {"gangs": "Wait", "waitTimeout": "12h", "onWaitTimeout": "Move", "reason": "driver 580"}
    assert wanted.items() <= given.spec().to_json().items()
    assert not {"gangs", "reason"} & DrainOptions(["n1"]).spec().to_json().keys()


def test_flags_that_cannot_work_say_why():
    assert "--reason: String should have at most 256" in complaint("drain", "n1", "--reason", "x" * 257)
    assert "needs a --wait-timeout" in complaint("drain", "n1", "--on-wait-timeout", "Move")
