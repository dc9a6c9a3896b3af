"""Calls the extender as kube-scheduler would."""

import http.client
import json
from contextlib import closing

from reberth.api import names
from reberth_extender.shortlist import LONGEST

UNSERVED = "nobody"
"""A scheduler name that leaves a pod for the test to place."""


def post(extender, verb, body):
    """The status and the JSON of the reply."""
    with closing(http.client.HTTPConnection("127.0.0.1", extender.port, timeout=60)) as connection:
        connection.request("POST", f"/{verb}", body if isinstance(body, bytes) else json.dumps(body))
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def ask(extender, verb, **fields):
    status, reply = post(extender, verb, fields)
    assert status == 200, reply
    return reply


def passing(extender, pod, *nodes):
    return ask(extender, "filter", Pod=pod, Nodes=None, NodeNames=nodes)["NodeNames"]


def scores(extender, pod, *nodes):
    reply = ask(extender, "prioritize", Pod=pod, Nodes=None, NodeNames=nodes)
    return {entry["Host"]: entry["Score"] for entry in reply}


def bind(extender, pod, node):
    """The error, which is empty on success."""
    meta = pod["metadata"]
    fields = {"PodName": meta["name"], "PodNamespace": meta["namespace"], "PodUID": meta["uid"], "Node": node}
    return ask(extender, "bind", **fields)["Error"]


def wait_until_seen(cluster, *nodes):
    """The extender's ledger has these nodes, and a free GPU on each. Scoring makes no live read."""
    probe = {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}]}}
    for start in range(0, len(nodes), LONGEST):  # of more, only the winners get a score
        some = nodes[start : start + LONGEST]
        cluster.wait_for(lambda some=some: all(scores(cluster.sandbox.extender, probe, *some).values()))


def was_woken(cluster, name):
    return names.RETRY_ANNOTATION in cluster.get("Pod", name)["metadata"].get("annotations", {})
