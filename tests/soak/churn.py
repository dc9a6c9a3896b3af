"""What a busy cluster does during a drain. None of it is a fault, so none of it excuses a failure."""

from collections import defaultdict
from functools import partial

from reberth.sandbox.dra import A100, H100
from tests.soak.cues import BLOCKED, EVICTED, PLANNED, RESERVED, SERVICING, START, Cue
from tests.soak.devices import ANY, COUNTS, HALF_PLUGIN, asking, publish, visitors_models
from tests.soak.history import Pod, asked_by, condition
from tests.soak.options import LOW, POLITE, UPGRADED, URGENT
from tests.soak.scenario import LEFT_TO_END, SCHEDULERS
from tests.support import build


def rivals(cluster, scenario, dice):
    """More pods than there is free room, so that some wait for whatever a hand-over lets slip."""
    if dice.random() < 0.7 or scenario.scheduler not in SCHEDULERS:
        tolerant = scenario.dice("tolerant rivals").random() < 0.5
        free = sum(scenario.nodes[node]["gpu"] for node in scenario.targets)
        free -= sum(workload.gpu * len(workload.on) for workload in scenario.workloads)
        for n in range(min(max(free, 0), 4) + 2):
            pod = _visitor(
                scenario,
                f"rival{n}",
                gpu=4 if free > 4 and n < 2 else 1,
                priority_class=dice.choice([POLITE, URGENT]),
                tolerations=[{"operator": "Exists"}] * tolerant,
            )
            yield Cue(RESERVED, 0, partial(cluster.create, pod))


def passers_by(cluster, scenario, dice):
    if dice.random() < 0.3:
        for n in range(dice.randint(1, 3)):
            brief = {"run_time": dice.uniform(0.2, 2), "spec": {"restartPolicy": "Never"}}
            pod = _visitor(scenario, f"passer{n}", gpu=1, priority_class=POLITE, **brief)
            yield _sometime(dice, partial(cluster.create, pod))


def scaling_and_rollouts(cluster, scenario, dice):
    """Not under a budget or anti-affinity, where the change itself can make the drain impossible midway."""
    # A pod that is added, and finds no room, would preempt these with or without a drain.
    may_grow = all(workload.priority_class != LOW for workload in scenario.workloads)
    for workload in scenario.moved:
        if workload.kind in ("Pod", "Job") or workload.budget or workload.apart or dice.random() < 0.5:
            continue
        changes = [{"replicas": len(workload.on) - 1}]
        if may_grow and workload.kind == "Deployment" and workload.scheduler == scenario.scheduler:
            rollout = {"template": {"metadata": {"annotations": {"release": "2"}}}}
            changes += [{"replicas": len(workload.on) + dice.randint(1, 2)}, rollout] * 2
        patch = {"spec": dice.choice(changes)}
        yield _sometime(dice, partial(cluster.patch, workload.kind, workload.name, patch, scenario.name))


def new_node(cluster, scenario, dice):
    if scenario.uses("Wait") and dice.random() < 0.6:
        yield Cue(BLOCKED, dice.uniform(0, 2), partial(_add_node, cluster, scenario, "new", 16, 32, ANY))


def autoscaler(cluster, scenario, _):
    """A stand-in: for each unschedulable hold, one node of just its size, and another if that is taken."""
    added = defaultdict(list)

    def act():
        pods = cluster.observer.latest("Pod")
        in_use = {item["spec"].get("nodeName") for item in pods}
        for item in pods:
            if (
                f"hold-{scenario.name}-" in item["metadata"]["name"]
                and condition(item, "PodScheduled") == "False"
            ):
                hold = Pod.read(item)
                nodes = added[hold.uid]
                if not hold.node and in_use.issuperset(nodes) and (asked := _asked_by_hold(cluster, item)):
                    name = f"{hold.uid[:8]}{len(nodes)}"
                    _add_node(cluster, scenario, name, asked[0], hold.size[1], asked[1])
                    nodes.append(f"{scenario.name}-{name}")

    if scenario.uses("Provision"):
        yield Cue(BLOCKED, 0, act, repeats=True)


def arriving_jobs(cluster, scenario, dice):
    """Each ends by itself. A rollout may move some, and has to wait for the others."""
    for n in range(dice.randint(1, 5)):
        name, kind = f"{scenario.name}-arrival{n}", dice.choice(["moved", "left to end", "bare"])
        keywords = {"namespace": scenario.name, "node_selector": {"pool": scenario.name}}
        gpu, [model] = dice.choice([1, 2, 4, 8]), visitors_models(scenario)
        keywords |= asking(scenario, gpu, model, {"restartPolicy": "Never"})
        keywords |= {"scheduler": scenario.scheduler, "run_time": dice.uniform(1, 6)}
        keywords["labels"] = LEFT_TO_END if kind == "left to end" else None
        body = (build.pod if kind == "bare" else build.job)(name, **keywords)
        moment = dice.choice([START, RESERVED, SERVICING, SERVICING])
        yield Cue(moment, dice.choice([0, dice.uniform(0, 10)]), partial(cluster.create, body))


def pause(cluster, scenario, dice):
    """The user resumes it once it says that it is paused."""

    def act():
        if cluster.find("NodeRollout", *scenario.rollouts):  # unless it has been cancelled
            cluster.patch("NodeRollout", *scenario.rollouts, {"spec": {"paused": True}})

    if dice.random() < 0.4:
        yield Cue(dice.choice([PLANNED, EVICTED, SERVICING]), dice.uniform(0, 3), act)


CHURN = (rivals, passers_by, scaling_and_rollouts, new_node, autoscaler)
ROLLOUT_CHURN = (arriving_jobs, pause)


def churn_for(cluster, scenario):
    """For a shuffle or a gang only rivals, who come after the plan: the judge must know its input."""
    kinds = (rivals,) if scenario.is_shuffle or scenario.gang else CHURN
    kinds = ROLLOUT_CHURN if scenario.rollouts else kinds
    return [cue for kind in kinds for cue in kind(cluster, scenario, scenario.dice(kind.__name__))]


def _asked_by_hold(cluster, hold):
    """Returns its GPUs and their model, or None while its claim is still to come."""
    for entry in hold["spec"].get("resourceClaims", ()):
        claim = cluster.find("ResourceClaim", entry["resourceClaimName"], hold["metadata"]["namespace"])
        return claim and asked_by(claim["spec"])
    return Pod.read(hold).size[0], None


def _add_node(cluster, scenario, name, gpu, cpu, model):
    name, labels = f"{scenario.name}-{name}", {"pool": scenario.name, **UPGRADED}
    if not cluster.find("Node", name):  # a reply may be lost
        cluster.node(name, gpu=0 if scenario.dra else gpu, cpu=cpu, labels=labels)
    if scenario.dra:
        usual = [A100] if scenario.dra in (COUNTS, HALF_PLUGIN) else [A100, H100]
        publish(cluster, name, ((usual if model in (None, ANY) else [model]) * gpu)[:gpu])


def _sometime(dice, act):
    return Cue(dice.choice([START, PLANNED, RESERVED, RESERVED, EVICTED]), dice.uniform(0, 0.6), act)


def _visitor(scenario, name, gpu, **keywords):
    keywords["scheduler"] = scenario.scheduler
    spec = {"activeDeadlineSeconds": 86_400, **keywords.get("spec", {})}
    keywords |= asking(scenario, gpu, scenario.dice(name).choice(visitors_models(scenario)), spec)
    selector = {"pool": scenario.name, "role": "target"}
    return build.pod(f"{scenario.name}-{name}", namespace=scenario.name, node_selector=selector, **keywords)
