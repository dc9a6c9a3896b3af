"""The webhooks' answers while the controller searches for 30 s, beside a webhook that decides nothing.

First one drain searches, and then a drain and two previews, which is the most at one time. The runs alternate
within each search.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.support.runs import RUNS, alternate
from benchmarks.support.webhooks import NODES, RATE, loads, print_latencies, running_webhooks
from benchmarks.webhook_search.hard_drain import PODS, create_hard_drain
from reberth.api.reasons import Reason
from reberth.sandbox.client import Client, Json
from reberth.sandbox.waiting import wait_for

_SECONDS_OF_LOAD = 25
"""Of a search's 30, for all runs together."""


def run(data: Path) -> None:
    with running_webhooks() as webhooks:
        spec = create_hard_drain(webhooks.client)
        preview = spec | {"dryRun": True}
        targets = {
            "Reberth, for new pods": webhooks.for_pods,
            "Reberth, for evictions": webhooks.for_evictions,
            "A webhook that decides nothing": webhooks.no_op,
        }
        seconds = _SECONDS_OF_LOAD / RUNS / len(targets)
        print(f"{NODES} full nodes, {PODS} pods to pack; {RUNS} runs of {seconds:.1f} s at {RATE} a second")
        with loads(targets, seconds) as contenders:
            for title, specs in ("One drain", [spec]), ("A drain and two previews", [spec, preview, preview]):
                print(f"\n{title}\n")
                with _searching(webhooks.client, specs):
                    print_latencies(alternate(contenders))


@contextmanager
def _searching(client: Client, specs: list[Json]) -> Iterator[None]:
    """Creates NodeDrains, and checks that each searches throughout the block and until its time is up."""
    head: Json = {"apiVersion": "reberth.dev/v1alpha1", "kind": "NodeDrain"}
    drains = [client.create(head | {"metadata": {"generateName": "hard-"}, "spec": spec}) for spec in specs]

    def statuses() -> list[Json]:
        return [client.get("NodeDrain", drain["metadata"]["name"]).get("status", {}) for drain in drains]

    wait_for(lambda: all(status.get("message") == "Planning" for status in statuses()), "the searches")
    yield
    if ended := [status["message"] for status in statuses() if status.get("phase")]:
        raise SystemExit(f"A search ended before the last run did: {ended[0]}")
    wait_for(lambda: all(status.get("phase") for status in statuses()), "the searches to end")
    for status in statuses():
        if [blocker["reason"] for blocker in status.get("blockers", ())] != [Reason.OUT_OF_TIME]:
            raise SystemExit(f"A search did not use all of its time: {status['message']}")
