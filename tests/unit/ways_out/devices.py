"""Blockers of a drain whose pods claim DRA devices."""

from reberth.sandbox import dra as nvidia
from tests.support import build, dra
from tests.unit.dra.scene import H100, IS_H100
from tests.unit.ways_out.scene import Case, add, add_node, delete, place

ON_AN_H100 = [
    add(*nvidia.device_classes(), *nvidia.resource_slices("n1", 1, product=H100)),
    add(nvidia.claim_template("gpu", selector=IS_H100)),
    place(build.deployment("web", spec=dra.uses("gpu"))),
]
ANOTHER_H100 = [add_node(gpu=0), add(*nvidia.resource_slices("n3", 1, product=H100))]
UNLIKE = nvidia.resource_slice("n2", [nvidia.gpu("n2", 0, product=H100), nvidia.gpu("n2", 1)])
KEPT = dra.claim("kept") | {"status": {"allocation": dra.allocation("n2", "gpu-0")}}

CASES = [
    Case("DynamicResources", "no such device", ON_AN_H100, {"Add a node with such devices": ANOTHER_H100}),
    Case(
        "DynamicResources",
        "the one that suits it is taken",
        [*ON_AN_H100, add(UNLIKE, KEPT)],
        {"Add a node with such devices": ANOTHER_H100, "free some": delete("ResourceClaim", "kept")},
    ),
]
