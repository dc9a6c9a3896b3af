"""Everything counts the same resources as GPUs: those that `gpuResources` lists, and those named like one."""

import json

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.manifests import install_objects
from reberth.model.resources import GPU
from tests.support import build
from tests.support.cli import top
from tests.support.fake.scenes import custom_resource

GAUDI, AMD = "habana.ai/gaudi", "amd.com/gpu"
MOVABLE = {names.MOVABLE_LABEL: "true"}


def add_nodes(fake, resource, **counts):
    fake.controller.gpu_resources = [GAUDI]
    fake.add(*(build.node(name, gpu=0, resources={resource: count}) for name, count in counts.items()))


@pytest.mark.parametrize("resource", [GPU, AMD, GAUDI])
def test_drain_passes_over_a_node_that_has_just_rejected_a_pod(fake, resource):
    add_nodes(fake, resource, source=8, broken=1, healthy=8)
    fake.place(build.deployment("web", resources={resource: 1}), "source")
    rejected = fake.place(build.pod("rejected", resources={resource: 1}), "broken")
    failure = {
        "phase": "Failed",
        "reason": "UnexpectedAdmissionError",
        "startTime": timestamp(fake.loop.now()),
    }
    fake.patch(rejected, {"status": failure})
    drain = fake.add(build.node_drain("source", dryRun=True))
    fake.run_until(lambda: fake.moves(drain))
    assert [move["targetNode"] for move in fake.moves(drain)] == ["healthy"]


@pytest.mark.parametrize("resource", [AMD, GAUDI])
def test_defrag_frees_a_node(fake, resource):
    add_nodes(fake, resource, n1=8, n2=8)
    fake.place(build.deployment("small", resources={resource: 1}, labels=MOVABLE), "n1")
    fake.place(build.pod("large", resources={resource: 4}), "n2")
    defrag = fake.add(custom_resource("Defrag", "free", freeNodes=1, dryRun=True))
    fake.run_until(lambda: fake.status(defrag).get("phase"))
    assert [(move["sourceNode"], move["targetNode"]) for move in fake.moves(defrag)] == [("n1", "n2")]


@pytest.mark.parametrize("server", ["reberth-controller", "reberth-scheduler"])
def test_top_counts_what_the_chart_gave_either_server(server):
    [deployment] = (
        o for o in install_objects() if (o["kind"], o["metadata"]["name"]) == ("Deployment", server)
    )
    installed = json.loads(json.dumps(deployment).replace(f"--gpu-resource={GPU}", f"--gpu-resource={GAUDI}"))
    cluster = [build.node("n", gpu=0, resources={GAUDI: 8, AMD: 2}), build.pod("big", resources={GAUDI: 9})]

    def shown(*objects):
        found = top("-f", "-", "-o", "json", stdin=json.dumps({"kind": "List", "items": objects}))
        return [pool["resource"] for pool in found["gpus"]], [pod["gpus"] for pod in found["waiting"]]

    assert shown(*cluster) == ([AMD], [])
    assert shown(*cluster, installed) == ([AMD, GAUDI], [{GAUDI: 9}])
