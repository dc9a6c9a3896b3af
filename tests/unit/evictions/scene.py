"""A fake cluster whose evictions go through the webhook, and a tool that retries them by name."""

import asyncio
import json

from reberth.api.kinds import NODE, NODE_DRAIN, POD
from reberth_controller.webhook.evictions.settings import Interception, read_options
from tests.support.fake.controller import EvictionReplica


def replica(fake, drain=None, **settings):
    """Starts a replica's webhook, and the leader unless it runs."""
    if not fake.controller.running:
        fake.controller.start()
    interception = Interception(options=read_options(json.dumps(drain or {})), **settings)
    started = EvictionReplica(fake.server, fake.loop, fake.faults, interception)
    fake.run(0.5)
    return started


def cordon(fake, node="n1", closed=True):
    fake.server.patch(NODE, node, {"spec": {"unschedulable": closed or None}})


def name_of(fake, app):
    return fake.pods(app)[0]["metadata"]["name"]


def ask(fake, webhook, name, **fields):
    """Sends one eviction, and returns the verdict."""
    return outcome(fake, fake.loop.create_task(webhook.evict(name, **fields)))


def retry(fake, webhook, name, *, every=5, within=300, **fields):
    """Retries an eviction for as long as it is postponed, and returns all the verdicts."""
    return outcome(fake, fake.loop.create_task(_until_answered(webhook, name, every, **fields)), within)


def drain_as_kubectl(fake, webhook, node):
    """Cordons the node, and starts to evict all of its pods at once. The task gives the last decisions."""
    cordon(fake, node)

    async def evict_all():
        pods = [pod["metadata"] for pod in fake.server.list(POD, fields=f"spec.nodeName={node}")]
        tries = (_until_answered(webhook, pod["name"], 5, namespace=pod["namespace"]) for pod in pods)
        return [verdicts[-1].decision for verdicts in await asyncio.gather(*tries)]

    return fake.loop.create_task(evict_all())


def outcome(fake, task, within=300):
    fake.run_until(task.done, within)
    return task.result()


async def _until_answered(webhook, name, every, **fields):
    verdicts = [await webhook.evict(name, **fields)]
    while verdicts[-1].decision == "postponed":
        await asyncio.sleep(every)
        verdicts.append(await webhook.evict(name, **fields))
    return verdicts


def drains(fake):
    return fake.server.list(NODE_DRAIN)


def phases(fake):
    return {drain["metadata"]["name"]: drain.get("status", {}).get("phase") for drain in drains(fake)}


def events(fake, reason):
    return [(e["involvedObject"]["kind"], e["message"]) for e in fake.server.events if e["reason"] == reason]
