"""The demo's six scenarios. Every picture and every result is read back from the cluster."""

from collections.abc import Callable

from reberth.api import names
from reberth.api.gangs import Gangs
from reberth.api.moves import MoveStatus, Phase
from reberth.cli.demo.cluster import DemoCluster
from reberth.cli.render.picture import Legend
from reberth.model.ledger import Ledger
from reberth.model.resources import GPU, describe
from reberth.sandbox import builders
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.evictions import intercept_evictions

_SMALL_PODS = (1, 2, 1, 1, 2, 1, 2, 1, 1)


def run_scenarios(demo: DemoCluster, check_interrupt: Callable[[], None]) -> None:
    version = demo.box.client.request("GET", "/version")["gitVersion"]
    demo.console.print(f"A real Kubernetes {version} control plane, with stand-in GPU nodes.")
    demo.console.print(Legend())
    for scenario in _pack, _kubectl_drain, _intercepted_drain, _node_drain, _refusal, _gang:
        scenario(demo)
        check_interrupt()


def _pack(demo: DemoCluster) -> None:
    demo.heading("1. Best fit keeps whole nodes free")
    demo.say(f"{len(_SMALL_PODS)} pods of 1 or 2 GPUs arrive, and then one that needs 8.")
    for scheduler, title in (None, "The stock scheduler"), (names.SCHEDULER_NAME, "Reberth"):
        demo.reset("packed" if scheduler else "stock", n1=8, n2=8, n3=8, n4=8)
        if not scheduler:
            demo.show("Before:")
        for number, gpu in enumerate(_SMALL_PODS):
            demo.submit(builders.pod(f"small-{number}", gpu=gpu, cpu=4 * gpu, scheduler=scheduler))
        in_use = sum(bool(slot.pods) for slot in demo.ledger().slots.values())
        demo.submit(builders.pod("large", gpu=8, cpu=32, scheduler=scheduler))
        _print_pod_counts(demo, demo.show(f"{title} put the small pods on {in_use} nodes:"))


def _kubectl_drain(demo: DemoCluster) -> None:
    demo.heading("2. kubectl drain evicts first, and looks for room afterwards")
    demo.say("n1 runs three servers of 2 GPUs and two trainers of 3. They fit elsewhere only as")
    demo.say("2+2+2 and 3+3, but the scheduler takes one pod at a time, and spreads replicas.")
    before = _tight_cluster(demo, "lab")
    demo.say(demo.kubectl("drain", "n1").stdout.splitlines()[-1], indent=4)
    demo.settle(len(before.pods))
    _print_pod_counts(demo, demo.show("After:"))


def _intercepted_drain(demo: DemoCluster) -> None:
    demo.heading("3. With evictions.enabled, the same kubectl drain strands no pod")
    demo.say("The same cluster, built again. Reberth has kubectl retry while it moves the pods.")
    intercept_evictions(demo.box)
    before = _tight_cluster(demo, "ops")
    done = demo.kubectl("drain", "n1")
    for line in (*done.stderr.splitlines()[:1], "...", done.stdout.splitlines()[-1]):
        demo.say(line, indent=4)
    demo.settle(len(before.pods))
    _print_pod_counts(demo, demo.show("After:"))


def _node_drain(demo: DemoCluster) -> None:
    demo.heading("4. A NodeDrain holds room for every pod, and only then evicts")
    demo.say("The same cluster once more, with the same stock scheduler.")
    _tight_cluster(demo, "ml")
    with demo.before_first_eviction() as moments:
        status = demo.drain("upgrade", "n1")
    for moment in moments:
        demo.show("Just before the first eviction:", moment)
    after = demo.show("After:")
    _print_status(demo, status, Phase.SUCCEEDED)
    _print_pod_counts(demo, after)


def _refusal(demo: DemoCluster) -> None:
    demo.heading("5. A drain that cannot finish does not start")
    demo.say("Enough GPUs are free in all, but no node has four of them.")
    demo.reset("prod", n1=8, n2=8, n3=8, n4=8)
    demo.start(
        (builders.deployment("train", gpu=4, cpu=16), ["n1"]),
        (builders.deployment("serve", gpu=2, cpu=8), ["n1"]),
        (builders.deployment("other", gpu=5, cpu=20), ["n2", "n3", "n4"]),
    )
    before = demo.show("Before:")
    status = demo.drain("repair", "n1")
    after = demo.show("After:")
    _print_status(demo, status, Phase.REFUSED)
    kept = sum(uid in before.pods and not pod.terminating for uid, pod in after.pods.items())
    state = "cordoned" if after.slots["n1"].node.unschedulable else "schedulable"
    demo.say(f"{kept} of {len(before.pods)} pods are untouched, and n1 is {state}.", "bold")


def _gang(demo: DemoCluster) -> None:
    demo.heading("6. A gang restarts as one, and keeps its nodes")
    demo.say("A Job on n1, n2 and n3 fails if it loses one pod. A rival waits for a whole node.")
    demo.reset("lm", n1=8, n2=8, n3=8, n4=8)
    demo.start(
        (builders.gang("train", size=3, gpu=6, cpu=24), ["n1", "n2", "n3"]),
        (builders.deployment("serve", gpu=2, cpu=8), ["n4"]),
    )
    demo.submit(builders.pod("rival", gpu=8, cpu=32))
    before = demo.show("Before:")
    status = demo.drain("driver", "n1", gangs=Gangs.RESTART)
    after = demo.show("After:")
    _print_status(demo, status, Phase.SUCCEEDED)
    restarted = sum(pod.ready and uid not in before.pods for uid, pod in after.pods.items())
    failures = demo.box.client.get("Job", "train", "lm")["status"].get("failed", 0)
    demo.say(f"{restarted} pods restarted, and the Job has counted {failures} failures.", "bold green")


def _tight_cluster(demo: DemoCluster, namespace: str) -> Ledger:
    """Builds, draws and returns a cluster in which `kubectl drain n1` always leaves a pod Pending."""
    demo.reset(namespace, n1=16, n2=8, n3=8)
    demo.start(
        (builders.deployment("serve", gpu=2, cpu=8), ["n1"] * 3),
        (builders.deployment("train", gpu=3, cpu=12), ["n1"] * 2),
        (builders.deployment("other", gpu=2, cpu=8), ["n2", "n3"]),
    )
    return demo.show("Before:")


def _print_status(demo: DemoCluster, status: MoveStatus, expected: Phase) -> None:
    demo.console.print()
    demo.say(f"{status.phase}:" if status.blockers else f"{status.phase}: {status.message}")
    width = max((len(move.key) for move in status.moves), default=0)
    for move in status.moves:
        demo.say(f"{move.key:{width}}  {move.source_node} -> {move.landed_on or '?'}  {move.state}", indent=4)
    for blocker in status.blockers:
        demo.say(f"{blocker.reason}: {blocker}", "yellow", indent=4)
    for warning in status.warnings:
        demo.say(f"Warning: {warning}", "yellow", indent=4)
    if status.phase != expected:
        log = demo.box.controller.tail()
        raise SandboxError(f"The NodeDrain is {status.phase}, not {expected}. The controller's log:\n{log}")


def _print_pod_counts(demo: DemoCluster, ledger: Ledger) -> None:
    running = sum(pod.ready for pod in ledger.pods.values())
    verdict = f"{running} of {len(ledger.pods)} pods run."
    if ledger.waiting:
        free = sum(slot.free[GPU] for slot in ledger.slots.values() if not slot.node.unschedulable)
        verdict += f" {len(ledger.waiting)} stranded, with {describe(GPU, free)} free on schedulable nodes."
    demo.say(verdict, "bold red" if ledger.waiting else "bold green")
