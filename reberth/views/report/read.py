"""Reads a cluster once, and makes the report from that reading."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from reberth.api.nodedrain import Capacity, NodeDrainOptions, NodeDrainSpec
from reberth.kube.client.errors import Forbidden
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.selectors import Requirement, Selector
from reberth.pipeline import gather_for_gangs
from reberth.placement.waiting import waiting_gpu_pods
from reberth.planner.eligibility.sources import select_nodes
from reberth.planner.request import PlanRequest, request_to_empty, selector_of
from reberth.planner.waiting_gang.members import WaitingGang
from reberth.views import Failure
from reberth.views.preview import NOT_PROVISIONED, as_installed, assumed_consent
from reberth.views.report.changes import Proposer
from reberth.views.report.defrag import MostNodesFreed, as_defrag
from reberth.views.report.processes import in_processes
from reberth.views.report.result import DefragGain, NodeEntry, Report, Waiting
from reberth.views.report.totals import by_model, ranked_blockers
from reberth.views.report.trials import Progress, Trial
from reberth.views.report.verdicts import Verdicts
from reberth.views.report.waiting import Queue
from reberth.views.source import Reading, Source
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.owners import belongs_to_node

_SECONDS_PER_THOUSAND_NODES = 25.0
_SHARE_FOR_DEFRAG, _SHARE_OF_OWN_PROCESS = 0.3, 0.8
"""Of the time, what the Defrag gets: before the drains, or in a process beside them."""
_NODES_PER_PROCESS = 50
_HOSTNAME = "kubernetes.io/hostname"


def read_report(
    source: Source,
    options: NodeDrainOptions,
    *,
    allow_recreate: bool = False,
    seconds: float | None = None,
    assume_consent: bool = False,
    time_limit: float | None = None,
    processes: int = 1,
    progress: Progress | None = None,
) -> Report:
    """Returns the report on every node, or on those that `options` selects if it is a NodeDrainSpec.

    `seconds` bounds one search, as in `preview_drain`. Past `time_limit`, each node still gets one plan.
    With more than one of `processes` it forks, which only a program with one thread may do.
    """
    tell, started = progress or (lambda *_: None), time.monotonic()

    async def load(reading: Reading) -> tuple[Reading, PlanRequest, Objects, bool]:
        goal = request_to_empty(_nodes(reading.ledger, options), options)
        goal = replace(goal, may_recreate=allow_recreate, assume_consent=assume_consent)
        return reading, await as_installed(goal, reading), *await _read_objects(reading, goal.policy.surge)

    with source.blaming_files("report on"):
        tell("Reading the cluster", 0, 0)
        reading, request, objects, may_surge = source.read(load)
        ledger, objects, installed = reading.ledger, objects.memoized(), reading.installed
        limit = _SECONDS_PER_THOUSAND_NODES * max(len(ledger.slots) / 1000, 1)
        limit = limit if time_limit is None else time_limit
        now = time.monotonic()
        deadline = max(started + limit, now + limit * 2 / 3)  # a slow API server must not use it all
        longest = installed.planning_time if seconds is None else seconds
        cluster = Trial(ledger, objects, GangIndex(ledger, objects), request, longest)
        defrag = cluster.asking(as_defrag(request, _among(ledger, options)))
        verdicts = partial(Verdicts, cluster, Proposer(cluster, may_surge=may_surge), deadline)
        if (shares := min(processes, len(request.nodes) // _NODES_PER_PROCESS)) > 1:
            parts = [partial(_share, verdicts, request.nodes[first::shares]) for first in range(shares)]
            *entries, gains = in_processes(
                [*parts, partial(_gains, defrag, (deadline - now) * _SHARE_OF_OWN_PROCESS)], tell
            )
        else:
            gains = _gains(defrag, limit * _SHARE_FOR_DEFRAG, tell)
            entries = [_share(verdicts, request.nodes, tell)]
        nodes = sorted(chain.from_iterable(entries), key=lambda node: node.name)
        models, blockers = by_model(nodes, cluster), ranked_blockers(nodes, cluster)
    notes = assumed_consent(replace(request, free_nodes=1))
    if options.capacity == Capacity.PROVISION:
        notes.append(NOT_PROVISIONED)
    warnings = list(dict.fromkeys([*notes, *installed.notes, *reading.notes]))
    defrag_gain, with_consent, waiting = gains
    return Report(nodes, models, blockers, defrag_gain, with_consent, waiting, warnings)


def _share(verdicts: Callable[[Progress], Verdicts], nodes: Sequence[str], tell: Progress) -> list[NodeEntry]:
    return verdicts(tell).of(nodes)


def _nodes(ledger: Ledger, options: NodeDrainOptions) -> tuple[str, ...]:
    if not isinstance(options, NodeDrainSpec):
        return tuple(sorted(ledger.slots))
    nodes, missing = select_nodes(ledger, options)
    if missing:
        raise Failure(missing[0].message)
    return nodes


def _among(ledger: Ledger, options: NodeDrainOptions) -> Selector:
    """Returns the report's nodes as a selector, since a Defrag takes no names."""
    if not isinstance(options, NodeDrainSpec):
        return Selector()
    hostnames = (ledger.slots[name].node.labels.get(_HOSTNAME, name) for name in options.node_names or ())
    return selector_of(options.node_selector) or Selector((Requirement(_HOSTNAME, "In", tuple(hostnames)),))


async def _read_objects(reading: Reading, must_surge: bool) -> tuple[Objects, bool]:
    """Reads what bears on any pod that could move or waits. True if that includes what a surge reads."""
    ledger = reading.ledger
    pods = [pod for slot in ledger.slots.values() for pod in slot.pods.values() if not belongs_to_node(pod)]
    pods += waiting_gpu_pods(ledger)
    try:
        return await gather_for_gangs(reading.reader, ledger, pods, surge=True), True
    except Forbidden:
        if must_surge:
            raise
    # This fails too, unless it was Services that were denied.
    objects = await gather_for_gangs(reading.reader, ledger, pods, surge=False)
    reading.notes.append("Not allowed to list Services, so SurgeFirst was not tried as a way out.")
    return objects, False


def _gains(trial: Trial, seconds: float, tell: Progress) -> tuple[DefragGain, DefragGain | None, Waiting]:
    """Returns what a Defrag gains, what it would with consent if that differs, and what waits."""
    queue, started = Queue(trial), time.monotonic()
    fit_now = {start.name for start in queue.starts(None)}
    gangs = sum(isinstance(unit, WaitingGang) for unit in queue.units.values())

    def gain_of(search: MostNodesFreed, deadline: float) -> DefragGain:
        gain, plan = search.run(deadline)
        starts = queue.starts(plan) if plan else ()
        return replace(gain, starts=tuple(start for start in starts if start.name not in fit_now))

    given = MostNodesFreed(trial, tell)
    assumed = MostNodesFreed(trial.asking(replace(trial.request, assume_consent=True)), tell)
    waiting = Waiting(len(queue.units) - gangs, gangs, len(fit_now))
    if given.consenting == assumed.consenting:
        return gain_of(given, started + seconds), None, waiting
    return gain_of(given, started + seconds / 2), gain_of(assumed, started + seconds), waiting
