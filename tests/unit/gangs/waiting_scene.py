"""A cluster whose free GPUs are spread over its nodes, and a Defrag for a gang that waits there."""

from reberth.api import names
from tests.support import build
from tests.support.fake.scenes import custom_resource

RACK = "example.com/rack"
CONSENT = {names.MOVABLE_LABEL: "true"}


def fragmented(fake, racks="aaaa"):
    """Adds n1, n2 and so on, one for each letter, which is its rack. Each runs 4 GPUs that consent."""
    for number, rack in enumerate(racks, 1):
        fake.add(build.node(f"n{number}", labels={RACK: rack}))
        fake.place(build.deployment(f"web{number}", gpu=4, labels=CONSENT), f"n{number}")


def waits(fake, gang):
    created = fake.add(*(gang if isinstance(gang, list) else [gang]))
    fake.run(2)
    return created


def defrag_for(fake, kind, name="train", *, called="room", **spec):
    wanted = {"namespace": "default", "name": name} | ({"kind": kind} if kind else {})
    return fake.add(custom_resource("Defrag", called, makeRoomFor=wanted, **spec))


NO_QUOTA = (
    "couldn't assign flavors to pod set node: insufficient unused quota for nvidia.com/gpu, 8 more needed"
)
NO_DOMAIN = 'couldn\'t assign flavors to pod set node: topology "racks" allows to fit only 1 out of 2 pod(s)'


def workload(message=NO_QUOTA, *, version="v1beta2", namespace="default", active=True, **status):
    """The Workload that Kueue has for a JobSet `train` of two pods of 8 GPUs, which it has not admitted."""
    owner = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": "train", "uid": "train"}
    refusal = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": message}
    pod_set = {"name": "node", "count": 2, "template": build.template("train", gpu=8)}
    return {
        "apiVersion": f"kueue.x-k8s.io/{version}",
        "kind": "Workload",
        "metadata": {"name": "jobset-train-1a2b", "namespace": namespace, "ownerReferences": [owner]},
        "spec": {"active": active, "podSets": [pod_set]},
        "status": {"conditions": [refusal], **status},
    }


CHECK_PENDING = {
    "conditions": [{"type": "QuotaReserved", "status": "True"}],
    "admissionChecks": [{"name": "provision", "state": "Pending", "message": "Waiting for capacity"}],
}
