"""The `cluster` fixture: an empty cluster and a fresh namespace, behind blocking calls.

    cluster.nodes(n1=8, n2=8)
    cluster.deployment("train", gpu=2, on="n1")     # Ready on n1, and free to go anywhere later
    cluster.controller                              # starts it, unless it is up already
    status = cluster.wait_drain(cluster.drain("n1"))
    assert status["phase"] == "Succeeded" and cluster.where("train") == ["n2"]
    cluster.observer.assert_no_harm()

Objects are plain JSON. Processes, node faults and the kubelet's delays are on `cluster.sandbox`.
"""

import inspect
import json
import secrets
from functools import cached_property

from reberth.sandbox.dra import A100, device_classes, resource_slices
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.waiting import wait_for
from tests.support import build, dra
from tests.support.observer import Observer, is_hold
from tests.support.proxy import FaultProxy

FINAL_PHASES = ("Previewed", "Succeeded", "PartiallyDrained", "Refused", "Failed")


def is_ready(pod):
    return condition_status(pod, "Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class Cluster:
    def __init__(self, shared, namespace=None):
        self._shared = shared
        self.sandbox = shared.sandbox
        self.client = self.sandbox.client
        self.kubeconfig = self.sandbox.kubeconfig
        self.namespace = namespace or f"test-{secrets.token_hex(3)}"
        self.add_namespace(self.namespace)
        self.observer = Observer(self.client)

    def close(self):
        self.observer.stop()
        if vars(self).get("proxy") not in (None, self._shared.controller_proxy):
            # Before held requests are let go, so that nothing acts on their answers.
            for process in self.sandbox.processes:
                if getattr(process, "via", None) == self.proxy.url:
                    process.kill()
            self.proxy.close()
        self._shared.reset(self.namespace)

    @cached_property
    def controller(self):
        """Ready at a test's first use. It may be up from an earlier test: to be without it, kill it."""
        return self._shared.start(self.sandbox.controller)

    @cached_property
    def extender(self):
        """As `controller`. It serves the pods built with `scheduler="reberth"`."""
        return self._shared.start(self.sandbox.extender)

    @cached_property
    def proxy(self):
        """Put a server behind it with `cluster.sandbox.controller.restart(via=cluster.proxy.url)`."""
        return FaultProxy(self.sandbox)

    def proxy_controller(self, *flags):
        """Returns `proxy`, with the controller alone behind it. It stays up between tests where it can."""
        self.proxy = self._shared.controller_proxy
        controller = self.sandbox.controller
        if flags != controller.flags or controller.via != self.proxy.url:
            controller.kill()
        self.controller = self._shared.start(controller, *flags, via=self.proxy.url)
        self.proxy.requests.clear()
        return self.proxy

    # Any object. A namespaced one is in the test's namespace, unless it or the call names another.

    def create(self, body):
        return self.client.create(body, self.namespace)

    def get(self, kind, name, namespace=None):
        return self.client.get(kind, name, namespace or self.namespace)

    def find(self, kind, name, namespace=None):
        return self.client.find(kind, name, namespace or self.namespace)

    def list(self, kind, namespace=None, **selectors):
        return self.client.list(kind, namespace or self.namespace, **selectors)

    def patch(self, kind, name, body, namespace=None, **options):
        return self.client.patch(kind, name, body, namespace or self.namespace, **options)

    def delete(self, kind, name, namespace=None, **options):
        return self.client.delete(kind, name, namespace or self.namespace, **options)

    def kubectl(self, *arguments, stdin="", **options):
        """`stdin` is text or an object. Raises on a failure, unless `check=False`."""
        text = stdin if isinstance(stdin, str) else json.dumps(stdin)
        return self.sandbox.kubectl(f"--namespace={self.namespace}", *arguments, stdin=text, **options)

    # Building a cluster. Keywords are those of the builder of the same name.

    def add_namespace(self, name, labels=None):
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        # Pods need it, and the controller manager may be busy.
        self.client.apply(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, name
        )
        return name

    def node(self, name, **keywords):
        return self.create(build.node(name, **keywords))

    def nodes(self, **gpus):
        return [self.node(name, gpu=count) for name, count in gpus.items()]

    def dra_node(self, name, gpus=8, *, product=A100, slices=None, extended_resource=False, **keywords):
        """Adds a node with GPUs in ResourceSlices, and NVIDIA's classes. Skips the test if DRA is not served.

        `slices` replace those of `gpus` like GPUs. `extended_resource` needs `dra.with_dra_gates`.
        """
        dra.skip_unless_served(self.sandbox.binaries)
        for device_class in device_classes(extended_resource):
            if extended_resource or not self.find("DeviceClass", device_class["metadata"]["name"]):
                self.client.apply(device_class)
        node = self.node(name, **{"gpu": 0, **keywords})
        for each in resource_slices(name, gpus, product=product) if slices is None else slices:
            self.create(each)
        return node

    def pod(self, name, *, on=None, wait=None, **keywords):
        """With `on`, it is bound there and the call waits until it is Ready, unless `wait=False`."""
        pod = self.create(build.pod(name, node=on, **keywords))
        if bool(on) if wait is None else wait:
            namespace = pod["metadata"]["namespace"]
            self.wait_for(lambda: is_ready(self.get("Pod", name, namespace)), f"{name} to be Ready")
            return self.get("Pod", name, namespace)
        return pod

    def deployment(self, name, **keywords):
        """`on` is a node for all of its first pods, or a list with a node for each. See `workload`."""
        return self._built(build.deployment, name, **keywords)

    def stateful_set(self, name, **keywords):
        return self._built(build.stateful_set, name, **keywords)

    def job(self, name, **keywords):
        return self._built(build.job, name, **keywords)

    def workload(self, body, *, on=None, wait=None):
        """With `on`, its first pods skip the scheduler and the call waits for them, unless `wait=False`."""
        count = body["spec"].get("replicas", body["spec"].get("parallelism", 1))
        nodes = [on] * count if isinstance(on, str) else on or []
        created = self.sandbox.place(body, nodes, self.namespace)
        if bool(on) if wait is None else wait:
            app = body["spec"]["template"]["metadata"]["labels"]["app"]
            self.wait_ready(app, count, namespace=created["metadata"]["namespace"])
        return created

    def budget(self, name, **keywords):
        """Returns once its status is filled in."""
        namespace = self.create(build.budget(name, **keywords))["metadata"]["namespace"]

        def observed():
            budget = self.get("PodDisruptionBudget", name, namespace)
            return budget["status"].get("observedGeneration") and budget

        return self.wait_for(observed, f"the status of the budget {name}")

    def volume(self, name, *, access="ReadWriteOnce", **keywords):
        """A volume and a claim of this name, bound. Returns the entry for a pod's `spec.volumes`."""
        self.create(build.volume(f"{self.namespace}-{name}", access=access, **keywords))
        self.create(build.claim(name, volume=f"{self.namespace}-{name}", access=access))
        self.wait_for(lambda: self.get("PersistentVolumeClaim", name)["status"]["phase"] == "Bound")
        return {"name": name, "persistentVolumeClaim": {"claimName": name}}

    def priority_class(self, name, value, **keywords):
        """Returns the name, once pods can use it."""
        self.create(build.priority_class(name, value, **keywords))
        path = self.client.path("Pod", self.namespace) + "?dryRun=All"

        def admitted():
            try:
                pod = self.client.request("POST", path, build.pod("priority-probe", priority_class=name))
            except RequestFailed as error:
                raise AssertionError(error) from error
            return pod["spec"]["priority"] == value

        self.wait_for(admitted, f"the priority class {name}")
        return name

    def drain(self, *nodes, **keywords):
        """Creates a NodeDrain, and returns its name. It does not start the controller."""
        return self.create(build.node_drain(*nodes, **keywords))["metadata"]["name"]

    # Looking and waiting.

    def pods(self, app=None, namespace=None):
        """Those that are neither ended nor being deleted."""
        pods = self.list("Pod", namespace, labels=f"app={app}" if app else "")
        return [pod for pod in pods if not has_ended(pod) and "deletionTimestamp" not in pod["metadata"]]

    def where(self, app=None, namespace=None):
        """The node of each of `pods` that has one, sorted."""
        return sorted(filter(None, (pod["spec"].get("nodeName") for pod in self.pods(app, namespace))))

    def holds(self):
        return [pod for pod in self.client.list("Pod") if is_hold(pod)]

    def wait_for(self, condition, what=None, *, timeout=60):
        """Returns the condition's first true value; an AssertionError from it counts as "not yet"."""
        return wait_for(condition, what or _source(condition), timeout=timeout, describe=self.describe)

    def wait_ready(self, app=None, count=1, *, namespace=None, timeout=60):
        """Returns the Ready pods, once there are `count` or more."""

        def ready():
            pods = [pod for pod in self.pods(app, namespace) if is_ready(pod)]
            assert len(pods) >= count, f"{len(pods)} Ready"
            return pods

        return self.wait_for(ready, f"{count} Ready pods of {app or 'any workload'}", timeout=timeout)

    def wait_unschedulable(self, app, count=1, *, namespace=None, timeout=60):
        """Returns the pods that a scheduler has tried and found no node for."""

        def refused():
            pods = [
                pod
                for pod in self.pods(app, namespace)
                if any(
                    found.get("reason") == "Unschedulable" for found in pod["status"].get("conditions", ())
                )
            ]
            return len(pods) >= count and pods

        return self.wait_for(refused, f"{count} unschedulable pods of {app}", timeout=timeout)

    def wait_drain(self, name, *phases, timeout=90):
        """Returns the status once it is in one of `phases`, or in any final phase."""

        def reached():
            status = self.get("NodeDrain", name).get("status", {})
            return status.get("phase") in (*phases, *FINAL_PHASES) and status

        status = self.wait_for(reached, f"{name} to be {' or '.join(phases) or 'over'}", timeout=timeout)
        assert not phases or status["phase"] in phases, f"{name} is not {' or '.join(phases)}: {status}"
        return status

    def describe(self, most=40):
        try:
            nodes, pods = map(self.client.list, ("Node", "Pod"))
            own = [item for kind in self._own_kinds() for item in self.client.list(kind)]
        except RequestFailed as error:
            return str(error)
        lines = [f"node {node['metadata']['name']} {node['spec']}" for node in nodes[:most]]
        lines += map(_describe_pod, sorted(pods, key=is_ready)[:most])
        lines += [f"{item['kind']} {item['metadata']['name']} {item.get('status')}" for item in own]
        return "\n".join(lines)

    def _own_kinds(self):
        return () if self.sandbox.bare else ("NodeDrain", "NodeRollout", "MemberCluster", "JobTransfer")

    def _built(self, builder, name, *, on=None, wait=None, fields=None, **keywords):
        if on and not isinstance(on, str):
            keywords.setdefault("replicas", len(on))
        body = builder(name, **keywords)
        body["spec"].update(fields or {})
        return self.workload(body, on=on, wait=wait)


def _describe_pod(pod):
    status = pod["status"]
    notes = [found.get("message") for found in (status, *status.get("conditions", ()))]
    notes += [gate["name"] for gate in pod["spec"].get("schedulingGates", ())]
    notes.append("deletionTimestamp" in pod["metadata"] and "terminating")
    state = "Ready" if is_ready(pod) else status["phase"]
    return " ".join(
        filter(None, ["pod", pod["metadata"]["name"], pod["spec"].get("nodeName"), state, *notes])
    )


def _source(condition):
    try:
        return f"`{inspect.getsource(condition).strip()}`"
    except (OSError, TypeError):
        return repr(condition)
