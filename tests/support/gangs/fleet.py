"""The running workloads of `reberth sandbox --fleet` as a saved cluster, in one namespace and any layout."""

from reberth.model.resources import GPU
from reberth.sandbox.fleet import mix
from reberth.sandbox.fleet.layout import scatter
from reberth.sandbox.operators.base import with_spec
from tests.support import build
from tests.support.fake.cluster import FakeCluster

POOLS, NOTEBOOK = mix.POOLS, mix.NOTEBOOK_LABEL
NODES = [f"{pool}-{number:02}" for pool, size in POOLS.items() for number in range(size)]
RULES = [{"action": "Move", "selector": {"matchExpressions": [{"key": NOTEBOOK, "operator": "Exists"}]}}]


def fleet_objects():
    """Returns the objects as the stand-in operators make them. Give them to `laid_out`."""
    with FakeCluster() as fake:
        fake.add(*(build.node(name, cpu=96, labels={"pool": name.partition("-")[0]}) for name in NODES))
        fake.add(*workloads())
        fake.run(30)
        return [obj for kind in fake.server.kinds for obj in fake.server.list(kind)]


def laid_out(objects, seed, *, spread=True):
    """Returns the objects with the pods on other nodes: the emptiest in turn, or any that has room."""
    pods = sorted((obj for obj in objects if obj["kind"] == "Pod"), key=lambda pod: pod["metadata"]["name"])
    demands = [(pod["spec"]["nodeSelector"]["pool"], gpus_of(pod)) for pod in pods]
    chosen = scatter(demands, NODES, seed, spread=spread)
    placed = [with_spec(pods[index], nodeName=node) for index, node in chosen.items()]
    return [*(obj for obj in objects if obj["kind"] != "Pod"), *placed]


def gpus_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"][GPU])


def workloads():
    for workload in mix.RUNNING:
        yield from workload.objects(spec={"priority": workload.team.priority})
