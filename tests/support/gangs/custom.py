"""The operator of a kind that Reberth knows only from the chart's values."""

from reberth.api.kinds import POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.operators.all_operators import OPERATORS
from reberth.sandbox.operators.base import Operator, name_of, uid_of

SIMULATION = Kind("example.com/v1", "Simulation", "simulations")
SUSPEND_FIELD = "spec.control.paused"
DESCRIPTION = {
    "apiVersion": SIMULATION.api_version,
    "kind": SIMULATION.kind,
    "resource": SIMULATION.plural,
    "suspendField": SUSPEND_FIELD,
}
"""Its entry in the chart's drain.gangKinds."""


class SimulationOperator(Operator):
    """Runs `spec.ranks` pods with fixed names and no labels of its own. Any lost pod is a failure."""

    kinds = (SIMULATION,)

    def reconcile(self, owner):
        lost, spec = self.losses(owner), owner["spec"]
        if dig(owner, *SUSPEND_FIELD.split(".")):
            self.delete(self.children(owner))
        else:
            self.failures[uid_of(owner)] += len(lost)
            pods = {f"{name_of(owner)}-{rank}": spec["template"] for rank in range(spec["ranks"])}
            self.create_missing(owner, POD, pods)


ALL_OPERATORS = (SimulationOperator, *OPERATORS)
