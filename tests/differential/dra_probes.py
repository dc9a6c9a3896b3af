"""Random pods that ask for devices, to try against a `RandomDraCluster`."""

from reberth.model.resources import GPU
from reberth.sandbox.dra import A100, DRIVER, GPU_CLASS, H100, MIG_CLASS, PCIE_ROOT
from tests.differential.clusters import HOST
from tests.differential.dra_clusters import NAMESPACE, RESERVED, UNHEALTHY
from tests.support import build, dra
from tests.support.dra import NIC_CLASS, NIC_DRIVER

FAULTY = "faulty selector"
FEATURES = (
    "template",
    "claim by name",
    "allocated claim",
    "several claims",
    "several requests",
    "count above 1",
    "All",
    "firstAvailable",
    "matchAttribute",
    "toleration",
    "string selector",
    "quantity selector",
    "semver selector",
    "uuid selector",
    FAULTY,
    "class-backed resource",
    "implicit resource",
)
"""What a probe may have."""

_IMPLICIT = "deviceclass.resource.kubernetes.io/"
_GPU, _SIZE, _NIC = (
    f"device.attributes['{DRIVER}']",
    f"device.capacity['{DRIVER}']",
    f"device.attributes['{NIC_DRIVER}']",
)
_PROFILES = [f"{_GPU}.profile == '{name}'" for name in ("1g.5gb", "2g.10gb", "3g.20gb", "4g.20gb")]
_SELECTORS = {
    GPU_CLASS: {
        "string selector": [
            f"{_GPU}.productName == '{A100}'",
            f"{_GPU}.productName != '{H100}'",
            f"{_GPU}.productName.lowerAscii().matches('^.*(a100|l4).*$')",
            f"{_GPU}.architecture in ['Hopper', 'Ada Lovelace']",
            f"cel.bind(gpu, {_GPU}, gpu.productName.contains('H100') || gpu.architecture.startsWith('Amp'))",
            f"!has({_GPU}.profile) && {_GPU}.?index.orValue(0) == 0",
            "device.attributes['resource.kubernetes.io'].pcieRoot.endsWith(':00')",
        ],
        "quantity selector": [
            f"{_SIZE}.memory.compareTo(quantity('40Gi')) >= 0",
            f"{_SIZE}.memory.isGreaterThan(quantity('40Gi'))",
            f"{_SIZE}.memory.isLessThan(quantity('43G'))",
            f"{_SIZE}.memory == quantity('40960Mi')",
            f"{_SIZE}.memory.sub(quantity('24Gi')).asInteger() > 0",
        ],
        "semver selector": [
            f"{_GPU}.cudaComputeCapability.isGreaterThan(semver('8.0.0'))",
            f"{_GPU}.cudaComputeCapability.major() == 8",
            f"{_GPU}.driverVersion.compareTo(semver('580.9.0')) >= 0",
            f"{_GPU}.driverVersion.isLessThan(semver('580.82.7'))",
        ],
    },
    MIG_CLASS: {
        "string selector": [*_PROFILES, f"{_GPU}.profile in ['3g.20gb', '7g.40gb']"],
        "quantity selector": [
            f"{_SIZE}.memory.isGreaterThan(quantity('10Gi'))",
            f"{_SIZE}.multiprocessors.isGreaterThan(quantity('14')) && {_SIZE}.decoders.asInteger() < 5",
        ],
    },
    NIC_CLASS: {"other selector": [f"{_NIC}.speed >= 200", f"{_NIC}.rdma", f"{_NIC}.speed < 400"]},
}
_FAULTY = [
    (GPU_CLASS, f"{_GPU}.index == 0"),
    (GPU_CLASS, f"{_GPU}.architecture == 'Ampere' || {_GPU}.nvlink"),
    (GPU_CLASS, f"{_GPU}.productName"),
    (MIG_CLASS, f"{_GPU}.uuid != ''"),
]
_TOLERATIONS = [
    {"operator": "Exists"},
    {"key": UNHEALTHY, "operator": "Exists"},
    {"key": RESERVED, "operator": "Exists"},
    {"key": RESERVED, "operator": "Equal", "value": "x"},
    {"key": UNHEALTHY, "operator": "Equal"},
    {"operator": "Exists", "effect": "NoSchedule"},
    {"key": UNHEALTHY, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60},
]


class Probe:
    """A `pod`, the templates and claims that it needs as `objects`, and the `features` that it tries.

    A feature of the cluster counts only if it bears on a device class that the pod asks for.
    """

    def __init__(self, cluster, name):
        self.name = name
        self.objects, self.features = [], set()
        self._cluster, self._dice = cluster, cluster.dice
        self._templates, self._claims = [], []
        self._shunned = set()
        dice = self._dice
        resources = [self._extended() for _ in range(dice.choice([1, 1, 1, 2]))] if dice.chance(0.22) else []
        if cluster.named and dice.chance(0.1):
            held = dice.choice(cluster.named)
            self._claims.append(held.claim["metadata"]["name"])
            self.features |= {"allocated claim", *cluster.features[held.device_class]}
        for number in range(dice.choice([0, 0, 1] if resources or self._claims else [1, 1, 1, 1, 1, 2])):
            self._add_claim(f"{name}-{number}")
        self._note("several claims", len(self._templates + self._claims) > 1)
        self.pod = self._pod(name, self._templates, resources)
        self.twin = self._twin(resources) if "implicit resource" in self.features else None
        """The pod to ask the scheduler about in place of `pod`, if any."""

    def _pod(self, name, templates, resources):
        """Returns a pod with a container for each of `resources`, and at least one."""
        first, *others = resources or [{}]
        spec = dra.uses(*templates, claims=self._claims, resources=first)
        spec["containers"] += [build.container(f"c{n}", resources=each) for n, each in enumerate(others)]
        if self._shunned:
            term = {"matchExpressions": [{"key": HOST, "operator": "NotIn", "values": sorted(self._shunned)}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
            spec["affinity"] = {"nodeAffinity": required}
        return build.pod(name, namespace=NAMESPACE, spec=spec)

    def _twin(self, resources):
        """Returns the pod with its implicit extended resources written as a claim.

        The scheduler of 1.34.3 allocates nothing for such a resource, and passes nodes with no device at all.
        """
        name = f"{self.name}-twin"
        requests = [
            dra.request(f"r{number}", count, device_class=resource.removeprefix(_IMPLICIT))
            for number, each in enumerate(resources)
            for resource, count in each.items()
            if resource != GPU
        ]
        self.objects.append(dra.template(name, *requests, namespace=NAMESPACE))
        return self._pod(name, [*self._templates, name], [each for each in resources if GPU in each])

    def _extended(self):
        dice, cluster = self._dice, self._cluster
        if dice.chance(0.6):
            self._note("class-backed resource", cluster.class_backed)
            self.features |= cluster.features[GPU_CLASS]
            return {GPU: dice.choice([1, 1, 2, 3])}
        device_class = dice.choice([GPU_CLASS, GPU_CLASS, MIG_CLASS, NIC_CLASS])
        self.features |= {"implicit resource", *cluster.features[device_class]}
        return {_IMPLICIT + device_class: dice.choice([1, 1, 2])}

    def _add_claim(self, name):
        dice = self._dice
        shapes = {
            self._plain: 48,
            self._every: 13,
            self._matched: 20,
            self._alternatives: 15,
            self._faulty: 4,
        }
        [shape] = dice.choices(list(shapes), list(shapes.values()))
        requests, constraints = shape()
        self._note("several requests", len(requests) > 1)
        self._note("matchAttribute", constraints)
        for constraint in constraints:
            # Only among the placements of one GPU does a constraint turn down no device with counters.
            is_parent = constraint["matchAttribute"].endswith("/parentUUID")
            self._shunned |= {
                node for node, gpus in self._cluster.dynamic.items() if gpus > 1 or not is_parent
            }
        by_name = dice.chance(0.25)
        self.features.add("claim by name" if by_name else "template")
        builder, names = (dra.claim, self._claims) if by_name else (dra.template, self._templates)
        self.objects.append(builder(name, *requests, constraints=constraints, namespace=NAMESPACE))
        names.append(name)

    def _plain(self):
        return [self._request(name) for name in "ab"[: self._dice.choice([1, 1, 1, 2])]], []

    def _every(self):
        """Has no constraint: if one rules out a device of All, the scheduler reports an error."""
        return [self._request("a", count="All"), *[self._request("b", count=1)] * self._dice.chance(0.2)], []

    def _matched(self):
        dice = self._dice
        attribute, first, second = dice.choice(
            [
                (PCIE_ROOT, GPU_CLASS, NIC_CLASS),
                (PCIE_ROOT, GPU_CLASS, GPU_CLASS),
                (PCIE_ROOT, MIG_CLASS, NIC_CLASS),
                (f"{DRIVER}/parentUUID", MIG_CLASS, MIG_CLASS),
                (f"{DRIVER}/parentUUID", MIG_CLASS, MIG_CLASS),
                (f"{DRIVER}/productName", GPU_CLASS, GPU_CLASS),
                (f"{DRIVER}/cudaComputeCapability", GPU_CLASS, self._class()),
            ]
        )
        requests = [self._request("a", first, dice.choice([1, 1, 2])), self._request("b", second, 1)]
        return requests, [dra.match(attribute, *dice.choice([(), (), ("a", "b"), ("a",)]))]

    def _alternatives(self):
        dice = self._dice
        self.features.add("firstAvailable")
        choices = [self._request(name) for name in "xyz"[: dice.randint(2, 3)]]
        requests = [dra.first_available("a", *choices)]
        if dice.chance(0.6):
            return requests, []
        requests.append(self._request("b", count=1))
        constraint = dra.match(PCIE_ROOT, *dice.choice([(), ("a", "b"), ("a/x", "b")]))
        return requests, [constraint] * dice.chance(0.6)

    def _faulty(self):
        device_class, selector = self._dice.choice(_FAULTY)
        self.features.add(FAULTY)
        return [dra.request("a", device_class=device_class, selector=selector)], []

    def _request(self, name, device_class=None, count=None):
        """Counts stay low, since the scheduler tries every order of the devices before it gives up."""
        dice = self._dice
        device_class = device_class or self._class()
        count = count or dice.choice([1, 1, 1, 1, 2, 2, 3, 4] if device_class == GPU_CLASS else [1, 1, 2])
        selectors = [self._selector(device_class) for _ in range(dice.choice([0, 0, 0, 0, 1, 1, 1, 2]))]
        if device_class == MIG_CLASS and not selectors and (count == "All" or dice.chance(0.5)):
            selectors = [dice.choice(_PROFILES)]
        tolerations = dice.some(_TOLERATIONS) if dice.chance(0.3) else None
        self.features |= self._cluster.features[device_class]
        self._note("toleration", tolerations)
        self._note("All" if count == "All" else "count above 1", count != 1)
        return dra.request(
            name, count, device_class=device_class, selector=selectors, tolerations=tolerations
        )

    def _selector(self, device_class):
        dice = self._dice
        if device_class == GPU_CLASS and dice.chance(0.2):
            self.features.add("uuid selector")
            some = dice.some(self._cluster.uuids, 1, 5)
            return dice.choice(
                [f"{_GPU}.uuid == '{some[0]}'", f"{_GPU}.uuid in {some}", f"!({_GPU}.uuid in {some})"]
            )
        feature = dice.choice(list(_SELECTORS[device_class]))
        self.features.add(feature)
        return dice.choice(_SELECTORS[device_class][feature])

    def _class(self):
        return self._dice.choice([GPU_CLASS] * 6 + [MIG_CLASS] * 3 + [NIC_CLASS])

    def _note(self, feature, present):
        if present:
            self.features.add(feature)
