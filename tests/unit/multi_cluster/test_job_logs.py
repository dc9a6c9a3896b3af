"""The logs of a sent Job, from a stand-in for the API server on loopback."""

import asyncio
import io
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from rich.console import Console

from reberth.api.job_transfer import CloneStatus
from reberth.cli.follow import job_logs
from reberth.cli.follow.job_logs import JobLogs
from reberth.cli.render.progress import ProgressLines
from reberth.kube.client.api import connect
from reberth.kube.client.errors import Forbidden
from reberth.views import Failure


def at(second, text):
    return f"2030-01-01T00:00:{second:012.9f}Z {text}"


def container(name="main", state="running", restarts=0):
    return {"name": name, "state": {state: {}}, "restartCount": restarts}


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Takes (a container's status, the reply for its log) for each stream in turn. The Job ends at the last.

    Returns the printed lines but the first, and the query of each request for a log.
    """
    monkeypatch.setattr(job_logs, "POLL_SECONDS", 0.01)

    async def run(turns):
        ended, queries, out = asyncio.Event(), [], io.StringIO()

        async def pods(request):
            assert request.query["labelSelector"].endswith("controller-uid=u1")
            statuses = [status for status, _ in turns[min(len(queries), len(turns) - 1) :][:1]]
            pod = {"metadata": {"name": "train-0", "uid": "p"}, "status": {"containerStatuses": statuses}}
            return web.json_response({"metadata": {}, "items": [pod] if turns else []})

        async def log(request):
            queries.append(dict(request.query))
            if len(queries) >= len(turns):
                ended.set()
            reply = turns[min(len(queries), len(turns)) - 1][1]
            return web.Response(status=reply) if isinstance(reply, int) else web.Response(text=reply)

        app = web.Application()
        app.router.add_get("/api/v1/namespaces/ml/pods", pods)
        app.router.add_get("/api/v1/namespaces/ml/pods/train-0/log", log)
        async with TestServer(app, host="127.0.0.1") as server:
            config = {
                "current-context": "a",
                "contexts": [{"name": "a", "context": {"cluster": "a"}}],
                "clusters": [{"name": "a", "cluster": {"server": str(server.make_url(""))}}],
            }
            (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
            clone = CloneStatus(namespace="ml", name="train", uid="u1")
            async with connect(path) as api, asyncio.timeout(30):
                await JobLogs(clone, ProgressLines(Console(file=out)), ended).stream(api, "a context")
        return out.getvalue().splitlines()[1:], queries

    return lambda *turns: asyncio.run(run(turns))


def test_a_stream_that_breaks_goes_on_with_no_line_lost_or_repeated(follow):
    first = [at(1.1, "a"), at(1.5, "b"), at(1.5, "b")]
    lines, queries = follow(
        (container(), "\n".join(first) + "\n"),
        (container(), 500),
        (container(state="terminated"), "\n".join([*first, at(1.5, "b"), at(2, "unended")])),
    )
    assert [line for line in lines if "warning" not in line] == [
        f"[train-0] {t}" for t in (*"abbb", "unended")
    ]
    assert lines[3].startswith("warning: Cannot read the log of train-0: ")
    assert [query.get("sinceTime") for query in queries[:2]] == [None, "2030-01-01T00:00:01+00:00"]


def test_a_container_that_restarts_is_read_again(follow):
    lines, _ = follow(
        (container(state="terminated"), at(1, "crashed\n")),
        (container(state="terminated", restarts=1), at(2, "done\n")),
    )
    assert lines == ["[train-0] crashed", "[train-0] done"]


def test_log_text_does_not_steer_the_terminal(follow):
    text = at(1, "\x1b]0;title\x07\x9b2J[red]a\tb\r50%\r\n")
    lines, _ = follow((container(state="terminated"), text))
    assert [line.split() for line in lines] == [
        ["[train-0]", "]0;title", "2J[red]a", "b"],
        ["[train-0]", "50%"],
    ]
    assert all(line.isprintable() for line in lines)


def test_a_denial_is_raised_so_that_other_rights_can_be_tried(follow):
    with pytest.raises(Forbidden):
        follow((container(), 403))


def test_a_cluster_that_lacks_the_job_is_not_waited_on(follow):
    with pytest.raises(Failure, match="the Job ml/train is not there"):
        follow()
