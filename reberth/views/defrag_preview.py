"""What `reberth defrag` reads for itself: the plan of a dry run, and the nodes before and after."""

import asyncio
import time
from dataclasses import replace as with_fields
from typing import NamedTuple

from msgspec.structs import replace

from reberth.api.defrag import DefragSpec
from reberth.api.moves import Blocker, MoveStatus, NodeReference, Phase
from reberth.api.reasons import Reason
from reberth.cli.failure import Failure, explained, tell
from reberth.cli.options.common import Connection
from reberth.kube.client.api import connect
from reberth.kube.client.errors import Forbidden, KubeError
from reberth.kube.gather import gather, movable_namespaces
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.defrag import plan_defrag
from reberth.planner.eligibility.consent import consenting
from reberth.planner.request import defrag_request
from reberth.planner.result import Infeasible, Plan
from reberth.views import sources
from reberth.views.preview import Preview, after_plan, mark_planned
from reberth.views.sources import Installation


class Look(NamedTuple):
    ledger: Ledger
    namespace: str
    """The operator's."""


def look(connection: Connection) -> Look | None:
    """Only for the pictures, so a Defrag goes ahead without it."""

    async def read() -> Look:
        async with connect(connection.kubeconfig, connection.context) as api:
            ledger = await sources.read_ledger(api)
            return Look(ledger, (await sources.find_installation(api, None)).namespace)

    try:
        return asyncio.run(read())
    except (Failure, Forbidden) as error:
        tell(f"warning: The nodes are not drawn. {explained(error)}")
    except KubeError:  # whatever needs the cluster next reports it
        pass
    return None


def preview_defrag(connection: Connection, spec: DefragSpec, model_label: str | None) -> Preview:
    notes: list[str] = []

    async def read() -> tuple[Ledger, Objects, Installation]:
        async with connect(connection.kubeconfig, connection.context) as api:
            ledger = await sources.read_ledger(api)
            installed = await sources.find_installation(api, None)
            installed.label_models(ledger, model_label)
            pods = consenting(ledger, await movable_namespaces(api)) + _waiting(ledger, spec)
            return ledger, await gather(api, with_contenders(ledger, pods), notes=notes), installed

    ledger, objects, installed = asyncio.run(read())
    request = with_fields(
        defrag_request(spec),
        operator_namespace=installed.namespace,
        default_rules=installed.pod_rules,
        may_recreate=installed.may_recreate,
        now=time.time(),
    )
    deadline = time.monotonic() + installed.planning_time
    answer = plan_defrag(Snapshot(ledger, objects), request, lambda: time.monotonic() > deadline)
    status, after = MoveStatus(phase=Phase.PREVIEWED, message="A Defrag would be refused"), None
    if isinstance(answer, Plan):
        count = len(answer.moves)
        status.message = f"A Defrag would move {count} pod{'' if count == 1 else 's'}"
        status.nodes = [NodeReference(name=n, uid=ledger.slots[n].node.uid) for n in answer.cleared]
        status.moves = [move.to_status() for move in answer.moves]
        status.optimal, status.warnings = answer.optimal, list(answer.warnings)
        after = after_plan(ledger, request, answer)
        for pod, node in zip(_waiting(ledger, spec), answer.cleared, strict=False):
            after.put_pod(replace(pod, node=node))
            status.message += f", and give {node} to {pod.key}"
    elif isinstance(answer, Infeasible):
        status.blockers = answer.blockers
    else:
        message = f"No plan was found or ruled out within {installed.planning_time:g} s. Lower --max-moves."
        status.blockers = [Blocker(reason=Reason.OUT_OF_TIME, message=message)]
    status.warnings += [*installed.notes, *notes]
    mark_planned(status, planned=after is not None)
    return Preview(status, ledger, after, installed.namespace)


def _waiting(ledger: Ledger, spec: DefragSpec) -> list[PodInfo]:
    """The pod that room is to be made for, if there is one."""
    wanted = spec.make_room_for
    key = f"{wanted.namespace}/{wanted.name}" if wanted else None
    return [pod for pod in ledger.waiting.values() if pod.key == key]
