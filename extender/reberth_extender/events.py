"""Events on pods, each reason once: the scheduler may ask about a waiting pod many times a second."""

import logging
from typing import NoReturn

from reberth.kube.client.api import Api
from reberth.kube.client.events import Events, reference
from reberth.kube.client.kinds import POD
from reberth.model.pod import PodInfo

log = logging.getLogger(__name__)

_MOST_KEPT = 20_000


class Notices:
    def __init__(self, api: Api) -> None:
        self._events = Events(api, "reberth-extender")
        self._told: dict[tuple[str, str], None] = {}

    async def run(self) -> NoReturn:
        await self._events.run()

    def tell(self, pod: PodInfo, reason: str, message: str, *, warning: bool = True) -> None:
        if (pod.uid, reason) in self._told:
            return
        if len(self._told) >= _MOST_KEPT:
            del self._told[next(iter(self._told))]
        self._told[pod.uid, reason] = None
        level = logging.WARNING if warning else logging.INFO
        log.log(level, "%s: %s", pod.key, message, extra={"pod": pod.key, "reason": reason})
        if pod.name and pod.namespace.strip(".") and "/" not in pod.namespace:  # it came in a request
            about = reference(POD, pod.name, pod.uid, pod.namespace)
            self._events.post(about, reason, message, warning=warning)
