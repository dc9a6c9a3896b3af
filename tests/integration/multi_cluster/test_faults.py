"""Whatever dies or is cut off, and whenever: never two running, and never none."""

import itertools
import threading

import pytest

from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.transfers import (
    is_out_of_touch,
    may_run,
    note,
    pods_ever,
    status_of,
    waiting_job,
)


def after_nth_write(proxies, nth, call):
    """Counts the writes to Jobs and JobTransfers, in all clusters together. Returns the rules."""
    count, lock = itertools.count(1), threading.Lock()

    def is_nth(request):
        with lock:
            return "/job" in request.path and next(count) == nth

    return [proxy.after_write(call, where=is_nth) for proxy in proxies]


def scene(hub, remote, nth, **target):
    """Row after row, each with nodes of its own: 4 and 4 GPUs are free here, and 8 there."""
    job, pool = f"train{nth}", {"pool": str(nth)}
    for node in ("a", "b"):
        hub.node(f"{node}{nth}", gpu=4, labels=pool)
    remote.node(f"y{nth}", labels=pool, **target)
    waiting_job(hub, job, node_selector=pool)
    return job


def is_decided(hub, name):
    transfer = hub.find("JobTransfer", name)
    phase = (transfer or {}).get("status", {}).get("phase")
    return transfer is None or (phase in ("Running", "Refused") and "finalizers" not in transfer["metadata"])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("way", ["there", "back"])
def test_transfer_survives_a_kill_after_every_write(hub, remote, way):
    """On the way back, the clone never starts and the transfer is deleted."""
    link, controller = scenes.join(hub, remote), hub.sandbox.controller
    for nth in itertools.count(1):
        job = scene(hub, remote, nth, fault=None if way == "there" else "never-starts")
        if way == "back":
            name = scenes.transfer(hub, job)
            remote.wait_for(lambda job=job: remote.where(job))
        rules = after_nth_write([hub.proxy, link], nth, controller.kill)
        if way == "there":
            name = scenes.transfer(hub, job)
        else:
            hub.delete("JobTransfer", name)

        hub.wait_for(lambda name=name: is_decided(hub, name) or not controller.running)
        for rule in rules:
            rule.release()
        if killed := [hit.path for rule in rules for hit in rule.hits]:
            hub.wait_for(lambda: not controller.running)
            assert not (may_run(hub, job) and may_run(remote, job)), killed
            scenes.restart(hub)
            hub.wait_for(lambda name=name: is_decided(hub, name))

        if way == "there":
            assert status_of(hub, name)["phase"] == "Running", (killed, status_of(hub, name))
            assert (may_run(hub, job), remote.where(job)) == (False, [f"y{nth}"]), killed
            assert note(hub, job) == f"cloud/{hub.namespace}/{job}"
        else:
            assert (may_run(hub, job), remote.find("Job", job), remote.pods(job)) == (True, None, []), killed
        assert len(pods_ever(remote, job)) == 1, killed
        if not killed:
            break
    assert nth > 6


@pytest.mark.timeout(900)
def test_transfer_survives_a_target_that_is_cut_off_after_every_write(hub, remote):
    link = scenes.join(hub, remote)
    for nth in itertools.count(1):
        job, cuts = scene(hub, remote, nth), []

        def cut(cuts=cuts):
            cuts.append(link.fail(503, times=None))
            threading.Thread(target=lambda: cuts.append(link.cut())).start()

        rules = after_nth_write([hub.proxy, link], nth, cut)
        name = scenes.transfer(hub, job)
        hub.wait_for(lambda name=name, cuts=cuts: cuts or is_decided(hub, name))
        for rule in rules:
            rule.release()
        if not any(rule.hits for rule in rules):
            break
        hub.wait_for(lambda name=name, cuts=cuts: len(cuts) == 2 and is_out_of_touch(hub, name))
        assert not (may_run(hub, job) and may_run(remote, job)), nth
        for rule in cuts:
            rule.release()

        hub.wait_for(lambda name=name: is_decided(hub, name) and not is_out_of_touch(hub, name))
        assert status_of(hub, name)["phase"] == "Running", (nth, status_of(hub, name))
        assert (may_run(hub, job), len(pods_ever(remote, job))) == (False, 1), nth
    assert nth > 6


def test_original_stays_suspended_past_the_timeout_only_while_its_clone_may_be_running(hub, remote, third):
    remote.node("y", gpu=16, fault="never-starts")
    third.nodes(z=8)
    link = scenes.join(hub, remote)
    scenes.join(hub, third, name="edge")
    for job in ("released", "unreleased", "other"):
        waiting_job(hub, job)
    created = link.hold("POST", "/jobs", where=lambda r: r.is_write and b'"name":"unreleased"' in r.body)
    released, unreleased = (
        scenes.transfer(hub, job, startTimeout="15s") for job in ("released", "unreleased")
    )
    remote.wait_for(lambda: remote.where("released"))
    late = created.wait().json
    cut = link.cut()
    remote.sandbox.set_fault("y", None)

    assert scenes.wait_phase(hub, unreleased, "Refused")["reason"] == "StartTimedOut"
    scenes.wait_phase(hub, released, "Withdrawing")
    hub.wait_for(lambda: "the original stays suspended" in status_of(hub, released)["message"])
    assert (may_run(hub, "unreleased"), may_run(hub, "released")) == (True, False)
    scenes.wait_phase(hub, scenes.transfer(hub, "other", to="edge"), "Running")
    hub.nodes(idle=1)
    hub.wait_drain(hub.drain("idle"), "Succeeded")

    remote.create(late)  # the request that was given up on arrives after all
    cut.release()
    scenes.wait_phase(hub, released, "Running")
    remote.wait_for(lambda: not remote.find("Job", "unreleased"))
    assert (len(pods_ever(remote, "released")), pods_ever(remote, "unreleased")) == (1, set())
