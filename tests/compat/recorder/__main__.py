"""Runs each story in an empty cluster. The arguments are the folder to write to, and the stories to run."""

import subprocess
import sys
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

import yaml

from reberth.api import names
from reberth.api.job_transfer import TransferPhase
from reberth.api.member_cluster import Reachability
from reberth.api.moves import Action, MoveState, Phase
from reberth.api.resources import RESOURCES
from reberth.sandbox import members
from reberth.sandbox.binaries import KUBERNETES_VERSIONS
from tests.support.cluster import Cluster
from tests.support.shared import SharedSandbox

from . import moves, transfers
from .recording import NAMESPACE, Recording, write

try:
    from tests.support.sandbox import Sandbox
except ModuleNotFoundError:  # The first release has all of it in the shipped class.
    from reberth.sandbox.sandbox import Sandbox


def grant_optional_rights(sandbox):
    """Applies the RBAC that the chart adds for surges and for pods with no controller."""
    command = [sandbox.binaries.helm, "template", "charts/reberth", "--namespace", names.DEFAULT_NAMESPACE]
    command += ["--kube-version", KUBERNETES_VERSIONS[0]]
    command += ["--set", "drain.allowRecreate=true,drain.allowOwnerChanges=true"]
    for item in filter(None, yaml.safe_load_all(subprocess.check_output(command))):
        if item["metadata"]["name"] in ("reberth-recreate", "reberth-owners"):
            sandbox.client.apply(item)


def save_enums(folder):
    """Saves the values that the release can store, so that a test can tell whether each has a scene."""
    enums = (Phase, MoveState, Action, TransferPhase, Reachability)
    values = {enum.__name__: [member.value for member in enum] for enum in enums}
    write(folder, "enums.yaml", [{"Kind": [model.__name__ for model in RESOURCES], **values}])


def run(story, folder, *sandboxes):
    """True if the story was recorded. A failure is printed, so that the other stories still run."""
    with ExitStack() as stack:
        clusters = [stack.enter_context(closing(Cluster(shared, NAMESPACE))) for shared in sandboxes]
        try:
            story(*clusters, Recording(folder, *clusters))
        except Exception:
            print(f"{story.__name__} failed:\n{traceback.format_exc()}{clusters[0].describe()}", flush=True)
            return False
    return True


def main(folder, *wanted):
    known = [story.__name__ for story in (*moves.STORIES, *transfers.STORIES)]
    if unknown := set(wanted) - set(known):
        sys.exit(f"There is no story {min(unknown)}. There are: {', '.join(known)}.")
    local, remote = (
        [story for story in module.STORIES if story.__name__ in (wanted or known)]
        for module in (moves, transfers)
    )
    save_enums(folder)
    with Sandbox(extender=False, controller=False, strict=True) as sandbox:
        grant_optional_rights(sandbox)
        members.allow_multi_cluster(sandbox)
        hub = SharedSandbox(sandbox)
        recorded = [run(story, folder, hub) for story in local]
        if remote:
            with Sandbox(strict=True, bare=True) as other, hub.multi_cluster():
                member = SharedSandbox(other)
                recorded += [run(story, folder, hub, member) for story in remote]
        hub.controller_proxy.close()
    sys.exit(not all(recorded))


main(Path(sys.argv[1]), *sys.argv[2:])
