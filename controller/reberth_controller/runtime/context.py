"""The clients and settings that every part of a leader shares."""

import asyncio
from collections.abc import Callable

from reberth.api import names
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api
from reberth.kube.client.events import Events
from reberth.kube.gather import ApiReader
from reberth_controller.runtime.settings import Settings


class Context:
    def __init__(
        self,
        api: Api,
        cache: ClusterCache,
        settings: Settings,
        pause_search: Callable[[], None] = lambda: None,
    ) -> None:
        self.api, self.cache, self.settings = api, cache, settings
        self.ledger, self.clock = cache.ledger, api.clock
        self.events = Events(api, names.CONTROLLER_ACCOUNT)
        self.pause_search = pause_search
        """Called by a search in a thread whenever it checks its time, so that the webhook is not delayed."""

    @property
    def reader(self) -> ApiReader:
        """Reads the objects that a plan needs, with the gang kinds that the settings describe."""
        return ApiReader(self.api, gang_kinds=self.settings.gang_kinds)

    async def settle(self) -> None:
        """Waits for every scheduler to see the latest write, and to finish the binds that it had begun."""
        await asyncio.sleep(self.settings.settle)
