"""`reberth demo`, run as a user runs it: its claims hold, and it leaves nothing behind."""

import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.demo import REBERTH, environment

pytestmark = pytest.mark.control_plane

ROW = re.compile(r"^ +(n\d) .* (\d+) used +(\d+) held +(\d+) free", re.M)


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def pictures(act):
    """Each as {node: (used, held, free)}."""
    found = ({name: tuple(map(int, rest)) for name, *rest in ROW.findall(part)} for part in act.split("\n\n"))
    return [picture for picture in found if picture]


def test_demo_packs_strands_drains_refuses_and_moves_a_gang(scratch, tmp_path):
    svg = tmp_path / "demo.svg"
    done = subprocess.run(
        [REBERTH, "demo", "--svg", svg], env=environment(scratch), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    acts = re.split(r"^\d\. ", done.stdout, flags=re.M)
    _, packing, stock_drain, intercepted, node_drain, refusal, gang = acts

    _, spread, packed = pictures(packing)
    assert all(used for used, _, _ in spread.values())
    assert sorted(used for used, _, _ in packed.values()) == [0, 4, 8, 8]
    assert re.findall("Pending: .*", packing) == ["Pending: stock/large, 8 GPUs"]
    assert "10 of 10 pods run." in packing

    tight, stranded = pictures(stock_drain)
    assert stranded["n1"] == (0, 0, 16)
    assert "6 of 7 pods run. 1 stranded" in stock_drain

    assert pictures(intercepted) == [tight, {"n1": (0, 0, 16), "n2": (8, 0, 0), "n3": (8, 0, 0)}]
    assert "Reberth is finding room" in " ".join(intercepted.split())
    assert "7 of 7 pods run." in intercepted

    assert pictures(node_drain) == [
        tight,
        {"n1": (12, 0, 4), "n2": (2, 6, 0), "n3": (2, 6, 0)},
        {"n1": (0, 0, 16), "n2": (8, 0, 0), "n3": (8, 0, 0)},
    ]
    assert "Succeeded" in node_drain
    assert len(re.findall("n1 -> n[23]  Done", node_drain)) == 5
    assert "7 of 7 pods run." in node_drain

    before, after = pictures(refusal)
    assert before == after
    assert re.search(r"Refused:\s+InsufficientGPU: prod/train-\S+ needs 4 GPUs", refusal)
    assert "5 of 5 pods are untouched, and n1 is schedulable." in refusal

    assert [[used for used, _, _ in each.values()] for each in pictures(gang)] == [[6, 6, 6, 2], [0, 6, 6, 8]]
    assert re.findall("Pending: .*", gang) == ["Pending: lm/rival, 8 GPUs"] * 2
    assert "3 pods restarted, and the Job has counted 0 failures." in gang

    drawing = svg.read_text(encoding="utf-8")
    assert "InsufficientGPU" in "".join(ElementTree.fromstring(drawing).itertext())
    assert 'url("http' not in drawing
    assert str(tmp_path) not in drawing
    assert list(scratch.iterdir()) == []


def test_ctrl_c_ends_the_demo_quietly_and_removes_the_sandbox(scratch):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([REBERTH, "demo"], env=environment(scratch), **pipes) as demo:
        try:
            assert any("Before:" in line for line in demo.stdout), demo.stderr.read()
            assert list(scratch.iterdir())
            demo.send_signal(signal.SIGINT)
            _, errors = demo.communicate(timeout=60)
        finally:
            demo.kill()

    assert demo.returncode == 130
    assert "Traceback" not in errors
    assert list(scratch.iterdir()) == []
