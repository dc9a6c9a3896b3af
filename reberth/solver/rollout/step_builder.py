"""Adds a node to a step by finding, without a search, a place for each pod that this restarts."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, product

from reberth.solver.rollout.problem import GONE, Together
from reberth.solver.rollout.room import RoomIndex
from reberth.solver.rollout.state import Draft, State

_MOST_DOMAINS, _MOST_CHOICES = 4, 8


class StepBuilder:
    """Puts one step together. A pod goes to its best fit among the nodes where it can stay for good."""

    def __init__(self, state: State, lasting: RoomIndex, passing: RoomIndex, *, cautious: bool) -> None:
        """`lasting` has the nodes that are not pending, and `passing` those that are."""
        self._state, self._problem, self._lasting, self._passing = state, state.problem, lasting, passing
        self.draft = Draft(state)
        self._pausing = self._twice = False
        self._most_nodes = 0
        self._spared = self._roomiest_domains() if cautious else frozenset()
        self._confined: dict[Hashable, frozenset[int]] = {}

    @property
    def is_full(self) -> bool:
        return len(self.draft.nodes) >= self._problem.most_at_once

    def add(self, node: int, *, pausing: bool, twice: bool) -> bool:
        """Adds the node, and with `pausing` up to a step's worth more. Returns False if nothing has changed.

        Only with `twice` may that leave a pod where it must restart again. The caller checks the step's size.
        """
        self._pausing, self._twice = pausing, twice
        self._most_nodes, mark = len(self.draft.nodes) + self._problem.most_at_once, self._state.mark()
        return self._empty(node) or self._undo(mark)

    def add_vacated(self, units: list[int]) -> None:
        """Adds the nodes that these units' moves leave empty, as far as the step has space."""
        state, draft = self._state, self.draft
        for pod in (pod for unit in units for pod in self._problem.units[unit].members):
            node = state.where[pod]
            if self.is_full:
                return
            if (
                node != GONE
                and self._may_join(node)
                and all(other in draft.targets for other in state.on[node])
            ):
                draft.add_node(node)

    def _undo(self, mark: int) -> bool:
        self._state.roll_back(mark)
        return False

    def _may_join(self, node: int) -> bool:
        return self._state.may_empty(node) and not (node in self.draft.nodes or self.draft.receives(node))

    def _empty(self, node: int) -> bool:
        if not self._may_join(node) or len(self.draft.nodes) >= self._most_nodes:
            return False
        self.draft.add_node(node)
        pods = self._problem.pods
        for pod in sorted(self._state.on[node], key=lambda pod: (pods[pod].need, -pod), reverse=True):
            if not (self._place(pod) if pods[pod].unit in self.draft.units else self._restart(pod)):
                return False
        return True

    def _restart(self, first: int) -> bool:
        """Places the pod and the rest of its unit, in the first topology domains that will do."""
        number, mark = self._problem.pods[first].unit, self._state.mark()
        for domains in self._domain_choices(number):
            self.draft.add_unit(number, domains)
            if self._place(first) and all(map(self._place, self._problem.units[number].members)):
                return True
            self._undo(mark)
        return False

    def _place(self, pod: int) -> bool:
        state, draft = self._state, self.draft
        if pod in draft.targets:
            return True
        if (classes := self._classes_for(pod)) is None:
            draft.move(pod, GONE)
            return True
        node = state.where[pod]
        could_stay = state.may_stay(pod) and self._is_in_its_domains(
            pod, self._problem.nodes[node].node_class
        )
        if could_stay and (node not in state.pending or (self._pausing and self._pause(pod))):
            return True
        if self._move(pod, self._lasting, classes):
            return True
        if not self._twice or self._problem.pods[pod].moves_once:
            return False
        return (could_stay and node not in draft.nodes) or self._move(pod, self._passing, classes)

    def _pause(self, pod: int) -> bool:
        node, mark = self._state.where[pod], self._state.mark()
        return (self.draft.pause(pod) and (node in self.draft.nodes or self._empty(node))) or self._undo(mark)

    def _move(self, pod: int, index: RoomIndex, classes: frozenset[int]) -> bool:
        is_free = self._spared and not self._problem.units[self._problem.pods[pod].unit].together
        for among in (classes - self._spared, classes) if is_free else (classes,):
            if (node := index.best_fit(pod, among, self.draft.nodes)) is not None:
                self.draft.move(pod, node)
                return True
        return False

    def _classes_for(self, pod: int) -> frozenset[int] | None:
        own = self._problem.pods[pod]
        if own.classes is None or not (sets := self._problem.units[own.unit].together):
            return own.classes
        key = own.classes, own.unit, self.draft.units[own.unit], *(pod in each.members for each in sets)
        if key not in self._confined:
            self._confined[key] = frozenset(
                node_class for node_class in own.classes if self._is_in_its_domains(pod, node_class)
            )
        return self._confined[key]

    def _is_in_its_domains(self, pod: int, node_class: int) -> bool:
        unit = self._problem.pods[pod].unit
        chosen = zip(self._problem.units[unit].together, self.draft.units[unit], strict=True)
        return all(
            together.domains[node_class] == domain for together, domain in chosen if pod in together.members
        )

    def _domain_choices(self, unit: int) -> Iterator[tuple[int | None, ...]]:
        """Yields a domain for each of the unit's sets: first their own, and then others with room."""
        sets = self._problem.units[unit].together
        present = tuple(map(self._domain_of, sets))
        yield present
        choices = ([domain, *self._roomy(one, domain)] for one, domain in zip(sets, present, strict=True))
        yield from islice(product(*choices), 1, _MOST_CHOICES)

    def _domain_of(self, together: Together) -> int | None:
        return together.domains[self._problem.nodes[self._state.where[min(together.members)]].node_class]

    def _roomy(self, together: Together, but: int | None) -> list[int]:
        """Returns a few domains with enough free GPUs for all of these members, the tightest first."""
        pods = [self._problem.pods[pod] for pod in together.members]
        indexes = (self._lasting, self._passing) if self._twice else (self._lasting,)
        free, needed = (
            _gpus_by_domain(indexes, together.domains, pods[0].classes),
            sum(p.need[0] for p in pods),
        )
        enough = (domain for domain in free if domain != but and free[domain] >= needed)
        return sorted(enough, key=free.__getitem__)[:_MOST_DOMAINS]

    def _roomiest_domains(self) -> frozenset[int]:
        """Returns the classes of the domain with the most free GPUs, for each label that a gang keeps to."""
        spared = set()
        for domains in self._problem.domains:
            for roomiest, _ in _gpus_by_domain((self._lasting, self._passing), domains, None).most_common(1):
                spared |= {node_class for node_class, domain in enumerate(domains) if domain == roomiest}
        return frozenset(spared)


def _gpus_by_domain(
    indexes: Sequence[RoomIndex], domains: Sequence[int | None], classes: frozenset[int] | None
) -> Counter[int]:
    """Counts the free GPUs of each domain, in these classes or else in all."""
    free = Counter[int]()
    for node_class, gpus in (pair for index in indexes for pair in index.gpus_by_class()):
        if (domain := domains[node_class]) is not None and (classes is None or node_class in classes):
            free[domain] += gpus
    return free
