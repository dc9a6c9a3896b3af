"""The four acts. Every picture and every result is read back from the cluster."""

from reberth.api import names
from reberth.api.moves import MoveStatus, Phase
from reberth.cli.demo.stage import Stage
from reberth.cli.render.picture import Legend
from reberth.model.ledger import Ledger
from reberth.model.resources import GPU, describe
from reberth.sandbox import builders
from reberth.sandbox.errors import SandboxError

_SMALL_PODS = (1, 2, 1, 1, 2, 1, 2, 1, 1)


def perform(stage: Stage) -> None:
    version = stage.box.client.request("GET", "/version")["gitVersion"]
    stage.console.print(f"A real Kubernetes {version} control plane, with stand-in GPU nodes.")
    stage.console.print(Legend())
    for act in _pack, _kubectl_drain, _node_drain, _refusal:
        act(stage)


def _pack(stage: Stage) -> None:
    stage.heading("1. Best fit keeps whole nodes free")
    stage.say(f"{len(_SMALL_PODS)} pods of 1 or 2 GPUs arrive, and then one that needs 8.")
    for scheduler, title in (None, "The stock scheduler"), (names.SCHEDULER_NAME, "Reberth"):
        stage.reset("packed" if scheduler else "stock", n1=8, n2=8, n3=8, n4=8)
        if not scheduler:
            stage.show("Before:")
        for number, gpu in enumerate(_SMALL_PODS):
            stage.submit(builders.pod(f"small-{number}", gpu=gpu, cpu=4 * gpu, scheduler=scheduler))
        in_use = sum(bool(slot.pods) for slot in stage.ledger().slots.values())
        stage.submit(builders.pod("large", gpu=8, cpu=32, scheduler=scheduler))
        _verdict(stage, stage.show(f"{title} put the small pods on {in_use} nodes:"))


def _kubectl_drain(stage: Stage) -> None:
    stage.heading("2. kubectl drain evicts first, and looks for room afterwards")
    stage.say("n1 runs three servers of 2 GPUs and two trainers of 3. They fit elsewhere only as")
    stage.say("2+2+2 and 3+3, but the scheduler takes one pod at a time, and spreads replicas.")
    before = _tight_cluster(stage, "lab")
    stage.say(stage.kubectl("drain", "n1")[-1], indent=4)
    stage.settle(len(before.pods))
    _verdict(stage, stage.show("After:"))


def _node_drain(stage: Stage) -> None:
    stage.heading("3. A NodeDrain holds room for every pod, and only then evicts")
    stage.say("The same cluster, built again, with the same stock scheduler.")
    _tight_cluster(stage, "ml")
    with stage.before_first_eviction() as moments:
        status = stage.drain("upgrade", "n1")
    for moment in moments:
        stage.show("Just before the first eviction:", moment)
    after = stage.show("After:")
    _report(stage, status, Phase.SUCCEEDED)
    _verdict(stage, after)


def _refusal(stage: Stage) -> None:
    stage.heading("4. A drain that cannot finish does not start")
    stage.say("Enough GPUs are free in all, but no node has four of them.")
    stage.reset("prod", n1=8, n2=8, n3=8, n4=8)
    stage.start(
        (builders.deployment("train", gpu=4, cpu=16), ["n1"]),
        (builders.deployment("serve", gpu=2, cpu=8), ["n1"]),
        (builders.deployment("other", gpu=5, cpu=20), ["n2", "n3", "n4"]),
    )
    before = stage.show("Before:")
    status = stage.drain("repair", "n1")
    after = stage.show("After:")
    _report(stage, status, Phase.REFUSED)
    kept = sum(uid in before.pods and not pod.terminating for uid, pod in after.pods.items())
    state = "cordoned" if after.slots["n1"].node.unschedulable else "schedulable"
    stage.say(f"{kept} of {len(before.pods)} pods are untouched, and n1 is {state}.", "bold")


def _tight_cluster(stage: Stage, namespace: str) -> Ledger:
    """Whatever the order of evictions, the scheduler parts two replicas that had to share a node."""
    stage.reset(namespace, n1=16, n2=8, n3=8)
    stage.start(
        (builders.deployment("serve", gpu=2, cpu=8), ["n1"] * 3),
        (builders.deployment("train", gpu=3, cpu=12), ["n1"] * 2),
        (builders.deployment("other", gpu=2, cpu=8), ["n2", "n3"]),
    )
    return stage.show("Before:")


def _report(stage: Stage, status: MoveStatus, expected: Phase) -> None:
    stage.console.print()
    stage.say(f"{status.phase}:" if status.blockers else f"{status.phase}: {status.message}")
    width = max((len(move.key) for move in status.moves), default=0)
    for move in status.moves:
        stage.say(
            f"{move.key:{width}}  {move.source_node} -> {move.landed_on or '?'}  {move.state}", indent=4
        )
    for blocker in status.blockers:
        stage.say(f"{blocker.reason}: {blocker}", "yellow", indent=4)
    for warning in status.warnings:
        stage.say(f"Warning: {warning}", "yellow", indent=4)
    if status.phase != expected:
        log = stage.box.controller.tail()
        raise SandboxError(f"The NodeDrain is {status.phase}, not {expected}. The controller's log:\n{log}")


def _verdict(stage: Stage, ledger: Ledger) -> None:
    running = sum(pod.ready for pod in ledger.pods.values())
    verdict = f"{running} of {len(ledger.pods)} pods run."
    if ledger.waiting:
        free = sum(slot.free[GPU] for slot in ledger.slots.values() if not slot.node.unschedulable)
        verdict += f" {len(ledger.waiting)} stranded, with {describe(GPU, free)} free on schedulable nodes."
    stage.say(verdict, "bold red" if ledger.waiting else "bold green")
