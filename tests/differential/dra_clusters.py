"""Seeded random clusters with DRA, as JSON. Nodes are small and partly taken, so that the rules bite often.

Left out, because Reberth differs from the scheduler of 1.34 there on purpose: incomplete or invalid pools,
GPUs that a node offers both by device plugin and by DRA, consumable capacity, and slices of no single node.

Also left out is whatever would make that scheduler turn down a device with counters for a taint or a
constraint. It then keeps the counters as spent for the rest of its search, and may miss an allocation.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from reberth.sandbox import dra as nvidia
from reberth.sandbox.dra import A100, GPU_CLASS, H100, L4, MIG_CLASS
from tests.differential.clusters import Dice
from tests.support import build, dra
from tests.support.dra import NIC_CLASS, NIC_DRIVER

NAMESPACE = "red"
UNHEALTHY, RESERVED = "example.com/unhealthy", "example.com/reserved"
FEATURES = (
    "like GPUs",
    "unlike GPUs",
    "static MIG",
    "dynamic MIG",
    "second driver",
    "several slices",
    "outdated generation",
    "tainted device",
    "taint rule",
    "device plugin",
    "plugin at 0",
    "resident's claim",
    "resident's extended resource",
    "claim with no pod",
    "admin access",
)
"""What a cluster may have."""


@dataclass
class Allocated:
    """A claim with its allocation, and the bound pods that it is reserved for, each with its state."""

    claim: dict
    allocation: dict
    pods: list = field(default_factory=list)

    @property
    def device_class(self):
        return self.claim["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"]


class RandomDraCluster:
    """`nodes`, their `objects`, the `allocated` claims and the `residents` that use a device plugin."""

    def __init__(self, seed):
        self.seed = seed
        self.dice = dice = Dice(seed)
        self.features = defaultdict(set)
        """By the device class that they bear on."""
        self.class_backed = dice.chance(0.8)
        """Whether the class of whole GPUs serves nvidia.com/gpu."""
        self.objects = [*nvidia.device_classes(self.class_backed), dra.nic_class()]
        self.allocated, self.residents, self.uuids = [], [], []
        self.dynamic = {}
        """The number of GPUs on each node with dynamic MIG."""
        self.named = []
        """Those of `allocated` that a further pod may name."""
        kinds = [self._like, self._unlike, self._static_mig, self._dynamic_mig, self._plugin]
        kinds = [self._like, *dice.some(kinds, 3, 5), *dice.choices(kinds, k=dice.randint(1, 3))]
        self.names = [f"n{number}" for number in range(len(kinds))]
        self.nodes = [kind(name) for kind, name in zip(kinds, self.names, strict=True)]
        for name in self.names:
            if dice.chance(0.6):
                self._add_nics(name)
        for number in range(dice.choice([0, 1, 1, 2])):
            self._add_taint_rule(f"rule{number}")

    def _like(self, name):
        dice = self.dice
        product, version = dice.choice([A100, A100, H100, L4]), dice.choice(["570.86.15", "580.82.7"])
        count = dice.choice([2, 4, 4, 6])
        gpus = [nvidia.gpu(name, minor, product=product, driver_version=version) for minor in range(count)]
        return self._dra_node(name, gpus, "like GPUs")

    def _unlike(self, name):
        products = [A100, H100, *self.dice.choices([A100, H100, L4], k=self.dice.randint(0, 3))]
        gpus = [nvidia.gpu(name, minor, product=product) for minor, product in enumerate(products)]
        return self._dra_node(name, gpus, "unlike GPUs")

    def _static_mig(self, name):
        cuts = [["3g.20gb"] * 2, ["4g.20gb", "2g.10gb", "1g.5gb"], ["2g.10gb", "2g.10gb", "1g.5gb", "1g.5gb"]]
        devices = [
            each for minor in (0, 1) for each in nvidia.static_mig(name, minor, self.dice.choice(cuts))
        ]
        devices += [nvidia.gpu(name, minor) for minor in range(2, self.dice.randint(2, 4))]
        return self._dra_node(name, devices, "static MIG")

    def _dynamic_mig(self, name):
        self.dynamic[name] = self.dice.choice([1, 2])
        slices = nvidia.dynamic_mig_slices(name, self.dynamic[name])
        self.objects += slices
        devices = [device for each in slices for device in each["spec"]["devices"]]
        self._note("dynamic MIG", devices)
        self._populate(name, devices, nvidia.DRIVER)
        return build.node(name, gpu=0)

    def _plugin(self, name):
        count = self.dice.choice([2, 4])
        self.features[GPU_CLASS].add("device plugin")
        for number in range(self.dice.randint(0, count)):
            self.residents.append(self._resident(f"{name}-r{number}", name, gpu=1))
        return build.node(name, gpu=count)

    def _dra_node(self, name, devices, feature):
        self._note(feature, devices)
        self._publish(name, devices, nvidia.DRIVER, [nvidia.gpu(name, minor) for minor in range(8)])
        self.uuids += [each["attributes"]["uuid"]["string"] for each in devices if _class(each) == GPU_CLASS]
        if self.dice.chance(0.2):
            self.features[GPU_CLASS].add("plugin at 0")
            return build.node(name, gpu=0, resources={"nvidia.com/gpu": "0"})
        return build.node(name, gpu=0)

    def _add_nics(self, name):
        dice = self.dice
        nics = [
            dra.nic(number, root=dice.randint(0, 2), speed=dice.choice([100, 200, 400]))
            for number in range(dice.randint(1, 3))
        ]
        self._note("second driver", nics)
        self._publish(name, nics, NIC_DRIVER, [dra.nic(number) for number in range(4)])

    def _publish(self, node, devices, driver, outdated):
        """Adds a pool of the devices, perhaps beside an older generation that had the `outdated` ones."""
        dice = self.dice
        parts = [devices]
        if len(devices) > 1 and dice.chance(0.3):
            cut = dice.randrange(1, len(devices))
            parts = [devices[:cut], devices[cut:]]
            self._note("several slices", devices)
        self.objects += [
            nvidia.resource_slice(
                node, part, driver=driver, generation=2, index=index, slice_count=len(parts)
            )
            for index, part in enumerate(parts)
        ]
        if dice.chance(0.2):
            self.objects.append(nvidia.resource_slice(node, outdated, driver=driver, generation=1))
            self._note("outdated generation", outdated)
        self._populate(node, devices, driver)

    def _populate(self, node, devices, driver):
        """Taints some of the devices, and gives some to claims."""
        dice = self.dice
        for device in devices:
            if "consumesCounters" not in device and dice.chance(0.1):
                device["taints"] = [self._taint()]
                self._note("tainted device", [device])
        free = dice.sample(devices, len(devices))
        for _ in range(dice.choice([0, 1, 1, 2])):
            taken = []
            for _ in range(dice.choice([1, 1, 2])):
                if like := [each for each in free if not taken or _class(each) == _class(taken[0])]:
                    taken.append(like[0])
                    free = [each for each in free if not _footprint(each) & _footprint(like[0])]
            if taken:
                self._allocate(node, taken, driver)
        if dice.chance(0.2):
            self._allocate(node, [dice.choice(devices)], driver, admin_access=True)

    def _allocate(self, node, devices, driver, admin_access=False):
        dice, name, device_class = self.dice, f"held{len(self.allocated)}", _class(devices[0])
        request = dra.request("gpu", len(devices), device_class=device_class, admin_access=admin_access)
        names = (device["name"] for device in devices)
        allocation = dra.allocation(node, *names, driver=driver, admin_access=admin_access)
        held = Allocated(dra.claim(name, request, namespace=NAMESPACE), allocation)
        self.allocated.append(held)
        feature = "resident's claim"
        if dice.chance(0.25):
            feature = "claim with no pod"
            self.named += [held] * (not admin_access)
        elif dice.chance(0.3):
            spec = dra.uses(claims=[name])
            held.pods = [self._resident(f"{name}-{n}", node, spec=spec) for n in range(dice.randint(1, 2))]
            self.named += [held] * (not admin_access)
        elif self.class_backed and device_class == GPU_CLASS and not admin_access and dice.chance(0.45):
            feature = "resident's extended resource"
            held.claim["metadata"]["annotations"] = {"resource.kubernetes.io/extended-resource-claim": "true"}
            held.pods = [self._resident(name, node, gpu=len(devices))]
        else:
            self.objects.append(dra.template(name, request, namespace=NAMESPACE))
            held.pods = [self._resident(name, node, spec=dra.uses(name))]
        self._note("admin access" if admin_access else feature, devices)

    def _resident(self, name, node, **keywords):
        # No pod has finished: the ledger would free its devices ahead of the claim controller.
        state = self.dice.choice(["Running"] * 8 + ["Terminating"])
        return build.pod(name, node=node, namespace=NAMESPACE, **keywords), state

    def _add_taint_rule(self, name):
        dice = self.dice
        large = f"device.capacity['{nvidia.DRIVER}'].memory.isGreaterThan(quantity('64Gi'))"
        pool = dice.choice([name for name in self.names if name not in self.dynamic])
        only_there = {"pool": pool} if self.dynamic else {}
        selector, classes = dice.choice(
            [
                ({"pool": pool}, [GPU_CLASS, MIG_CLASS, NIC_CLASS]),
                ({"driver": nvidia.DRIVER, "pool": pool}, [GPU_CLASS, MIG_CLASS]),
                ({"pool": "n0", "device": "gpu-1"}, [GPU_CLASS]),
                ({"device": "gpu-0", **only_there}, [GPU_CLASS]),
                ({"driver": NIC_DRIVER}, [NIC_CLASS]),
                ({"deviceClassName": MIG_CLASS, **only_there}, [MIG_CLASS]),
                ({"driver": nvidia.DRIVER, "selectors": [{"cel": {"expression": large}}]}, [GPU_CLASS]),
            ]
        )
        self.objects.append(dra.taint_rule(name, self._taint(), **selector))
        for device_class in classes:
            self.features[device_class].add("taint rule")

    def _taint(self):
        dice = self.dice
        effect = dice.choice(["NoSchedule", "NoSchedule", "NoExecute"])
        return dra.taint(dice.choice([UNHEALTHY, RESERVED]), effect, dice.choice([None, "x", "y"]))

    def _note(self, feature, devices):
        for device in devices:
            self.features[_class(device)].add(feature)


def _class(device):
    kind = device["attributes"].get("type", {}).get("string")
    return {"gpu": GPU_CLASS, "mig": MIG_CLASS, None: NIC_CLASS}[kind]


def _footprint(device):
    """Returns the device's name and its memory slices. Devices that share none of these can all be in use."""
    return {device["name"]} | {
        (used["counterSet"], counter)
        for used in device.get("consumesCounters", ())
        for counter in used["counters"]
        if counter.startswith("memory-slice")
    }
