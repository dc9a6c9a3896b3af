"""Finds the extended resources that DRA DeviceClasses serve, on nodes that do not advertise them."""

import asyncio
import logging
from typing import NoReturn

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.retry import Backoff

log = logging.getLogger(__name__)

_DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses", namespaced=False)
_PERIOD = 60.0


class DeviceClasses:
    """Polls the DeviceClasses, which seldom change, for the extended resources that they serve."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.resources: frozenset[str] = frozenset()

    async def run(self) -> NoReturn:
        """Refreshes `resources` from the DeviceClasses each minute, until cancelled. Empty before 1.34."""
        backoff = Backoff(1.0, 5.0)
        while True:
            pause = _PERIOD
            try:
                classes = await self._api.list(_DEVICE_CLASS)
                served = (item.get("spec", {}).get("extendedResourceName") for item in classes)
                self.resources = frozenset(filter(None, served))
                backoff.reset()
            except NotFound:
                self.resources = frozenset()
            except KubeError as error:
                log.warning("Cannot list device classes: %s", error)
                pause = backoff.next() if error.temporary else _PERIOD
            await asyncio.sleep(pause)
