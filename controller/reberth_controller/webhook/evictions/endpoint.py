"""Turns an Eviction's AdmissionReview into its response. Whatever goes wrong here, the eviction passes."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api, Json
from reberth_controller.webhook.evictions.interceptor import Interceptor
from reberth_controller.webhook.evictions.registration import Registration
from reberth_controller.webhook.evictions.review import read_eviction
from reberth_controller.webhook.evictions.settings import Interception
from reberth_controller.webhook.evictions.verdict import Decision

log = logging.getLogger(__name__)

# With no Retry-After, on which client-go would retry in silence: the tool is to show the message.
_DENIALS = {
    Decision.POSTPONED: {"code": 429, "reason": "TooManyRequests"},
    Decision.GONE: {"code": 404, "reason": "NotFound"},
}


class EvictionWebhook:
    def __init__(
        self, api: Api, cache: ClusterCache, settings: Interception, namespace: str, url: str | None
    ) -> None:
        self._interceptor = Interceptor(api, cache, settings, namespace)
        self.registration = Registration(api, url)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Runs the watch and the writes behind the webhook until the block ends."""
        async with asyncio.TaskGroup() as tasks:
            task = tasks.create_task(self._interceptor.run())
            await self._interceptor.wait_until_started()
            yield
            task.cancel()

    async def respond(self, path: str, review: bytearray) -> Json:
        """Returns the fields of the response that differ from a plain "allowed"."""
        if not self.registration.is_secret_path(path):
            return {}
        try:
            eviction = read_eviction(review)
        except (msgspec.DecodeError, UnicodeError) as error:
            log.warning("Allowed an eviction unread: %s", error)
            return {}
        verdict = await self._interceptor.answer(eviction)
        if denial := _DENIALS.get(verdict.decision):
            return {"allowed": False, "status": {**denial, "message": verdict.message}}
        return {"warnings": [f"{eviction.name}: {verdict.message}"]} if verdict.message else {}
