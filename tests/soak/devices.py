"""Turns a scenario's GPUs into DRA devices, and stands in for the driver that publishes them."""

from reberth.sandbox import dra
from reberth.sandbox.dra import A100, H100

COUNTS, UNLIKE_NODES, UNLIKE_GPUS = "counts", "unlike nodes", "unlike GPUs on a node"
HALF_PLUGIN = "half device plugin"
"""Pods ask for nvidia.com/gpu, which DRA serves on some nodes. It needs `Sandbox(dra_gates=True)`."""
POOLS = {COUNTS: 2, UNLIKE_NODES: 2, UNLIKE_GPUS: 3, HALF_PLUGIN: 3}
"""The kinds of pool with DRA nodes, and how often each is drawn."""

ANY = "any model"
"""What a claim with no selector asks for. A pod that asks for nvidia.com/gpu has the model None."""
SELECTORS = {
    ANY: None,
    A100: f"device.attributes['{dra.DRIVER}'].productName.lowerAscii().matches('^.*a100.*$')",
    H100: f"device.capacity['{dra.DRIVER}'].memory.isGreaterThan(quantity('64Gi'))",
}
_SHORT_NAMES = {ANY: "any", A100: "a100", H100: "h100"}


def suits(wanted, model):
    return wanted in (None, ANY, model)


def draw_pool(scenario, dice):
    """Comes before the other steps, since the pool decides which faults can be drawn."""
    if dice.random() < 0.3:
        [scenario.dra] = dice.choices(list(POOLS), list(POOLS.values()))


def draw_devices(scenario, dice):
    """Gives each DRA node as many devices as it was to have GPUs, and each first pod its own of them."""
    if not scenario.dra:
        return
    nodes, workloads = list(scenario.nodes), list(filter(None, (*scenario.workloads, scenario.waiting)))
    if scenario.dra == UNLIKE_NODES and not scenario.meant_for:
        scenario.dra = UNLIKE_GPUS
    of_node = {node: dice.choice([A100, H100]) if scenario.dra == UNLIKE_NODES else A100 for node in nodes}
    for workload in workloads:
        workload.model = _wanted(scenario, workload, of_node, dice)
    for node in dice.sample(nodes, (len(nodes) + 1) // 2) if scenario.dra == HALF_PLUGIN else nodes:
        seats = _seats(scenario, node, of_node[node], dice)
        dice.shuffle(seats)
        scenario.devices[node] = [model for model, _ in seats]
        for minor, (_, pod) in enumerate(seats):
            if pod:
                scenario.first_devices.setdefault(pod, []).append(minor)


def _wanted(scenario, workload, of_node, dice):
    if scenario.dra == UNLIKE_NODES:
        meant = [node for node, coming in scenario.meant_for.items() if workload in coming]
        models = {of_node[node] for node in (*workload.on, *(meant if dice.random() < 0.8 else ()))}
        return models.pop() if len(models) == 1 else ANY
    if scenario.dra == UNLIKE_GPUS:
        return dice.choice(list(SELECTORS)) if scenario.meant_for else A100
    return ANY if scenario.dra == COUNTS else None


def _seats(scenario, node, usual, dice):
    """Returns the model of each device, with the workload and index of the pod that has it at first.

    Only a plain drain has pods that ask for unlike models. Elsewhere all want an A100, and H100s lie idle.
    """
    mixed = scenario.dra == UNLIKE_GPUS and bool(scenario.meant_for)

    def model_for(wanted):
        if not mixed:
            return usual
        return dice.choice([A100, H100]) if wanted == ANY else wanted

    taken = [
        (model_for(workload.model), (workload.name, index))
        for workload in scenario.workloads
        for index, on in enumerate(workload.on)
        for _ in range(workload.gpu * (on == node))
    ]
    spare = scenario.nodes[node]["gpu"] - len(taken)
    wanted = [workload.model for workload in scenario.meant_for.get(node, ()) for _ in range(workload.gpu)]
    # Now and then there are enough devices, but one is of the wrong model.
    free = [model_for(ANY if dice.random() < 0.05 else one) for one in [*wanted, *[ANY] * spare][:spare]]
    idle = [H100] * dice.randint(0, 3) * (scenario.dra == UNLIKE_GPUS and not mixed)
    return taken + [(model, None) for model in (*free, *idle)]


def visitors_models(scenario):
    """Returns what the pods of the churn may ask for."""
    if scenario.dra in (UNLIKE_NODES, UNLIKE_GPUS):
        return list(SELECTORS) if scenario.meant_for else [A100]
    return [ANY if scenario.dra == COUNTS else None]


def asking(scenario, gpu, model, spec=None):
    """Returns a builder's keywords for a pod that asks for GPUs, with `spec` among its own fields."""
    if model is None:
        return {"gpu": gpu, "spec": spec}
    entry = {"name": "gpu", "resourceClaimTemplateName": _template_name(scenario, gpu, model)}
    return {"spec": {"resourceClaims": [entry], **(spec or {})}}


def templates(scenario):
    """Yields those that the scenario's workloads and its churn may use."""
    wanted = {(one.gpu, one.model) for one in filter(None, (*scenario.workloads, scenario.waiting))}
    counts = (1, 2, 4, 8) if scenario.rollouts else (1, 4)
    for gpu, model in wanted | {(gpu, model) for gpu in counts for model in visitors_models(scenario)}:
        if model:
            yield dra.claim_template(_template_name(scenario, gpu, model), gpu, selector=SELECTORS[model])


def _template_name(scenario, gpu, model):
    return f"{scenario.name}-{gpu}-{_SHORT_NAMES[model]}"


def publish(cluster, node, models):
    """Gives the node one ResourceSlice with these GPUs, or none. A model of None is a GPU that is missing."""
    body = dra.resource_slice(node, [dra.gpu(node, n, product=one) for n, one in enumerate(models) if one])
    name = body["metadata"]["name"]
    if not body["spec"]["devices"]:
        cluster.delete("ResourceSlice", name)
        return
    if before := cluster.find("ResourceSlice", name):
        body["spec"]["pool"]["generation"] = before["spec"]["pool"]["generation"] + 1
    cluster.client.apply(body)
