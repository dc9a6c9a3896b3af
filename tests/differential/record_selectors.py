"""Records what Kubernetes says of each device selector in tests/unit/cel/selector_answers.txt.

Run it as `python -m tests.differential.record_selectors`. To add a selector, add a line `? <selector>` first.
The API server accepts or refuses a ResourceClaim with the selector. If it accepts, kube-scheduler tries a pod
with that claim against one node with the one device in selector_device.json.
"""

import json
from pathlib import Path

from reberth.sandbox import builders
from reberth.sandbox.errors import RequestFailed
from tests.differential.oracle import start_oracle

ANSWERS = Path(__file__).parents[1] / "unit/cel/selector_answers.txt"
DEVICE = json.loads(ANSWERS.with_name("selector_device.json").read_text())
NAMESPACE = "red"


def resource(kind, name, spec):
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def offer_device(client):
    node = builders.node("node", gpu=0)
    client.create(node)
    client.patch("Node", "node", {"spec": {"taints": None}})
    client.create(resource("DeviceClass", "any", {}))
    pool = {"name": "node", "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.nvidia.com", "nodeName": "node", "pool": pool, "devices": [DEVICE]}
    client.create(resource("ResourceSlice", "node", spec))


def submit(client, name, selector):
    """Creates a claim and its pod. Returns the answer if the API server has one, and else None."""
    exactly = {"deviceClassName": "any", "selectors": [{"cel": {"expression": selector}}]}
    claim = resource("ResourceClaim", name, {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}})
    try:
        client.create(claim, NAMESPACE)
    except RequestFailed as error:
        if error.status != 422:
            error.add_note(f"The selector was: {selector}")
            raise
        return "costly" if "exceeds cost limit" in str(error) else "refused"
    pod = builders.pod(name)
    pod["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": name}]
    client.create(pod, NAMESPACE)
    return None


def verdict(answer):
    if answer.fitting:
        return "true"
    assert ("CEL" if answer.is_error else "cannot allocate all claims") in answer.message, answer.message
    return "fails" if answer.is_error else "false"


def main():
    lines = ANSWERS.read_text(encoding="utf-8").splitlines()
    selectors = {
        f"s{n}": line.split(maxsplit=1)[1] for n, line in enumerate(lines) if line and line[0] != "#"
    }
    with start_oracle() as oracle:
        offer_device(oracle.client)
        answers = {name: submit(oracle.client, name, selector) for name, selector in selectors.items()}
        answers |= {name: verdict(answer) for name, answer in oracle.fitting_nodes().items()}
    for name, selector in selectors.items():
        lines[int(name[1:])] = f"{answers[name]:7} {selector}"
    ANSWERS.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
