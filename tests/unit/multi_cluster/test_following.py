"""`reberth transfer` with an earlier transfer, and with rights for logs that fail, on the fake cluster."""

import asyncio
import io
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rich.console import Console

from reberth.api.job_transfer import JobTransferSpec, TransferReviewStatus
from reberth.cli.follow import log_access, transfer_run
from reberth.cli.follow.log_access import LogAccess
from reberth.cli.follow.transfer_run import Following, TransferRun
from reberth.cli.render.progress import ProgressLines
from reberth.views import Failure
from tests.support.fake.member import FakeMember
from tests.support.fake.server import api_error
from tests.unit.multi_cluster import test_unreadable_resources
from tests.unit.multi_cluster.test_reviews import call
from tests.unit.multi_cluster.test_unreadable_resources import transfer

hub = test_unreadable_resources.hub
TO_ANY = JobTransferSpec(job="train", to_cluster="any")


@pytest.mark.parametrize(
    ("status", "code"),
    [({"phase": "Withdrawing"}, 1), ({"phase": "Running", "startedAt": "2027-01-01T00:00:00Z"}, 0)],
)
def test_to_any_exits_with_0_for_an_earlier_transfer_only_once_that_has_started(
    hub, monkeypatch, status, code
):
    async def gone_already(*_):
        return TransferReviewStatus(reason="AlreadyTransferred")

    monkeypatch.setattr(transfer_run, "review_transfer", gone_already)
    hub.server.create(transfer("earlier", status))
    assert call(hub, lambda api: TransferRun(api, "default", TO_ANY, False, None).send()) == code


def test_following_a_transfer_that_no_controller_takes_up_ends_and_leaves_it_there(hub, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    waiting, how = hub.server.create(transfer("waiting")), Following(logs=False, kubeconfig=None)
    with pytest.raises(Failure, match=r"No controller answered within 10 s.* jobtransfer/waiting"):
        call(hub, lambda api: TransferRun(api, "default", TO_ANY, False, how).follow_earlier())
    assert hub.live(waiting) == waiting


@pytest.fixture
def cloud(hub, monkeypatch):
    member = FakeMember(hub, monkeypatch)
    member.register()
    member.give_token("the-first-token")
    monkeypatch.setattr(log_access, "own_contexts", lambda _: {})
    return member


def read_logs(hub, answer, *, ended=False):
    """Has `answer(token)` stand for the reading of the logs. Returns what is printed."""
    out, job_ended = io.StringIO(), asyncio.Event()
    if ended:
        job_ended.set()

    async def read(api, title):
        answer((await api.transport.credentials.authorization()).removeprefix("Bearer "))

    lines = ProgressLines(Console(file=out, width=500))
    call(hub, lambda api: LogAccess(api, None, "default", "cloud").try_each(read, lines, job_ended))
    return out.getvalue()


def test_a_temporary_error_drops_no_way_of_reading_logs_and_blames_no_rights(hub, cloud):
    errors = [api_error(503, "busy") for _ in range(5)]

    def answer(token):
        if errors:
            raise errors.pop()

    [warning] = read_logs(hub, answer).splitlines()
    assert ("busy" in warning, "Trying again" in warning, "rights" in warning, errors) == (
        True,
        True,
        False,
        [],
    )


def test_a_member_that_never_answers_is_given_up_once_the_job_has_ended(hub, cloud):
    def answer(token):
        raise api_error(503, "busy")

    with pytest.raises(Failure, match=r"busy \(503\)\.$"):
        read_logs(hub, answer, ended=True)


def test_logs_go_on_with_a_renewed_token_and_stop_when_that_is_refused_too(hub, cloud):
    used = []

    def answer(token):
        used.append(token)
        cloud.give_token("the-second-token")
        raise api_error(401, "Unauthorized")

    with pytest.raises(Failure, match=r"Unauthorized.* It takes the rights"):
        read_logs(hub, answer)
    assert used == ["the-first-token", "the-second-token"]


@pytest.mark.parametrize(("creation", "stored"), [("echo abc", "abc"), ("exit 1", None)])
def test_the_documented_command_stores_a_token_only_if_one_was_created(tmp_path, creation, stored):
    page = (Path(__file__).parents[3] / "docs/multi-cluster.md").read_text()
    [command] = re.findall(r"```sh\n([^`]*create token[^`]*)```", page)
    stand_in = f'case "$*" in *"create token"*) {creation};; *apply*) cat > stored;; *) cat;; esac'
    (kubectl := tmp_path / "kubectl").write_text(f"#!/bin/sh\n{stand_in}\n")
    kubectl.chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    subprocess.run(["/bin/sh", "-c", command], cwd=tmp_path, env=environment, check=False)
    assert (file.read_text() if (file := tmp_path / "stored").exists() else None) == stored
