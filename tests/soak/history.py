"""Turns watched changes into the states that one scenario went through."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime

from reberth.api import names
from tests.soak.devices import SELECTORS, suits
from tests.soak.options import options_of
from tests.soak.shuffles import is_shuffle

RUN_KINDS = ("NodeDrain", "Defrag")
_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "Job")
_POLICY_KINDS = ("RepairPolicy", "PodDisruptionBudget", "ResourceQuota")
KINDS = ("Pod", "Node", *RUN_KINDS, "NodeRollout", *_POLICY_KINDS, *_WORKLOAD_KINDS)
DRA_KINDS = ("ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")
FINAL_PHASES = ("Previewed", "Succeeded", "PartiallyDrained", "Refused", "Failed")
BY_TOOL = "soak.example.com/cordoned-by-tool"


def condition(item, kind):
    found = item.get("status", {}).get("conditions", ())
    return next((one["status"] for one in found if one["type"] == kind), None)


def phase_of(drain):
    return drain.get("status", {}).get("phase")


def is_over(drain):
    return phase_of(drain) in FINAL_PHASES


def maintenance_of(node):
    return node["metadata"].get("labels", {}).get(names.MAINTENANCE_LABEL)


def is_cordoned_by_tool(node):
    return node["metadata"].get("annotations", {}).get(BY_TOOL) == "True"


def uses(drain, option):
    """A dry run plans as the drain would, but neither waits, asks for nodes, cordons nor lifts a cordon."""
    idle = drain["spec"].get("dryRun") and option in ("Wait", "Provision", "Immediately", "Uncordon")
    return option in options_of(drain["spec"]) and not idle


def selects(drain, pod):
    """Scenarios select pods only by leaving out some apps, or as a tool asks for them."""
    terms = drain["spec"].get("podSelector", {}).get("matchExpressions", ())
    spared = any(pod.app in term["values"] for term in terms)
    return _covers(drain, pod) and not pod.hold_of and not spared


def _covers(drain, pod):
    listed = [one["uid"] for one in drain["spec"].get("pods", ())]
    return pod.node in drain["spec"]["nodeNames"] and (not listed or pod.uid in listed)


def _is_stopping(drain, pod):
    """True if the status shows that the drain means to evict the pod now."""
    status = drain.get("status", {})
    moves = [move for move in status.get("moves", ()) if move["uid"] == pod.uid]
    is_gang_stopping = any(gang.get("state", "Planned") != "Planned" for gang in status.get("gangs", ()))
    return any(is_gang_stopping or move.get("evictionSentAt") or move.get("startedAt") for move in moves)


def is_target(drain, node, kind):
    wanted = drain["spec"].get("targets", {}).get(kind, {}).get("matchLabels", {})
    return wanted.items() <= node["metadata"]["labels"].items()


def epoch(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def deadline_of(drain):
    """When its wait for a plan ends; None if it has not had to wait."""
    since = drain.get("status", {}).get("blockedSince")
    return since and epoch(since) + int(drain["spec"]["waitTimeout"].removesuffix("s"))


def size_of(quantities):
    """GPUs and CPUs. Scenarios use whole numbers of both."""
    return int(quantities.get("nvidia.com/gpu", 0)), int(quantities.get("cpu", 0))


def asked_by(claim_spec):
    """How many GPUs, and of which model. A scenario's claims have one request, with one of SELECTORS."""
    [request] = claim_spec["devices"]["requests"]
    selector = next((one["cel"]["expression"] for one in request["exactly"].get("selectors", ())), None)
    return request["exactly"]["count"], next(model for model in SELECTORS if SELECTORS[model] == selector)


def models_in(resource_slice):
    """The model of each device, by its node and name. A scenario's pools are named after their nodes."""
    spec = resource_slice["spec"]
    return {
        (spec["nodeName"], device["name"]): device["attributes"]["productName"]["string"]
        for device in spec.get("devices", ())
    }


@dataclass(frozen=True)
class Claim:
    uid: str
    name: str
    owner: str | None
    """The UID of its pod or hold."""
    of_a_hold: bool
    devices: frozenset[tuple[str, str]]
    """Those that it is allocated, by node and name."""

    @classmethod
    def read(cls, item):
        meta, allocation = item["metadata"], item.get("status", {}).get("allocation", {})
        results = allocation.get("devices", {}).get("results", ())
        return cls(
            uid=meta["uid"],
            name=meta["name"],
            owner=next((owner["uid"] for owner in meta.get("ownerReferences", ())), None),
            of_a_hold=meta.get("namespace") == names.DEFAULT_NAMESPACE,
            devices=frozenset((result["pool"], result["device"]) for result in results),
        )


@dataclass(frozen=True)
class Pod:
    uid: str
    name: str
    app: str | None
    node: str | None
    nominated: str | None
    size: tuple[int, int]
    """In a History its GPUs include those that its claims ask for, allocated or not."""
    priority: int
    phase: str
    ready: bool
    deleted: bool
    evicted: bool
    preempted: bool
    gated: bool
    managed: bool
    apart: bool
    detached: bool
    consents: bool
    hold_of: str | None
    """For a hold, the UID of its drain."""
    hold_for: str | None
    model: str | None = None
    """What its claim asks for, if it has one from a template."""

    @property
    def ended(self):
        return self.phase in ("Succeeded", "Failed")

    @property
    def live(self):
        return not (self.ended or self.deleted or self.evicted or self.preempted)

    @classmethod
    def read(cls, item):
        meta, spec, status = item["metadata"], item["spec"], item.get("status", {})
        reasons = {one.get("reason") for one in status.get("conditions", ()) if one["status"] == "True"}
        return cls(
            uid=meta["uid"],
            name=meta["name"],
            app=meta.get("labels", {}).get("app"),
            node=spec.get("nodeName"),
            nominated=status.get("nominatedNodeName"),
            size=size_of(spec["containers"][0].get("resources", {}).get("requests", {})),
            priority=spec.get("priority", 0),
            phase=status.get("phase", "Pending"),
            ready=condition(item, "Ready") == "True",
            deleted="deletionTimestamp" in meta,
            evicted="EvictionByEvictionAPI" in reasons,
            preempted="PreemptionByScheduler" in reasons,
            gated={"name": names.GATE} in spec.get("schedulingGates", ()),
            managed=bool(meta.get("ownerReferences")),
            apart="podAntiAffinity" in spec.get("affinity", {}),
            detached=names.DETACHED_LABEL in meta.get("labels", {}),
            consents=meta.get("labels", {}).get(names.MOVABLE_LABEL) == "true",
            hold_of=meta.get("labels", {}).get(names.HOLD_LABEL),
            hold_for=meta.get("annotations", {}).get(names.HOLD_POD_ANNOTATION),
        )


@dataclass(frozen=True)
class State:
    revision: int = 0
    pods: dict[str, Pod] = field(default_factory=dict)
    """By UID."""
    objects: dict[tuple[str, str], dict] = field(default_factory=dict)
    """All but pods and claims, by kind and name."""
    claims: dict[str, Claim] = field(default_factory=dict)
    """By UID."""

    def all(self, kind):
        return {name: item for (found, name), item in self.objects.items() if found == kind}

    def running(self, app):
        return [pod for pod in self.pods.values() if pod.app == app and pod.live and pod.node]

    def devices_on(self, node):
        """The model of each device that the node publishes now."""
        slices = (one for one in self.all("ResourceSlice").values() if one["spec"]["nodeName"] == node)
        return {device: model for one in slices for device, model in models_in(one).items()}

    def devices_of(self, uid):
        return {device for claim in self.claims.values() if claim.owner == uid for device in claim.devices}

    def gpus(self, node, model=None):
        """How many the node has that suit a pod which asks for this model, free or not."""
        plugin = 0 if model else size_of(self.objects["Node", node]["status"]["allocatable"])[0]
        return plugin + sum(suits(model, found) for found in self.devices_on(node).values())

    def is_cordoned(self, node):
        return bool(self.objects["Node", node]["spec"].get("unschedulable"))

    def replicas(self, app):
        """None for a Job, which a scenario never scales."""
        owner = self.objects.get(("Deployment", app)) or self.objects.get(("StatefulSet", app))
        return owner and owner["spec"]["replicas"]

    def must_stay_ready(self, app):
        """What its budget demands; None with no budget."""
        if budget := self.objects.get(("PodDisruptionBudget", app)):
            spec = budget["spec"]
            return (
                spec["minAvailable"]
                if "minAvailable" in spec
                else self.replicas(app) - spec["maxUnavailable"]
            )
        return None


class _Demands:
    """What the pods of a history ask of DRA. A hold's claims come after it, so this reads ahead."""

    def __init__(self, changes):
        self._templates, self._of_holds = {}, defaultdict(Counter)
        for change in changes:
            if change.kind == "ResourceClaimTemplate":
                self._templates[change.name] = asked_by(change.object["spec"]["spec"])
            elif change.kind == "ResourceClaim" and (claim := Claim.read(change.object)).of_a_hold:
                self._of_holds[claim.owner][claim.name] = asked_by(change.object["spec"])[0]

    def read(self, item):
        pod = Pod.read(item)
        count, model = self._of_holds[pod.uid].total(), None
        for entry in () if pod.hold_of else item["spec"].get("resourceClaims", ()):
            count, model = self._templates[entry["resourceClaimTemplateName"]]
        # The claim that a scheduler makes for nvidia.com/gpu is for the same GPUs as the request.
        return replace(pod, size=(max(pod.size[0], count), pod.size[1]), model=model) if count else pod


class History:
    def __init__(self, changes):
        demands = _Demands(changes := list(changes))
        readers = {"Pod": ("pods", demands.read), "ResourceClaim": ("claims", Claim.read)}
        slices = [change.object for change in changes if change.kind == "ResourceSlice"]
        self.models = {device: model for one in slices for device, model in models_in(one).items()}
        """Of each device that was ever published."""
        self.dra_nodes = {node for node, _ in self.models}
        self.states = [state := State()]
        self.runs = {}
        """The last that was seen of each NodeDrain and Defrag, deleted or not."""
        self.rollout = None
        """Likewise of its NodeRollout. If it has one, the drains are that one's steps."""
        for change in changes:
            part, read = readers.get(change.kind, ("objects", None))
            table = dict(getattr(state, part))
            key = change.uid if read else (change.kind, change.name)
            table[key] = read(change.object) if read else change.object
            if change.type == "DELETED":
                del table[key]
            if change.kind in RUN_KINDS:
                self.runs[change.name] = change.object
            if change.kind == "NodeRollout":
                self.rollout = change.object
            state = replace(state, revision=change.revision, **{part: table})
            self.states.append(state)
        self.end = state
        self.shuffles = {name: run for name, run in self.runs.items() if is_shuffle(run["spec"])}
        self.gang_drains = {name: run for name, run in self.runs.items() if run["spec"].get("gangs")}
        self.gang = next(iter(self.gang_drains), None)
        """The app of the scenario's gang. A user's drain or rollout that restarts it has the same name."""
        if self.rollout:
            self.gang = self.rollout["metadata"]["name"] if self.gang_drains else None
        self.passed = []
        """The evictions that another tool made itself, each with its state."""
        by_tool = any(
            BY_TOOL in node["metadata"].get("annotations", {}) for node in state.all("Node").values()
        )
        if by_tool or state.all("RepairPolicy"):
            apps = (pod.app or "" for _, pod in self.first(lambda pod: True))
            self.gang = next((app for app in apps if app.endswith("-g")), None)
            self.gang_drains = self.gang_drains if self.gang else {}
        for then, pod in self.first(lambda pod: pod.evicted) if by_tool else ():
            if not any(_is_stopping(drain, pod) for drain in then.all("NodeDrain").values()):
                self.passed.append((then, pod))
        self.drains = {n: run for n, run in self.runs.items() if n not in self.shuffles | self.gang_drains}

    def warns(self, words):
        warnings = (line for run in self.runs.values() for line in run.get("status", {}).get("warnings", ()))
        return any(words in line for line in warnings)

    def came_ungated(self, excuses):
        return excuses.webhook_was_down and self.warns("arrived with no gate")

    def first(self, test):
        """For each pod, the first state in which `test(pod)` held, with the pod as it was then."""
        found = {}
        for state in self.states:
            for pod in state.pods.values():
                if pod.uid not in found and test(pod):
                    found[pod.uid] = state, pod
        return list(found.values())

    def evictions(self, drain=None):
        return self._from(drain, self.first(lambda pod: pod.evicted))

    def departures(self, drain=None):
        """When each pod's controller stopped counting it: at its eviction, or in a surge before that."""
        return self._from(drain, self.first(lambda pod: pod.evicted or pod.detached))

    def using(self, *options):
        return [(name, d) for name, d in self.drains.items() if any(uses(d, option) for option in options)]

    def specs_of(self, app):
        """Each spec that its Deployment or StatefulSet has had since the first drain was created."""
        kinds, states = ("Deployment", "StatefulSet"), (s for s in self.states if s.all("NodeDrain"))
        owners = (state.objects.get((kind, app)) for state in states for kind in kinds)
        return list(
            {owner["metadata"].get("generation"): owner["spec"] for owner in owners if owner}.values()
        )

    def _from(self, drain, found):
        """Leaves out what another tool evicted itself."""
        passed = {pod.uid for _, pod in self.passed}
        return [(s, pod) for s, pod in found if pod.uid not in passed and (not drain or _covers(drain, pod))]

    def life_of(self, name):
        """Each state in which the drain existed, with the drain as it was then."""
        key = self.runs[name]["kind"], name
        return [(state, drain) for state in self.states if (drain := state.objects.get(key))]
