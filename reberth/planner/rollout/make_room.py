"""Asks the drain planner for the steps that the solver cannot find: with extra moves, or with evictions."""

from collections import Counter
from collections.abc import Sequence

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.planner.assignment.targets import names_nodes
from reberth.planner.result import Plan, PlannedMove
from reberth.planner.rollout.forecast import Forecast
from reberth.planner.rollout.result import restarts_in
from reberth.workloads.owners import belongs_to_node

_MOST_COMPARED, _TRIES_FOR_EACH_COMPARED = 4, 8


class RoomMaker:
    def __init__(self, forecast: Forecast, most_at_once: int) -> None:
        self._forecast, self._most_at_once = forecast, most_at_once
        self._tries = self._gang_tries = forecast.affordable_drains
        self._compared = min(max(self._tries // _TRIES_FOR_EACH_COMPARED, 1), _MOST_COMPARED)
        self._failures = Counter[str]()  # by node
        self._tried_gangs: set[str] = set()
        self._blockers: dict[str, list[Blocker]] = {}

    def add_cheapest(self, nodes: Sequence[str]) -> bool:
        """Adds a step for the one of these nodes that a drain empties with the fewest restarts, if any."""
        forecast, plans = self._forecast, list[tuple[int, str, Plan]]()
        for node in sorted(nodes, key=self._promise):
            if self._tries <= 0 or len(plans) == self._compared or forecast.expired():
                break
            self._tries -= 1
            if isinstance(answer := forecast.drain(forecast.request([node])), Plan) and not answer.left:
                plans.append((restarts_in(answer.moves).total(), node, answer))
            else:
                self._failures[node] += 1
                self._blockers[node] = answer.blockers
        if plans:
            _, node, plan = min(plans, key=lambda entry: entry[:2])
            forecast.add([node], plan)
        return bool(plans)

    def add_whole_gang(self, moves: Sequence[PlannedMove]) -> bool:
        """Adds a step for all pending nodes of a gang that these moves would leave to restart again.

        It does so if extra moves make the room, and restart fewer pods than the gang has.
        """
        forecast = self._forecast
        if not forecast.request(()).policy.max_extra_moves:
            return False
        for key, nodes in self._left_behind(moves).items():
            if key in self._tried_gangs or len(nodes) > self._most_at_once or self._gang_tries <= 0:
                continue
            self._tried_gangs.add(key)
            self._gang_tries -= 1
            if isinstance(plan := forecast.drain(forecast.request(nodes)), Plan) and not plan.left:
                members = [move for move in plan.moves if move.unit == key]
                again = [
                    m
                    for m in plan.moves
                    if m.target in forecast.pending or m.pod.node not in forecast.pending
                ]
                if not any(m.target in forecast.pending for m in members) and (
                    sum(move.unit != key for move in again) < len(members)
                ):
                    forecast.add(nodes, plan)
                    return True
        return False

    def why_not(self, node: str) -> list[Blocker]:
        """Returns why the node has no step."""
        message = (
            f"No room was found for the pods of {node}. `reberth plan {node}` searches further, and says why."
        )
        return self._blockers.get(node) or [Blocker(reason=Reason.NO_PLACEMENT, message=message)]

    def _left_behind(self, moves: Sequence[PlannedMove]) -> dict[str, list[str]]:
        """Returns, by key, the gangs that keep a member on a pending node, each with its pending nodes."""
        pending, gangs = self._forecast.pending, dict[str, set[str]]()
        staying = {move.unit for move in moves if move.gang and not move.target and move.pod.node in pending}
        for move in (move for move in moves if move.unit in staying):
            node = self._forecast.ledger.pods[move.pod.uid].node
            gangs.setdefault(move.unit, set()).update([node] if node in pending else [])
        return {key: sorted(nodes) for key, nodes in gangs.items()}

    def _promise(self, node: str) -> tuple[int, bool, int]:
        """Returns a key by which the nodes that are likeliest to have a plan come first."""
        pods = self._forecast.ledger.pods_on(node).values()
        return (
            self._failures[node],
            any(names_nodes(pod) or pod.has_claims for pod in pods if not belongs_to_node(pod)),
            len(pods),
        )
