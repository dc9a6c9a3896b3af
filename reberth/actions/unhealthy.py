"""Sets and removes the label by which the planner and the extender know a node to be unhealthy."""

from contextlib import suppress

from reberth.api import names
from reberth.api.kinds import NODE
from reberth.kube.client.api import Api
from reberth.kube.client.errors import NotFound


async def label_unhealthy(api: Api, node: str, unhealthy: bool) -> None:
    labels = {names.UNHEALTHY_LABEL: "true" if unhealthy else None}
    with suppress(NotFound):
        await api.patch(NODE, node, {"metadata": {"labels": labels}})
