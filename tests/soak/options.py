"""Draws the options of a scenario's drains. Each has dice of its own, so they meet in any combination."""

LOW, POLITE, URGENT = "soak-low", "soak-polite", "soak-urgent"
UPGRADED = {"kernel": "new"}
REPAIR, EVICTIONS = "a RepairPolicy", "another tool's evictions"


def _some(scenario, dice, share):
    return [spec for spec in scenario.drains.values() if dice.random() < share]


def dry_run(scenario, dice):
    for spec in _some(scenario, dice, 0.1):
        spec["dryRun"] = True


def cordon(scenario, dice):
    for spec in _some(scenario, dice, 0.2):
        spec["cordon"] = "Immediately"


def allow_partial(scenario, dice):
    for spec in _some(scenario, dice, 0.2):
        spec["allowPartial"] = True
        dice.choice(scenario.moved).priority_class = dice.choice([URGENT, None])


def targets(scenario, dice):
    scenario.upgraded = dice.sample(scenario.targets, len(scenario.targets) - 1)
    for spec in _some(scenario, dice, 0.3):
        spec["targets"] = {dice.choice(["required", "preferred"]): {"matchLabels": UPGRADED}}


def pod_selector(scenario, dice):
    for spec in _some(scenario, dice, 0.15):
        there = [workload.name for workload in scenario.moved if set(workload.on) & set(spec["nodeNames"])]
        spared = {"key": "app", "operator": "NotIn", "values": [dice.choice(there)]}
        spec["podSelector"] = {"matchExpressions": [spared]}


def objective(scenario, dice):
    for spec in _some(scenario, dice, 0.2):
        spec["objective"] = "FewestNodes"


def patience(scenario, dice):
    for spec in _some(scenario, dice, 0.26):
        if dice.random() < 0.5:
            spec |= {"whenBlocked": "Wait", "waitTimeout": "12s"}
        else:
            spec |= {"capacity": "Provision", "waitTimeout": "120s"}
            for (
                workload
            ) in scenario.workloads:  # an unbound hold has no pod affinity, so it may ask for nothing
                workload.apart = False


def surge(scenario, dice):
    """For all of its drains or none, since one that evicts first would take the other's Ready pods."""
    if dice.random() < 0.22:
        for spec in scenario.drains.values():
            spec["moveStrategy"] = "SurgeFirst"


def on_delete(scenario, dice):
    for spec in _some(scenario, dice, 0.25):
        spec["onDelete"] = "Uncordon"


def requester(scenario, dice):
    """Has a RepairPolicy or another tool ask for some drains of one node, with the options that they take."""
    if len(scenario.sources) != 1 or any(workload.kind == "Pod" for workload in scenario.moved):
        return
    [spec] = scenario.drains.values()
    scenario.asked_by = dice.choice([None, None, REPAIR, EVICTIONS])
    if scenario.asked_by == REPAIR:
        for field in "dryRun", "onDelete":
            spec.pop(field, None)
        spec |= {"cordon": "Immediately", "allowPartial": True}
    elif scenario.asked_by == EVICTIONS:
        for field in spec.keys() - {"nodeNames"}:
            del spec[field]


OPTIONS = (dry_run, cordon, allow_partial, targets, pod_selector, objective, patience, surge, on_delete)


def options_of(spec):
    """The names of those that differ from the default."""
    found = [flag for flag in ("dryRun", "allowPartial", "podSelector", "maxExtraMoves") if spec.get(flag)]
    found += [f"targets.{kind}" for kind in spec.get("targets", ())]
    chosen = ("Immediately", "FewestNodes", "Wait", "Provision", "SurgeFirst", "Uncordon")
    return found + [value for value in spec.values() if value in chosen]
