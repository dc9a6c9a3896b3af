"""A fault in a stand-in operator is never silent."""

import threading
from unittest.mock import Mock

import pytest

from reberth.api.kinds import JOB
from reberth.sandbox import builders
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.operators import live
from reberth.sandbox.operators.base import Operator, name_of
from reberth.sandbox.waiting import wait_for


@pytest.fixture(autouse=True)
def notify(monkeypatch):
    """Returns a function that shows the operators a Job of this name, as a watch would."""
    callbacks = {}
    monkeypatch.setattr(live, "Watcher", lambda _, kind, call, path: callbacks.update({kind: call}) or Mock())

    def show(name):
        job = builders.job(name, namespace="ml")
        job["metadata"] |= {"uid": name, "resourceVersion": "1"}
        callbacks["Job"]("ADDED", job)

    return show


def test_an_object_that_cannot_be_reconciled_is_logged_once_and_the_others_go_on(notify, caplog):
    reconciled = {"first": threading.Event(), "second": threading.Event()}

    class Picky(Operator):
        kinds = (JOB,)

        def reconcile(self, job):
            reconciled[name_of(job)].set()

    with live.LiveOperators(Mock(), [Picky]):
        notify("odd")
        for name, done in reconciled.items():
            notify(name)
            assert done.wait(30)

    assert caplog.messages == ["The stand-in Picky cannot reconcile Job ml/odd: KeyError('odd')"]


def test_a_thread_that_dies_is_logged_and_fails_the_block(notify, caplog):
    class Broken(Operator):
        def work(self):
            raise RuntimeError("broken")

    def run():
        with live.LiveOperators(Mock(), [Broken]):
            notify("any")
            wait_for(lambda: caplog.messages, "the log")

    with pytest.raises(SandboxError, match=r"operators have stopped: RuntimeError\('broken'\)"):
        run()
