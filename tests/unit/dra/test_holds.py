"""Devices are held and handed over whatever becomes of the controller, and no claim of a hold stays."""

import itertools

import pytest

from reberth.api import names
from reberth.api.kinds import EVENT, NODE, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE
from reberth.model.objects import dig
from reberth.sandbox import dra as nvidia
from reberth.sandbox.operators.scheduler import SCHEDULERS
from tests.support import build, dra
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import clean_up, two_nodes
from tests.support.fake.server import api_error
from tests.support.fake.transport import FakeTransport
from tests.unit.dra.scene import H100, IS_H100


def unlike_devices(fake):
    """Puts `any` and `picky` on n1. On n2 only the first of two devices suits `picky`."""
    fake.add(
        *nvidia.device_classes(), build.node("n1", gpu=0), *nvidia.resource_slices("n1", 2, product=H100)
    )
    for app, selector in (("any", None), ("picky", IS_H100)):
        fake.add(nvidia.claim_template(app, selector=selector))
        fake.place(build.deployment(app, spec=dra.uses(app)), "n1")
    fake.add(
        build.node("n2", gpu=0),
        nvidia.resource_slice("n2", [nvidia.gpu("n2", 0, product=H100), nvidia.gpu("n2", 1)]),
    )


def after_the_evictions(fake):
    """Returns a drain whose pods are evicted, and whose replacements come once the owners resume."""
    unlike_devices(fake)
    fake.owners.pause()
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: len(fake.evicted()) == 2)
    fake.run(1)
    return drain


def hold_claims(fake):
    return fake.server.list(RESOURCE_CLAIM, names.DEFAULT_NAMESPACE)


def is_allocation(request):
    return request.is_write and request.kind == RESOURCE_CLAIM and dig(request.body, "status", "allocation")


def assert_no_device_had_two_claims(fake):
    devices = {}
    for change, kind, claim in fake.server.changes:
        if kind == RESOURCE_CLAIM:
            results = (
                ()
                if change == "DELETED"
                else dig(claim, "status", "allocation", "devices", "results", default=())
            )
            devices[claim["metadata"]["uid"]] = [(one["pool"], one["device"]) for one in results]
            everything = list(itertools.chain(*devices.values()))
            assert len(everything) == len(set(everything))


def assert_moved(fake, drain):
    assert fake.finish(drain)["phase"] == "Succeeded", fake.status(drain)
    assert (fake.nodes_of("any"), fake.nodes_of("picky"), len(fake.evicted())) == (["n2"], ["n2"], 2)
    assert (hold_claims(fake), fake.holds()) == ([], [])
    assert_no_device_had_two_claims(fake)


@pytest.mark.parametrize("interruption", ["restart", "cancel", "uninstall"])
def test_no_pod_and_no_claim_is_left_behind_by_an_interruption_after_any_write(interruption):
    for nth in itertools.count(1):
        with FakeCluster() as fake:
            unlike_devices(fake)
            writes = itertools.count(1)

            def is_due(request, writes=writes, nth=nth):
                return request.is_write and request.kind != EVENT and next(writes) == nth

            then = {"restart": fake.controller.restart, "uninstall": fake.controller.kill}
            fault = fake.faults.lose_reply(is_due, then=then.get(interruption, lambda: None))
            drain = fake.add(build.node_drain("n1"))
            fake.run_until(lambda: fault.hits or fake.status(drain).get("finishedAt"))  # noqa: B023
            if not fault.hits:
                break
            if interruption == "restart":
                assert_moved(fake, drain)
                continue
            fake.delete(drain) if interruption == "cancel" else clean_up(fake)
            fake.run(30)
            assert (hold_claims(fake), fake.holds()) == ([], []), fault.hits
            assert_no_device_had_two_claims(fake)
            if interruption == "cancel":
                assert all(fake.nodes_of(app) in (["n1"], ["n2"]) for app in ("any", "picky")), fault.hits
    assert nth > 35


def test_a_hold_whose_claim_is_deleted_before_the_eviction_is_made_again(fake):
    unlike_devices(fake)
    fake.webhook.answers = False
    drain = fake.add(build.node_drain("n1"))
    fake.reach(drain, "Held")

    fake.delete(hold_claims(fake)[0])
    fake.run(1)
    fake.webhook.answers = True

    assert_moved(fake, drain)
    assert fake.status(drain)["plans"] == 2


def test_devices_that_are_lost_after_the_eviction_are_held_again(fake):
    drain = after_the_evictions(fake)

    fake.delete(hold_claims(fake)[0])
    fake.run(3)

    assert [bool(dig(claim, "status", "allocation")) for claim in hold_claims(fake)] == [True, True]
    fake.owners.resume()
    assert_moved(fake, drain)


def test_a_device_that_is_allocated_just_before_its_hold_is_not_taken_twice(fake):
    unlike_devices(fake)

    def allocate_first(request):
        fake.patch(
            fake.add(dra.claim("rival")), {"status": {"allocation": dra.allocation("n2", "gpu-0", "gpu-1")}}
        )
        return request.send_to(fake.server)

    fake.faults.intercept(lambda r: r.is_write and r.kind == RESOURCE_CLAIM, allocate_first, times=1)
    status = fake.finish(fake.add(build.node_drain("n1")))

    assert status["phase"] in ("Refused", "Failed")
    assert (fake.evicted(), hold_claims(fake), fake.marks()) == ([], [], set())
    assert_no_device_had_two_claims(fake)


def test_a_drain_is_refused_before_any_change_if_its_claims_would_be_denied(fake):
    unlike_devices(fake)
    fake.faults.fail(lambda r: r.kind == RESOURCE_CLAIM and r.subresource == "status", 403)

    status = fake.finish(fake.add(build.node_drain("n1")))

    assert (status["phase"], fake.marks()) == ("Refused", set())
    assert "the ResourceClaim of its hold was denied" in status["blockers"][0]["message"]


def test_nothing_is_evicted_before_every_device_is_allocated(fake):
    unlike_devices(fake)
    assert_moved(fake, fake.add(build.node_drain("n1")))
    order = [
        "evict" if is_eviction(r) else "allocate" for r in fake.requests if is_eviction(r) or is_allocation(r)
    ]
    assert order == ["allocate", "allocate", "evict", "evict"]


def test_devices_count_again_once_the_right_to_read_them_is_back(fake):
    unlike_devices(fake)
    denial = fake.faults.fail(lambda r: r.method == "GET" and r.kind == RESOURCE_CLAIM, 403)
    drain = fake.add(build.node_drain("n1", whenBlocked="Wait"))
    fake.run(5)
    assert "may not list and watch resourceclaims" in fake.status(drain)["blockers"][0]["message"]

    denial.end()

    fake.run(70)
    assert_moved(fake, drain)


def test_held_devices_outlast_a_time_in_which_they_cannot_be_read(fake):
    drain = after_the_evictions(fake)
    denial = fake.faults.fail(lambda r: r.method == "GET" and r.kind == RESOURCE_CLAIM_TEMPLATE, 403)
    fake.controller.restart()
    fake.owners.resume()
    fake.run(20)
    assert len(hold_claims(fake)) == 2

    denial.end()

    assert_moved(fake, drain)
    assert fake.status(drain)["warnings"] == []


def test_a_hand_over_waits_for_a_driver_that_is_rewriting_its_slices(fake):
    drain = after_the_evictions(fake)
    [published] = fake.server.list(RESOURCE_SLICE, fields="spec.nodeName=n2")
    fake.delete(published)
    fake.owners.resume()
    fake.run(10)
    assert "waits for the ResourceSlices of n2" in fake.status(drain)["message"]

    fake.add(published | {"metadata": {"name": "again"}})

    assert_moved(fake, drain)


def test_a_hold_goes_even_if_its_claims_may_no_longer_be_written(fake):
    drain = after_the_evictions(fake)
    fake.faults.fail(lambda r: r.is_write and r.kind == RESOURCE_CLAIM, 403)
    fake.owners.resume()
    assert_moved(fake, drain)


def test_no_pod_is_evicted_for_a_device_that_another_claim_has_too(fake):
    unlike_devices(fake)
    fake.webhook.answers = False
    drain = fake.add(build.node_drain("n1"))
    fake.reach(drain, "Held")

    fake.patch(fake.add(dra.claim("rival")), {"status": {"allocation": dra.allocation("n2", "gpu-0")}})
    fake.run(1)
    fake.webhook.answers = True

    assert fake.finish(drain)["phase"] in ("Refused", "Failed")
    assert (fake.evicted(), hold_claims(fake)) == ([], [])


def test_a_guard_lists_no_bystander_that_would_claim_a_device(fake):
    unlike_devices(fake)
    fake.add(build.node("n3", gpu=0), *nvidia.resource_slices("n3", 8, product=H100))
    fake.delete(fake.server.list(RESOURCE_SLICE, fields="spec.nodeName=n2")[0])
    waiting = {"scheduler": next(iter(SCHEDULERS))}
    fake.add(build.pod("rival", spec=dra.uses("any"), **waiting), build.pod("plain", cpu=1, **waiting))

    fake.finish(fake.add(build.node_drain("n1")))
    fake.run(3)

    nodes = (obj for _, kind, obj in fake.server.changes if kind == NODE)
    listed = " ".join(
        dig(node, "metadata", "annotations", names.GUARD_ALLOWS_ANNOTATION, default="") for node in nodes
    )
    assert ("default/plain=" in listed, "default/rival=" in listed) == (True, False)


def test_a_node_whose_claims_are_not_deallocated_is_passed_over(fake):
    unlike_devices(fake)
    resident = fake.place(build.pod("resident", spec=dra.uses("any")), "n2")
    fake.add(build.node("n3", gpu=0), *nvidia.resource_slices("n3", 8, product=H100))
    fake.webhook.answers = False
    fake.controller.start()
    fake.run(1)
    fake.claims.pause()
    fake.delete(resident, grace=0)

    drain = fake.add(build.node_drain("n1"))

    assert fake.reach(drain, "Held")["targetNode"] == "n3"
    assert "keeps devices of n2 after its pod" in fake.status(drain)["warnings"][0]


def test_other_pods_are_moved_although_the_dra_api_only_gives_errors(fake):
    two_nodes(fake)
    fake.faults.fail(lambda r: r.kind.group == RESOURCE_CLAIM.group, 500)
    assert fake.finish(fake.add(build.node_drain("n1")))["phase"] == "Succeeded"


def test_other_pods_are_moved_at_any_time_although_dras_kinds_can_only_be_listed(fake, monkeypatch):
    watch = FakeTransport.lines

    def deny_dra(transport, path, *more):
        if RESOURCE_CLAIM.group in path:
            raise api_error(403, "cannot watch")
        return watch(transport, path, *more)

    monkeypatch.setattr(FakeTransport, "lines", deny_dra)
    two_nodes(fake)
    fake.controller.start()
    fake.run(52)  # a second try would be stale by now

    drain = fake.add(build.node_drain("n1"))
    fake.run(5)

    assert fake.status(drain)["phase"] == "Succeeded"
