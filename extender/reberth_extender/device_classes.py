"""Which extended resources dynamic resource allocation serves, on nodes that do not advertise them."""

import asyncio
import logging
from typing import NoReturn

from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.client.kinds import Kind

log = logging.getLogger(__name__)

_DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses", namespaced=False)
_PERIOD = 60.0


class DeviceClasses:
    """Polled, not watched: there are few, they seldom change, and before 1.34 the API does not exist."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.resources: frozenset[str] = frozenset()

    async def run(self) -> NoReturn:
        """Runs until it is cancelled."""
        while True:
            pause = _PERIOD
            try:
                classes = await self._api.list(_DEVICE_CLASS)
                served = (item.get("spec", {}).get("extendedResourceName") for item in classes)
                self.resources = frozenset(filter(None, served))
            except NotFound:
                self.resources = frozenset()
            except KubeError as error:
                log.warning("Cannot list device classes: %s", error)
                pause = 5.0 if error.temporary else _PERIOD
            await asyncio.sleep(pause)
