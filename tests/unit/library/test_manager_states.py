"""Random sequences of calls, each compared with a model that recounts everything every time."""

from math import inf

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from reberth import ClusterManager, InvalidInput, NodeRecord, NoRoom, PodRecord, Utilization
from tests.support.sampling import sample_size
from tests.unit.library.brute_force import placement_exists
from tests.unit.library.seeded import seeded

limits = st.none() | st.integers(0, 8)
needs = st.tuples(st.integers(0, 4), st.integers(0, 3), st.integers(0, 3))


class Cluster(RuleBasedStateMachine):
    @initialize(strategy=st.sampled_from(["best-fit", "spread"]))
    def start(self, strategy):
        self.manager = ClusterManager(strategy=strategy)
        self.sign = 1 if strategy == "best-fit" else -1
        self.nodes, self.pods, self.homes = {}, {}, {}

    def capacity(self, node):
        return [inf if limit is None else limit for limit in self.nodes[node]]

    def on(self, node):
        return sorted(pod for pod, home in self.homes.items() if home == node)

    def free(self, node):
        return [
            have - sum(self.pods[p][r] for p in self.on(node)) for r, have in enumerate(self.capacity(node))
        ]

    def add(self, call, known, name, sizes):
        if known.setdefault(name, sizes) == sizes:
            call(name, sizes[0], cpu=sizes[1], memory_gb=sizes[2])
        else:
            with pytest.raises(InvalidInput):
                call(name, sizes[0], cpu=sizes[1], memory_gb=sizes[2])

    @rule(name=st.sampled_from("abcd"), sizes=st.tuples(st.integers(0, 6), limits, limits))
    def add_node(self, name, sizes):
        self.add(self.manager.add_node, self.nodes, name, sizes)

    @rule(name=st.sampled_from("pqrstu"), sizes=needs)
    def add_pod(self, name, sizes):
        self.add(self.manager.add_pod, self.pods, name, sizes)

    @rule()
    def add_everything_again(self):
        for call, known in ((self.manager.add_node, self.nodes), (self.manager.add_pod, self.pods)):
            for name, sizes in known.items():
                self.add(call, known, name, sizes)

    @rule()
    def schedule_every_pod(self):
        for pod, sizes in self.pods.items():
            fitting = [node for node in self.nodes if placement_exists([self.free(node)], [sizes])]
            if fitting and pod not in self.homes:
                self.homes[pod] = min(fitting, key=lambda node: (self.sign * self.free(node)[0], node))
            assert self.manager.schedule_pod(pod) == self.homes.get(pod)

    @precondition(lambda self: self.pods)
    @rule(data=st.data())
    def remove_pod(self, data):
        pod = data.draw(st.sampled_from(sorted(self.pods)))
        self.manager.remove_pod(pod)
        del self.pods[pod]
        self.homes.pop(pod, None)

    @precondition(lambda self: self.nodes)
    @rule(data=st.data(), requeue=st.booleans())
    def remove_node(self, data, requeue):
        node = data.draw(st.sampled_from(sorted(self.nodes)))
        pods, others = self.on(node), [self.free(other) for other in self.nodes if other != node]
        if not requeue and not placement_exists(others, [self.pods[pod] for pod in pods]):
            with pytest.raises(NoRoom):
                self.manager.remove_node(node)
            return
        moves = self.manager.remove_node(node, requeue=requeue)
        assert sorted(moves) == ([] if requeue else pods)
        del self.nodes[node]
        assert set(moves.values()) <= set(self.nodes)
        self.homes = {pod: home for pod, home in self.homes.items() if home != node} | moves

    @invariant()
    def the_records_match_and_no_node_is_over_capacity(self):
        assert self.manager.list_pods() == [
            PodRecord(pod, *sizes, self.homes.get(pod)) for pod, sizes in sorted(self.pods.items())
        ]
        expected = []
        for node, (total, cpu, memory) in sorted(self.nodes.items()):
            assert min(self.free(node)) >= 0
            used = total - self.free(node)[0]
            expected.append(NodeRecord(node, total, used, total - used, cpu, memory, tuple(self.on(node))))
            assert self.manager.get_node_utilization(node) == Utilization(used, total, used / (total or 1))
        assert self.manager.list_nodes() == expected

    @invariant()
    def every_waiting_pod_has_the_right_reason(self):
        rooms = [self.free(node) for node in self.nodes]
        for pod, sizes in self.pods.items():
            if pod in self.homes or placement_exists(rooms, [sizes]):
                assert self.manager.why_waiting(pod) is None
            elif not placement_exists([self.capacity(node) for node in self.nodes], [sizes]):
                assert self.manager.why_waiting(pod).reason == "too-big"
            else:
                pooled = placement_exists([list(map(sum, zip(*rooms, strict=True)))], [sizes])
                assert self.manager.why_waiting(pod).reason == ("fragmented" if pooled else "cluster-full")


TestTheManagerAgreesWithAModelThatRecounts = Cluster.TestCase
TestTheManagerAgreesWithAModelThatRecounts.settings = settings(
    seeded, max_examples=sample_size(80), stateful_step_count=40
)
