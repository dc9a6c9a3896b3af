"""Changes an object according to what it holds now, and tries again after a conflict."""

import asyncio
import random
from collections.abc import Callable

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict, NotFound

_TRIES = 8


async def edit(
    api: Api,
    kind: Kind,
    name: str,
    namespace: str | None,
    change: Callable[[Json], Json | None],
    *,
    uid: str | None = None,
    subresource: str | None = None,
    dry_run: bool = False,
) -> Json | None:
    """Reads an object and applies the merge patch that `change` returns for it, again after a conflict.

    `change` returns None when nothing is to be done, which makes a repeat after a lost reply harmless.
    Returns the object as it then is; None if it is gone, or is not the one with `uid`.
    """
    tries = 0
    while True:
        live = await api.find(kind, name, namespace)
        if live is None or uid not in (None, live["metadata"]["uid"]):
            return None
        patch = change(live)
        if patch is None:
            return live
        version = live["metadata"]["resourceVersion"]
        patch["metadata"] = {**patch.get("metadata", {}), "resourceVersion": version}
        try:
            return await api.patch(kind, name, patch, namespace, subresource=subresource, dry_run=dry_run)
        except NotFound:
            return None
        except Conflict:
            tries += 1
            if tries == _TRIES:
                raise
            await asyncio.sleep(random.uniform(0, 0.01 * tries))
