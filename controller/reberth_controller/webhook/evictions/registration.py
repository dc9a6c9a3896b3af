"""Points the cluster's ValidatingWebhookConfiguration at a path that only the API server is told.

Any pod can reach the webhook, and an API server shows no client certificate unless its admin has set that
up. Without a secret, a made-up review could have pods moved by someone who may not evict them.
"""

import hmac
import logging
import re
import secrets

from reberth.api import names
from reberth.api.kinds import VALIDATING_WEBHOOK_CONFIGURATION
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict, KubeError
from reberth.model.objects import dig
from reberth_controller.webhook.certificates import update_client_configs

log = logging.getLogger(__name__)

_SECRET_PATH = re.compile(r"/evictions/[0-9a-f]{32}$")


class Registration:
    def __init__(self, api: Api, url: str | None) -> None:
        self._api, self._url = api, url
        self._path = ""
        self._problem = ""

    def is_secret_path(self, path: str) -> bool:
        given = path[-len(self._path) :].encode(errors="replace")
        return bool(self._path) and hmac.compare_digest(given, self._path.encode())

    async def publish(self, ca_bundle: str | None) -> None:
        """Adopts the configuration's path, or gives it one, and keeps its caBundle. A failure is logged."""
        try:
            await self._publish(ca_bundle)
            self._problem = ""
        except Conflict:
            pass  # another replica was first, and the next call reads its path
        except KubeError as error:
            if self._problem != (problem := str(error)):
                way_out = "Install the chart with evictions.enabled=true, or apply deploy/evictions.yaml"
                log.warning("Cannot set up the webhook for evictions: %s. %s.", problem.rstrip("."), way_out)
            self._problem = problem

    async def _publish(self, ca_bundle: str | None) -> None:
        kind = VALIDATING_WEBHOOK_CONFIGURATION
        configuration = await self._api.get(kind, names.WEBHOOK_CONFIGURATION)
        configs = [entry["clientConfig"] for entry in configuration.get("webhooks", ())]
        addresses = (config.get("url") or dig(config, "service", "path", default="") for config in configs)
        known = next((found[0] for found in map(_SECRET_PATH.search, addresses) if found), None)
        path = known or f"/evictions/{secrets.token_hex(16)}"

        def wanted(entry: Json) -> Json:
            trust = {"caBundle": ca_bundle} if ca_bundle else {}
            if self._url is not None:
                return {**trust, "url": self._url.rstrip("/") + path, "service": None}
            service = entry["clientConfig"].get("service")
            return {**trust, "service": {**service, "path": path}} if service else trust

        await update_client_configs(self._api, kind, configuration, wanted)
        self._path = path
