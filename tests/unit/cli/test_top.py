"""`reberth top` on saved files."""

import json

from reberth.api import names
from tests.support import build
from tests.support.cli import complaint, top, waiting_reasons


def saved(*objects):
    return json.dumps({"kind": "List", "items": objects})


def test_holds_closed_nodes_and_other_kinds_of_gpu_are_counted_apart():
    hold = {"gpu": 2, "node": "a", "labels": {names.HOLD_LABEL: "x"}}
    stdin = saved(
        build.node("a", labels={"pool": "x"}),
        build.node("b", unschedulable=True),
        build.node("c", gpu=0, resources={"amd.com/gpu": 4}),
        build.node("d", gpu=6, pods=1),
        build.pod("hold", namespace=names.DEFAULT_NAMESPACE, **hold),
        build.pod("lookalike", **hold),
        build.pod("filler", node="d"),
        build.pod("whole", gpu=8),
    )

    text = top("-f", "-", stdin=stdin)

    assert "22 GPUs on 3 nodes: 2 used, 2 held, 10 free (10 stranded), 8 idle on closed nodes." in text
    assert "Largest pod that still fits: 4 GPUs." in text
    assert "Largest pod that still fits: 4 amd.com/gpu." in text
    assert "at most 6 on one. Where there is room, it does not tolerate a cordon (1 node)" in text
    chosen = top("-f", "-", "-l", "pool=x", "-o", "json", stdin=stdin)
    assert [node["name"] for pool in chosen["gpus"] for node in pool["nodes"]] == ["a"]
    assert waiting_reasons(chosen) == {"whole": "Fragmented"}


def test_thousand_nodes_fit_on_one_screen():
    nodes = [build.node(f"n{i:03}") for i in range(1000)]
    running = [build.pod(f"p{i}", gpu=1 + i % 8, node=f"n{i:03}") for i in range(1000)]
    stdin = saved(*nodes, *running, *(build.pod(f"w{i:03}", gpu=8) for i in range(500)))

    text = top("-f", "-", stdin=stdin)

    assert len(text.splitlines()) < 30
    assert "n000 and 124 more" in text
    assert "default/w000 and 499 more" in text
    assert len(top("-f", "-", "--all", stdin=stdin).splitlines()) > 1500


def test_bad_input_and_a_missing_cluster_get_one_line(tmp_path):
    stdin = saved(build.node("a"), build.pod("p"))
    assert "kubeconfig" in complaint("top")
    assert "No node matches pool=x" in complaint("top", "-f", "-", "-l", "pool=x", stdin=stdin)
    assert "not a label selector" in complaint("top", "-l", "=")
    assert "reads no cluster" in complaint("top", "-f", "-", "--context", "x")
    assert "Cannot read" in complaint("top", "-f", tmp_path / "absent")
