"""The picture of a ledger, as plain text."""

import io

from rich.console import Console

from reberth.api import names
from reberth.cli.render.picture import Picture
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU


def ledger_of(pods=(), **nodes):
    ledger = Ledger()
    for name, gpu in nodes.items():
        ledger.put_node(NodeInfo(name=name, allocatable={GPU: gpu}))
    for number, (gpu, fields) in enumerate(pods):
        ledger.put_pod(PodInfo(uid=f"p{number}", name=f"p{number}", requests={GPU: gpu}, **fields))
    return ledger


def drawn(picture):
    """On a terminal that has only ASCII."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    Console(file=stream, width=100, color_system=None).print(picture)
    return [" ".join(line.split()) for line in stream.buffer.getvalue().decode().splitlines()]


def test_only_a_labelled_pod_of_the_operators_namespace_is_drawn_as_held():
    labelled = {"node": "a", "labels": {names.HOLD_LABEL: "x"}}
    pods = [(2, {**labelled, "namespace": names.DEFAULT_NAMESPACE}), (3, {**labelled, "namespace": "ml"})]

    assert drawn(Picture(ledger_of(pods, a=8, no_gpus=0))) == ["a ##### === . . . 3 used 2 held 3 free"]


def test_lost_gpus_and_waiting_pods_are_named():
    lines = drawn(Picture(ledger_of([(2, {"node": "a"}), *[(1, {})] * 7], a=1)))

    assert lines[:2] == ["a ### 2 used 0 held 0 free 1 over capacity", "Pending: p1, 1 GPU"]
    assert lines[6:] == ["Pending: 2 more"]


def test_node_of_many_gpus_is_drawn_to_scale_and_hides_no_pod():
    [line] = drawn(Picture(ledger_of([(1, {"node": "a"})], a=1000)))

    assert line == f"a #{'.' * 32} 1 used 0 held 999 free"


def test_cluster_without_gpus_says_so():
    assert drawn(Picture(ledger_of(a=0))) == ["No node has nvidia.com/gpu."]
