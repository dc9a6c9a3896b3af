"""Steps that the tests of several clusters share."""

from reberth.api import names
from reberth.api.job_transfer import ENDED
from reberth.sandbox import members


def join(hub, remote, name="cloud", *, labels=None, **spec):
    """Returns `remote.proxy`, which the hub's calls go through. The member's Secret has its name."""
    spec = {"kubeconfigSecret": name, "namespaces": [hub.namespace], **spec}
    wanted = {hub.namespace, *spec["namespaces"], spec.get("context", {}).get("namespace")}
    there = {found["metadata"]["name"] for found in remote.list("Namespace")}
    members.store_kubeconfig(
        hub.sandbox, name, kubeconfig(remote, members.admit(remote.sandbox, wanted & there))
    )
    members.register(hub.sandbox, name, **spec)
    if labels:
        hub.patch("MemberCluster", name, {"metadata": {"labels": labels}})
    wait_member(hub, name)
    return remote.proxy


def kubeconfig(remote, token):
    return remote.sandbox.credentials.kubeconfig(remote.proxy.url, token)


def wait_member(hub, name="cloud", reason="Connected", **fields):
    """Returns the status, once it is of the present spec and has this reason and these fields."""

    def reached():
        member = hub.find("MemberCluster", name)
        assert member, "no such member"
        status = member.get("status", {})
        seen = [(found["reason"], found["observedGeneration"]) for found in status.get("conditions", ())]
        assert seen == [(reason, member["metadata"]["generation"])], status
        assert {field: status.get(field) for field in fields} == fields
        return status

    return hub.wait_for(reached, f"the member {name} to be {reason}")


def restart(hub, *flags):
    """Kills the controller, if it runs, and starts it as `hub` had it."""
    hub.sandbox.controller.restart(members.FLAG, *flags, via=hub.proxy.url)


def transfer(hub, job, to="cloud", *, name=None, **spec):
    metadata = {"name": name} if name else {"generateName": f"{job}-"}
    body = {"metadata": metadata, "spec": {"job": job, "toCluster": to, **spec}}
    return hub.create({"apiVersion": names.API_VERSION, "kind": "JobTransfer", **body})["metadata"]["name"]


def wait_phase(hub, name, *phases, timeout=60):
    """Returns the status once it is in one of `phases`. Fails at once if it ends otherwise."""

    def reached():
        status = hub.get("JobTransfer", name).get("status", {})
        assert status.get("phase") in (*phases, *ENDED), status
        return status

    status = hub.wait_for(reached, f"{name} to be {' or '.join(phases) or 'over'}", timeout=timeout)
    assert not phases or status["phase"] in phases, f"{name} is not {' or '.join(phases)}: {status}"
    return status
