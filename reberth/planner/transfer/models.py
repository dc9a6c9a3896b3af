"""Works out, for a transfer, which GPU models to keep off, and the cost and speed of the others."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from reberth.api.member_cluster import NodeShape
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement
from reberth.placement.gpu_models import GpuModels
from reberth.placement.speeds import Profile, names_model
from reberth.planner.transfer.scale_up import node_of


def profile_and_affinity(
    pod: PodInfo, profiles: Sequence[Json], target: Ledger, shapes: Sequence[NodeShape]
) -> tuple[Profile | None, Requirement | None]:
    """Returns the pod's GpuProfile, and a requirement that keeps it off the target's unusable GPU models."""
    if not profiles:
        return None, None
    samples = Ledger(model_label=target.model_label)
    nodes: list[NodeInfo] = [*(slot.node for slot in target.slots.values()), *map(node_of, shapes)]
    for model, node in {target.model_of(node): node for node in nodes}.items():
        samples.put_node(replace(node, name=model))
    models = GpuModels(samples, Objects(profiles))
    return models.profile_of(pod), models.model_affinity(pod)


def cost_of(gpus_per_pod: int, models: Sequence[str], costs: Mapping[str, float]) -> float | None:
    """Sums one pod's cost on each GPU model listed, by its longest name in `costs`. None if one has none."""
    total = 0.0
    for model in models if gpus_per_pod else ():
        naming = [name for name in sorted(costs) if names_model(name, model or "unknown")]
        if not naming:
            return None
        total += gpus_per_pod * costs[max(naming, key=len)]
    return total
