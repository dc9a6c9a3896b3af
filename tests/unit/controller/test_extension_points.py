"""A new kind of workload, and a new resource, need no more than CONTRIBUTING.md says."""

from reberth.api import names
from reberth.api.kinds import Kind
from reberth.api.reasons import Reason
from reberth.workloads import adapters
from reberth.workloads.base import Adapter, Objection
from reberth_controller import manager
from reberth_controller.runtime.reconciler import Reconciler
from reberth_controller.runtime.status import StatusWriter
from tests.support import build
from tests.support.fake.scenes import custom_resource, empty_n1, two_nodes

FOREIGN = {**build.deployment("web", gpu=2), "apiVersion": "example.com/v1", "kind": "ReplicaSet"}


class ExampleAdapter(Adapter):
    kind = Kind("example.com/v1", "ReplicaSet", "replicasets")

    def objection(self, body, pod):
        return (
            Objection(pod, Reason.WOULD_NOT_BE_REPLACED, "is frozen.") if body["spec"].get("frozen") else None
        )


def test_workload_with_an_adapter_is_planned_gated_and_moved(fake, monkeypatch):
    workload = two_nodes(fake, FOREIGN)
    assert fake.finish(empty_n1(fake, name="before"))["failure"]["reason"] == "UnknownOwner"

    monkeypatch.setattr(adapters, "ADAPTERS", (*adapters.ADAPTERS, ExampleAdapter()))
    fake.patch(workload, {"spec": {"frozen": True}})
    assert fake.finish(empty_n1(fake, name="frozen"))["failure"]["message"] == "is frozen."

    fake.patch(workload, {"spec": {"frozen": False}})
    status = fake.finish(empty_n1(fake, name="after"))
    assert [(move["landedOn"], move["ownerGroup"]) for move in status["moves"]] == [("n2", "example.com")]
    assert (status["phase"], status["warnings"]) == ("Succeeded", [])


def test_adapter_says_when_no_replacement_is_owed(fake, monkeypatch):
    monkeypatch.setattr(adapters, "ADAPTERS", (*adapters.ADAPTERS, ExampleAdapter()))
    workload = two_nodes(fake, FOREIGN)
    fake.owners.pause()
    drain = empty_n1(fake)
    fake.reach(drain, "Evicting")
    fake.patch(workload, {"spec": {"replicas": 0}})
    assert [move["state"] for move in fake.finish(drain)["moves"]] == ["NoReplacementNeeded"]


class EchoReconciler(Reconciler):
    kinds = (Kind(names.API_VERSION, "Echo", "echos", namespaced=False),)

    def __init__(self, api):
        super().__init__()
        self.api = api

    def observe(self, kind, body, deleted):
        self.enqueue(body["metadata"]["name"])

    async def reconcile(self, key):
        if body := await self.api.find(self.kinds[0], key):
            await StatusWriter(self.api, self.kinds[0], body).write({"heard": body["spec"]["say"]})


def test_reconciler_of_a_new_resource_gets_its_events_and_survives_a_bad_one(fake, monkeypatch):
    others = manager._reconcilers
    monkeypatch.setattr(manager, "_reconcilers", lambda c: [*others(c), EchoReconciler(c.context.api)])
    fake.server.kinds.append(EchoReconciler.kinds[0])
    bad = fake.add(custom_resource("Echo", "bad"))
    good = fake.add(custom_resource("Echo", "good", say="hello"))
    fake.run_until(lambda: fake.status(good) == {"heard": "hello"})
    fake.patch(bad, {"spec": {"say": "mended"}})
    fake.run_until(lambda: fake.status(bad) == {"heard": "mended"})
