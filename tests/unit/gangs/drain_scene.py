"""A cluster with gangs for the drain planner, with no API server."""

from dataclasses import replace
from types import SimpleNamespace

from reberth.api import names
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.decode import node_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.recheck import recheck
from reberth.planner.request import drain_request
from reberth.planner.result import Plan
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.planner.workloads import Workloads

HOST, CLIQUE = "kubernetes.io/hostname", names.CLIQUE_LABEL
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def placed(app, *, together=(), apart=()):
    """Returns a pod spec whose pods share the domains of the keys `together`, and none of those `apart`."""

    def terms(keys):
        return {REQUIRED: [{"topologyKey": k, "labelSelector": {"matchLabels": {"app": app}}} for k in keys]}

    return {"affinity": {"podAffinity": terms(together), "podAntiAffinity": terms(apart)}}


class GangScene(Workloads):
    def __init__(self, *nodes, **keywords):
        self.ledger, self.objects = Ledger(), Objects()
        self.nodes(*nodes, **keywords)

    def nodes(self, *nodes, gpu=8, **keywords):
        """Each node is in the rack that its first letter names."""
        for name in nodes:
            labels = {"rack": name[0], **keywords.get("labels", {})}
            self.ledger.put_node(node_from_json(build.node(name, gpu=gpu, **{**keywords, "labels": labels})))

    def gang(self, name, on, *, gpu=8, size=None, own=None, **keywords):
        """A PyTorchJob with a member on each node. `own` has other keywords for some members, by index."""
        job = self.add(gangs.pytorch_job(name, size=size or len(on), gpu=gpu, **keywords))
        for index, node in enumerate(on):
            template = build.template(name, **{"gpu": gpu, **keywords, **(own or {}).get(index, {})})
            template["spec"]["restartPolicy"] = "OnFailure"
            self.pod(f"{name}-{index}", job, on=node, template=template)
        return job

    def request(self, *nodes, state=None, **spec):
        spec = NodeDrainSpec.model_validate({"gangs": "Restart", **spec})
        return replace(drain_request(nodes, spec), **(state or {}))

    def hold(self, planned):
        """Holds the room of the moves that change node, and returns the holds by their pods' UIDs."""
        holds = {
            move.pod.uid: PodInfo(
                uid=f"hold-{move.pod.name}",
                name="hold",
                namespace=names.DEFAULT_NAMESPACE,
                requests=move.replacement.requests,
                node=move.target,
            )
            for move in planned
            if not move.in_place
        }
        for hold in holds.values():
            self.ledger.put_pod(hold)
        return holds

    def rechecked(self, nodes, moves, holds, **state):
        """Returns the changes that a fresh check of the gangs' moves finds."""
        snapshot, uids = Snapshot(self.ledger, self.objects), frozenset(hold.uid for hold in holds.values())
        request = self.request(*nodes, state={"holds": uids, **state})
        found = [recheck(snapshot, request, move, holds.get(move.uid), moves) for move in moves if move.gang]
        assert snapshot.ledger.pods == self.ledger.pods
        return " ".join(filter(None, found))

    def drain(self, *nodes, expired=lambda: False, **spec):
        """`state` has other fields of the request, and the rest is a NodeDrain's spec."""
        snapshot = Snapshot(self.ledger, self.objects)
        answer = plan_drain(snapshot, self.request(*nodes, **spec), expired)
        assert snapshot.ledger.pods == self.ledger.pods
        moves = answer.moves if isinstance(answer, Plan) else []
        return SimpleNamespace(
            answer=answer,
            moves=moves,
            targets={move.pod.name: move.target or str(move.action) for move in moves},
            reasons={found.pod: found.reason for found in answer.blockers},
            text=" ".join(map(str, answer.blockers)),
            warnings=" ".join(answer.warnings if moves else ()),
        )
