"""A fake cluster whose evictions go through the webhook, and a tool that retries them by name."""

import asyncio
import json

from reberth.api.kinds import NODE, NODE_DRAIN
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
    task = fake.loop.create_task(webhook.evict(name, **fields))
    fake.run_until(task.done)
    return task.result()


def retry(fake, webhook, name, *, every=5, within=300, **fields):
    """Retries an eviction for as long as it is postponed, and returns all the verdicts."""

    async def until_answered():
        verdicts = [await webhook.evict(name, **fields)]
        while verdicts[-1].decision == "postponed":
            await asyncio.sleep(every)
            verdicts.append(await webhook.evict(name, **fields))
        return verdicts

    task = fake.loop.create_task(until_answered())
    fake.run_until(task.done, within)
    return task.result()


def drains(fake):
    return fake.server.list(NODE_DRAIN)


def phases(fake):
    return {drain["metadata"]["name"]: drain.get("status", {}).get("phase") for drain in drains(fake)}


def events(fake, reason):
    return [(e["involvedObject"]["kind"], e["message"]) for e in fake.server.events if e["reason"] == reason]
