"""Builds saved clusters, asks `reberth report` about them, and follows what it advises."""

import copy
import json
import shlex

from tests.support import build
from tests.support.cli import planned, reberth
from tests.unit.cli.test_saved_files import owned


def running(name, node, kind="ReplicaSet", **keywords):
    """Returns a Ready pod of the namespace ml, whose owner has its name."""
    pod = owned(name, kind, name, **keywords)
    pod["spec"]["nodeName"] = node
    return pod


def waiting(name, **keywords):
    return build.pod(name, namespace="ml", **keywords)


def nodes(**gpus):
    return [build.node(name, gpu=count) for name, count in gpus.items()]


def text(objects, *flags):
    result = reberth("report", "-f", "-", *flags, stdin=json.dumps(objects))
    assert result.exit_code == 0, result.output
    return result.stdout


def report(objects, *flags):
    """Returns the JSON, with no limit on time, so that a busy machine does not change it."""
    return json.loads(text(objects, "-o", "json", "--time-limit", "0", *flags))


def plan(objects, node, *flags):
    return planned(node, "-f", "-", *flags, stdin=json.dumps(objects))


def defrag(objects, command):
    """Returns the preview of the Defrag that this command of a report would create."""
    arguments = [*shlex.split(command)[1:], "--dry-run", "-f", "-", "-o", "json"]
    return json.loads(reberth(*arguments, stdin=json.dumps(objects)).stdout)


def follow(objects, entry, *flags):
    """Makes the changes of a node's way out in the objects, and checks that `plan` then does as promised."""
    objects, way = copy.deepcopy(objects), entry["wayOut"]

    def find(kind, name):
        return next(one for one in objects if (one["kind"], one["metadata"]["name"]) == (kind, name))

    for change in way["changes"]:
        for name in change["objects"]:
            match change["kind"]:
                case "AddNode":
                    spare = copy.deepcopy(find("Node", name))
                    spare["metadata"] |= {"name": "spare", "uid": "spare"}
                    spare["metadata"]["labels"]["kubernetes.io/hostname"] = "spare"
                    objects.append(spare | {"spec": {}})
                case "Uncordon":
                    find("Node", name)["spec"]["unschedulable"] = False
                case "LiftBudget":
                    objects.remove(find("PodDisruptionBudget", name.partition("/")[2]))
    status = plan(objects, entry["name"], *flags, *way["flags"])
    assert (status["blockers"], status["restarts"]) == ([], way["restarts"])


def messages(entry):
    return [change["message"] for change in entry["wayOut"]["changes"]]
