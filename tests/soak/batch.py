"""Plays scenarios side by side, each in its own node pool and namespace, and has each one judged."""

import random
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from reberth.api import names
from reberth.api.kinds import Kind
from reberth.sandbox import evictions
from reberth.sandbox.dra import device_classes
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.waiting import TimedOut, wait_for
from tests.soak.churn import churn_for
from tests.soak.cues import START, Cue, moments_reached
from tests.soak.devices import HALF_PLUGIN, publish, templates
from tests.soak.faults import OUTAGES, fault_for
from tests.soak.first_pods import FirstPods
from tests.soak.history import DRA_KINDS, KINDS, RUN_KINDS, History, Pod, is_over
from tests.soak.late_schedulers import LAGS, late_schedulers
from tests.soak.maintenance import User
from tests.soak.options import EVICTIONS
from tests.soak.requesters import INTERCEPTING, Repair, Tool, requester_for
from tests.soak.rules.gang_rules import left_suspended
from tests.soak.rules.judge import Excuses, judge
from tests.soak.rules.option_rules import over_the_cap
from tests.soak.scenario import PRIORITY_CLASSES, SCHEDULERS, Scenario
from tests.support import build

_PATIENCE = 240
_SECONDS_BETWEEN_DRAINS = 0.3


@dataclass
class Play:
    """A scenario on its way, and then its result."""

    scenario: Scenario
    outage: str | None
    cap: int
    cues: list[Cue] = field(default_factory=list)
    reached: dict[str, float] = field(default_factory=dict)
    created: set[str] = field(default_factory=set)
    over: bool = False
    fault_struck: bool = False
    strikes: int = 0
    """How often the outage struck before it was over."""
    user: User | None = None
    requester: Repair | Tool | None = None
    history: History | None = None
    breaches: list[str] = field(default_factory=list)

    @property
    def fault(self):
        """Only one that took effect: a drain that is refused has no hold to delete."""
        return fault_for(self.scenario) if self.fault_struck else None

    @property
    def struck_by(self):
        struck = self.fault and self.fault.name, self.strikes and self.outage
        return list(filter(None, struck)) or ["none"]

    @property
    def excuses(self):
        fault = self.fault
        return Excuses(
            may_stop=bool(fault and fault.may_stop),
            may_take_room=bool(fault and fault.may_take_room),
            webhook_was_down=self.strikes > 0,
            cancelled=bool(fault and fault.name in ("drain deleted", "rollout deleted")),
            evictions_may_pass=self.strikes > 0 or bool(self.requester and self.requester.was_unanswered),
        )

    def report(self):
        replay = f"python -m tests.soak --replay {self.scenario.seed}"
        replay += f" --outage {self.outage}" if self.outage else ""
        replay += f" --cap {self.cap}" if self.cap else ""
        title = f"Scenario {self.scenario.seed}, fault: {' and '.join(self.struck_by)}"
        return "\n  ".join([title, *self.breaches, f"Replay it alone: {replay}"])


def needs_gates(scenarios):
    return any(scenario.dra == HALF_PLUGIN for scenario in scenarios)


def run_batch(cluster, scenarios, outage=None, cap=0, operators=None):
    """`cap` is the most nodes that may be draining at once, or 0 for any number.

    Most kinds of gang need the stand-in `operators`, and a batch that `needs_gates` a sandbox with them.
    """
    late = sorted({scenario.scheduler for scenario in scenarios} - {*SCHEDULERS})
    with late_schedulers(cluster.sandbox, scenarios[0].dice("lag").choice(LAGS), late):
        return _play(cluster, scenarios, outage, cap, operators)


def _play(cluster, scenarios, outage, cap, operators):
    for kind in KINDS + DRA_KINDS * any(scenario.dra for scenario in scenarios):
        cluster.observer.follow(kind)
    controller = cluster.sandbox.controller
    flags = [f"--max-draining-nodes={cap}"] * bool(cap)
    if intercepts := any(scenario.asked_by == EVICTIONS for scenario in scenarios):
        evictions.install_webhook(cluster.sandbox)
    controller.restart(*flags, *INTERCEPTING * intercepts, via=cluster.proxy.url, wait=False)
    assert cluster.extender.running
    _build(cluster, scenarios)
    controller.wait_until_ready()
    if intercepts:
        evictions.wait_until_called(cluster.sandbox, controller.url)

    plays, drains = [Play(scenario, outage, cap) for scenario in scenarios], 0
    for play in plays:
        _prepare(cluster, play)
    for play in plays:
        play.reached[START] = time.monotonic() + drains * _SECONDS_BETWEEN_DRAINS
        drains += play.scenario.weight
    dice = random.Random(f"{scenarios[0].seed} {outage}")
    with closing(OUTAGES[outage](cluster, dice, drains) if outage else (_ for _ in ())) as strikes:
        deadline = time.monotonic() + _PATIENCE
        while not all(play.over for play in plays) and time.monotonic() < deadline:
            if next(strikes, False):
                for play in plays:
                    play.strikes += not play.over
            seen = [run for kind in ("NodeRollout", *RUN_KINDS) for run in cluster.observer.latest(kind)]
            for play in plays:
                if not play.over:
                    _advance(
                        play, [run for run in seen if f"{play.scenario.name}-" in run["metadata"]["name"]]
                    )
            time.sleep(0.1)  # The kubelet and the proxy share this process.

    _judge_at_rest(cluster, plays)
    # Only now, since a reopened node would hide a pod that was left waiting.
    sound = [play for play in plays if not play.breaches]
    for play in sound:
        for kind in ["NodeRollout"] if play.user else RUN_KINDS:
            for name in play.history.end.all(kind):
                cluster.delete(kind, name)
    _judge_at_rest(cluster, sound)
    for play in (play for play in plays if play.requester and not play.over):
        play.breaches.append(f"{play.scenario.asked_by} had no end in {_PATIENCE} s")
    for play in (play for play in plays if play.scenario.gang):
        *_, owner = _gang_objects(play.scenario)
        path = _kind_of(owner).path(play.scenario.name, play.scenario.gang.name)
        play.breaches += left_suspended(owner := cluster.client.request("GET", path))
        if play.user and operators and (count := operators.failures(owner)):
            play.breaches.append(f"the operator of {play.scenario.gang.name} counts {count} failures")
    for node, breach in over_the_cap(cluster.observer.history(), cap) if cap else ():
        next(play for play in plays if node.startswith(f"{play.scenario.name}-")).breaches.append(breach)
    return plays


def _judge_at_rest(cluster, plays):
    restless = plays[:]

    def at_rest():
        _judge(cluster, restless, only_the_end=True)
        restless[:] = [play for play in restless if play.breaches]
        return not restless

    with suppress(TimedOut):  # the judge says what is amiss
        wait_for(at_rest, "the cluster to come to rest", timeout=45)
    assert cluster.observer.complete, "the observer missed changes, so it cannot judge"
    _judge(cluster, plays)


def _build(cluster, scenarios):
    for name, (value, preempts) in PRIORITY_CLASSES.items():
        cluster.priority_class(name, value, preempts=preempts)
    placers = [FirstPods(cluster, scenario) for scenario in scenarios if scenario.dra]
    for device_class in device_classes(needs_gates(scenarios)) if placers else ():
        cluster.create(device_class)
    for scenario in scenarios:
        cluster.add_namespace(scenario.name)
        for node in scenario.node_objects():
            cluster.create(node)
        for node, models in scenario.devices.items():
            publish(cluster, node, models)
        for template in templates(scenario):
            cluster.client.create(template, scenario.name)
        for workload in scenario.workloads:
            on = [] if scenario.dra else workload.on
            if workload.kind == "Pod":
                cluster.create(scenario.object_of(workload))
            elif workload is scenario.gang:
                cluster.sandbox.placer.expect(scenario.name, workload.name, on)
                for body in _gang_objects(scenario):
                    cluster.client.request("POST", _kind_of(body).path(scenario.name), body)
            else:
                cluster.workload(scenario.object_of(workload), on=on, wait=False)
            if workload.budget:
                cluster.create(build.budget(workload.name, namespace=scenario.name, **workload.budget))
    count = sum(len(workload.on) for scenario in scenarios for workload in scenario.workloads)

    def all_ready():
        pods = cluster.observer.latest("Pod")
        for placer in placers:
            placer.place(pods)
        return sum(Pod.read(pod).ready for pod in pods) == count

    cluster.wait_for(all_ready, f"{count} pods to be Ready", timeout=_PATIENCE)
    for placer in placers:
        placer.open_nodes()
    for scenario in scenarios:
        if scenario.waiting:
            cluster.create(scenario.object_of(scenario.waiting))


def _gang_objects(scenario):
    """The top owner comes last."""
    made = scenario.object_of(scenario.gang)
    return made if isinstance(made, list) else [made]


def _kind_of(body):
    return Kind(body["apiVersion"], body["kind"], f"{body['kind'].lower()}s")


def _prepare(cluster, play):
    scenario, fault = play.scenario, fault_for(play.scenario)
    dice = scenario.dice("drains")
    # A Job's back-off counts against the time-out, whether or not the fault strikes.
    back_off = 20 * any(workload.kind == "Job" for workload in scenario.workloads)
    timeout = {"podReadyTimeout": f"{fault.timeout + back_off}s"} if fault and fault.timeout else {}
    for name, spec in scenario.drains.items():
        if scenario.asked_by:
            play.requester = requester_for(cluster, scenario, spec | timeout)
            play.cues += play.requester.cues()
            continue
        drain = build.node_drain(name=name, **spec | timeout)
        play.cues.append(Cue(START, dice.choice([0, 0, 1]), partial(cluster.create, drain)))
    for name, spec in scenario.defrags.items():
        whole = {"timeout": f"{2 * fault.timeout}s"} if timeout else {}  # it is for all of the moves
        defrag = {"apiVersion": names.API_VERSION, "kind": "Defrag", "metadata": {"name": name}}
        play.cues.append(Cue(START, 0, partial(cluster.create, defrag | {"spec": spec | whole})))
    for name, spec in scenario.rollouts.items():
        play.user = User(cluster, scenario)
        play.cues.append(Cue(START, 0, partial(cluster.create, build.node_rollout(name, **spec))))
        play.cues.append(Cue(START, 0, play.user.act, repeats=True))
    play.cues += churn_for(cluster, scenario)
    if fault:
        struck = partial(setattr, play, "fault_struck", True)
        play.cues += fault.inject(cluster, scenario, scenario.dice("fault"), struck)


def _advance(play, drains):
    play.created.update(drain["metadata"]["name"] for drain in drains)
    play.over = len(play.created) == len(play.scenario.runs) and all(map(is_over, drains))
    play.over = play.user.is_through if play.user else play.over
    if play.requester:
        play.over = False
        with suppress(RequestFailed):  # it is tried again in the next round
            play.over = play.requester.finish(drains, play.created)
    now = time.monotonic()
    for moment in moments_reached(drains):
        play.reached.setdefault(moment, now)
    for cue in play.cues[:]:
        if not play.over and cue.moment in play.reached and now >= play.reached[cue.moment] + cue.delay:
            try:
                cue.act()
            except RequestFailed as error:
                if not error.status or error.status >= 500:
                    return
                if error.status != 409:  # else an earlier try went through
                    raise
            if not cue.repeats:
                play.cues.remove(cue)


def _judge(cluster, plays, **which):
    changes = [(change.name, change) for change in cluster.observer.history()]
    for play in plays:
        mark = f"{play.scenario.name}-"
        play.history = History(change for name, change in changes if mark in name)
        play.breaches = judge(play.history, play.excuses, **which)
