"""A blocker's case, and the steps that cases are written in. A step is a function of a `Scene`.

Every scene starts with the nodes n1 and n2, of 8 GPUs each. The pod `resident` takes 4 on n2, and the
drain empties n1.
"""

from dataclasses import dataclass

from reberth.api.kinds import NODE, POD, REPLICA_SET
from reberth.api.pod_rules import PodRule
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.support.fake.server import api_error, has_ended

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
WEB = {"labelSelector": {"matchLabels": {"app": "web"}}}
WORKLOAD_KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "Job", "Pod")
CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@dataclass(frozen=True)
class Case:
    reason: str
    name: str
    given: list
    """The steps that set the blocker up."""
    ways_out: dict
    """By words of the blocker's message, the step or steps that do as they say."""


class Scene:
    def __init__(self, fake, monkeypatch):
        self.fake, self.monkeypatch = fake, monkeypatch
        self.kind, self.spec = "NodeDrain", {"nodeNames": ["n1"], "podReadyTimeout": "3s"}
        self.faults, self._runs = [], 0
        fake.add(build.node("n1", zone="a"), build.node("n2", zone="a"))
        fake.add(build.pod("resident", gpu=4, node="n2"))

    def do(self, steps):
        for step in steps if isinstance(steps, list) else [steps]:
            step(self)

    def run(self):
        """Creates the NodeDrain or Defrag, and returns its final status."""
        self._runs += 1
        self.fake.run(0.5)
        resource = self.fake.add(custom_resource(self.kind, f"run-{self._runs}", **self.spec))
        return self.fake.finish(resource, within=600)

    def get(self, kind, name):
        [served] = {one for one in self.fake.server.kinds if one.kind == kind}
        return self.fake.server.get(served, name)

    def pods_on(self, node):
        return [
            pod for pod in self.fake.server.list(POD, fields=f"spec.nodeName={node}") if not has_ended(pod)
        ]


# What is asked for.


def option(**spec):
    return lambda scene: scene.spec.update(spec)


def rule(action, **fields):
    """Puts a pod rule first. Under Wait, the pods on n1 end a little later."""

    def step(scene):
        scene.spec["podRules"] = [{"action": action, **fields}, *scene.spec.get("podRules", ())]
        if action == "Wait":
            scene.do(after(2, remove_pods_on("n1")))

    return step


def defrag(**spec):
    def step(scene):
        scene.kind, scene.spec = "Defrag", {"timeout": "1m", **spec}

    return step


def drain_instead(scene):
    scene.kind, scene.spec = "NodeDrain", {"nodeNames": ["n1"]}


def room_for(name, **spec):
    return defrag(makeRoomFor={"namespace": "default", "name": name}, **spec)


def setting(**fields):
    """Restarts the controller with other values of the chart."""

    def step(scene):
        scene.fake.controller.settings |= fields
        if scene.fake.controller.running:
            scene.fake.controller.restart()

    return step


def chart_rule(action):
    return setting(pod_rules=(PodRule(action=action),))


# Changes to the cluster.


def add(*bodies):
    return lambda scene: scene.fake.add(*bodies)


def apply(body):
    """Adds the object, in the place of any of its name."""

    def step(scene):
        if scene.fake.server.find(scene.fake.server.kind_of(body), body["metadata"]["name"]):
            scene.do(delete(body["kind"], body["metadata"]["name"]))
        scene.fake.add(body)

    return step


def add_node(name="n3", **keywords):
    return add(build.node(name, **{"zone": "a", **keywords}))


def place(body, node="n1"):
    return lambda scene: scene.fake.place(body, node)


def web(workload=build.deployment, **keywords):
    """Runs the workload `web` on n1, in the place of any that there is. Its pods have 2 GPUs unless told."""
    body = workload("web", **{"gpu": 2, **keywords})

    def step(scene):
        server = scene.fake.server
        for kind in [kind for kind in server.kinds if kind.kind in WORKLOAD_KINDS]:
            for old in server.list(kind):
                if old["metadata"]["name"].startswith("web"):
                    scene.fake.delete(old, grace=0)
        scene.fake.place(body, "n1")

    return step


def other_operators(name, **keywords):
    """Returns a workload of another API group, which replaces its pods."""
    return {**build.stateful_set(name, **keywords), "apiVersion": "example.com/v1"}


def patch(kind, name, **changes):
    return lambda scene: scene.fake.patch(scene.get(kind, name), changes)


def label(node, labels):
    return patch("Node", node, metadata={"labels": labels})


def patch_pods(app, **changes):
    return lambda scene: [scene.fake.patch(pod, changes) for pod in scene.fake.pods(app)]


def delete(kind, name):
    return lambda scene: scene.fake.delete(scene.get(kind, name), grace=0)


def remove_pods_on(node):
    """Deletes the pods, and keeps their replacements off that node."""

    def step(scene):
        scene.fake.patch(scene.fake.server.get(NODE, node), {"spec": {"unschedulable": True}})
        for pod in scene.pods_on(node):
            scene.fake.delete(pod, grace=0)

    return step


def set_ready(ready, node):
    """Sets whether the pods on that node are Ready."""
    return lambda scene: [
        scene.fake.kubelets.set_status(p, "Running", ready=ready) for p in scene.pods_on(node)
    ]


def scale(kind, replicas, node="n2"):
    """Scales `web`. The new pods start on that node."""

    def step(scene):
        scene.fake.scheduler.only_node = node
        scene.do(patch(kind, "web", spec={"replicas": replicas}))
        scene.fake.run(1)
        scene.fake.scheduler.only_node = None

    return step


def roll_out(scene):
    """Completes the rollout of Deployment `web`, which the fake cluster does not do by itself."""
    [replica_set] = scene.fake.server.list(REPLICA_SET)
    template = scene.get("Deployment", "web")["spec"]["template"]
    scene.fake.patch(replica_set, {"spec": {"template": {"spec": template["spec"]}}})


def new_pods(**behaviour):
    """Sets how pods start and stop from now on."""
    return lambda scene: setattr(scene.fake.kubelets, "behaviour", PodBehaviour(**behaviour))


def pause(stand_in):
    return lambda scene: getattr(scene.fake, stand_in).pause()


def resume(stand_in):
    return lambda scene: getattr(scene.fake, stand_in).resume()


# Time.


def wait(seconds):
    return lambda scene: scene.fake.run(seconds)


def until(condition):
    return lambda scene: scene.fake.run_until(lambda: condition(scene.fake))


def after(seconds, steps):
    return lambda scene: scene.fake.loop.call_later(seconds, scene.do, steps)


def once(condition, steps):
    """Takes the steps as soon as `condition(fake)` holds, as during a drain."""

    def look(scene):
        scene.do(steps if condition(scene.fake) else after(0.02, look))

    return look


# Requests that fail.


def fail(match, code, message="it is not allowed"):
    return lambda scene: scene.faults.append(scene.fake.faults.throw(match, api_error(code, message)))


def stop_failing(scene):
    for fault in scene.faults:
        fault.end()


# Parts of objects.


def anti_affinity(key, when="required"):
    term = {**WEB, "topologyKey": key}
    terms = [term] if when == "required" else [{"weight": 1, "podAffinityTerm": term}]
    return {"affinity": {"podAntiAffinity": {f"{when}DuringSchedulingIgnoredDuringExecution": terms}}}


def spread(**fields):
    constraint = {**WEB, "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **fields}
    return {"topologySpreadConstraints": [constraint]}


def mounts(claim):
    return {"volumes": [{"name": claim, "persistentVolumeClaim": {"claimName": claim}}]}


def disk(name, *, access="ReadWriteOnce", labels=None, **keywords):
    """Adds a PersistentVolume, and a claim of the same name that is bound to it."""
    volume, claim = (
        build.volume(name, access=access, **keywords),
        build.claim(name, volume=name, access=access),
    )
    volume["metadata"]["labels"] = labels or {}
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return add(volume, claim)


def quota(pods):
    """Limits the pods of the namespace, which has two."""
    status = {"hard": {"pods": str(pods)}, "used": {"pods": "2"}}
    return apply(resource("v1", "ResourceQuota", "team", spec={"hard": status["hard"]}, status=status))


def resource(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def is_cordoned(fake):
    return fake.server.get(NODE, "n1")["spec"].get("unschedulable")


def is_empty(fake):
    return not fake.server.list(POD, fields="spec.nodeName=n1")
