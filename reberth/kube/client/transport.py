"""Sends HTTP requests to the API server, each with a deadline, and raises failures as KubeErrors."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from reberth.kube.auth.credentials import Credentials
from reberth.kube.client.errors import ApiError, Cause, StillStarting, Unreachable, error_from_reply

CONNECTIONS = 64

_STARTUP_SECONDS = 30.0
_MOST_CAUSES = 32


class Transport:
    def __init__(
        self, credentials: Credentials, user_agent: str, timeout: float, *, largest: float = math.inf
    ) -> None:
        """Opens the HTTP sessions. `largest` bounds the bytes of a reply, or of a stream's line."""
        self._largest = largest
        self.credentials = credentials
        self._timeout = timeout
        self._last_unreachable = -math.inf
        self.server = credentials.server
        headers = {"User-Agent": user_agent, "Accept": "application/json"}
        near = credentials.in_cluster or URL(self.server).host in ("127.0.0.1", "::1", "localhost")
        if near:
            headers["Accept-Encoding"] = "identity"  # gzip would cost more time than it saves

        def session(limit: int) -> aiohttp.ClientSession:
            return aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=limit),
                headers=headers,
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
                trust_env=not near,
                read_bufsize=2**18,
            )

        # Two sessions, so that a burst of writes never keeps a watch waiting for a connection.
        self._calls = session(CONNECTIONS)
        self._streams = session(0)

    async def close(self) -> None:
        await self._calls.close()
        await self._streams.close()

    async def call(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None = None,
        body: bytes | None = None,
        content_type: str = "application/json",
        *,
        accept: str | None = None,
    ) -> bytes:
        await self._wait_for_log_in()
        async with (
            self._answering(f"{method} {path}", self._timeout),
            asyncio.timeout(self._timeout),
            await self._send(self._calls, method, path, params, body, content_type, accept) as response,
        ):
            return await self._read(response)

    async def lines(
        self, path: str, params: Mapping[str, str], silence: float, *, unended_too: bool = False
    ) -> AsyncGenerator[list[bytes], None]:
        """Yields a stream's whole lines, in batches. Raises Unreachable after `silence` quiet seconds.

        With `unended_too`, what follows the last line break is yielded once the stream has ended.
        """
        await self._wait_for_log_in()
        async with self._answering(f"the watch of {path}", silence):
            async with asyncio.timeout(silence):
                response = await self._send(self._streams, "GET", path, params)
            async with response:
                rest = bytearray()
                while True:
                    async with asyncio.timeout(silence):
                        chunk = await response.content.readany()
                    if not chunk:
                        if rest and unended_too:
                            yield [self.credentials.scrub(bytes(rest))]
                        return
                    ended, newline, begun = chunk.rpartition(b"\n")
                    if newline:
                        yield self.credentials.scrub(bytes(rest) + ended).split(b"\n")
                        rest.clear()
                    rest += begun
                    self._check_size(len(rest))

    async def _wait_for_log_in(self) -> None:
        """Refreshes credentials that need a person before a deadline starts, which would end the prompt."""
        if self.credentials.interactive:
            await self.credentials.authorization()

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        chunks, size = [], 0
        async for chunk in response.content.iter_any():
            chunks.append(chunk)
            self._check_size(size := size + len(chunk))
        return self.credentials.scrub(b"".join(chunks))

    def _check_size(self, size: int) -> None:
        if size > self._largest:
            raise Unreachable(f"{self.server} sent more than {self._largest / 2**20:g} MiB in one piece")

    async def _send(
        self,
        session: aiohttp.ClientSession,
        method: str,
        path: str,
        params: Mapping[str, str] | None,
        body: bytes | None = None,
        content_type: str = "",
        accept: str | None = None,
    ) -> aiohttp.ClientResponse:
        credentials = self.credentials
        headers = await credentials.headers()
        if body is not None:
            headers.append(("Content-Type", content_type))
        if accept:
            headers.append(("Accept", accept))
        if session.closed:
            raise Unreachable(f"The connection to {self.server} was closed")
        response = await session.request(
            method,
            self.server + path,
            params=params,
            data=body,
            headers=headers,
            ssl=credentials.tls,
            server_hostname=credentials.server_name,
            proxy=credentials.proxy,
            allow_redirects=False,
        )
        if response.status < 300:
            return response
        if response.status == 401:
            credentials.expire()
        async with response:
            error = error_from_reply(response.status, await self._read(response), f"{method} {path}")
        hide = credentials.redact
        causes = tuple(Cause(*(hide(str(part)) for part in cause)) for cause in error.causes[:_MOST_CAUSES])
        error = type(error)(error.status, hide(error.reason), hide(error.message), causes, error.call)
        raise StillStarting(*error.args) if self._is_starting(error) else error

    def _is_starting(self, error: ApiError) -> bool:
        """True if this 403 comes from an API server that has yet to load its RBAC roles.

        With its bindings loaded first, it misses a built-in role. Otherwise only the timing tells.
        """
        if error.status != 403 or 'is forbidden: User "' not in error.message:
            return False
        just_back = time.monotonic() - self._last_unreachable < _STARTUP_SECONDS
        return just_back or '"system:basic-user" not found' in error.message

    @asynccontextmanager
    async def _answering(self, call: str, seconds: float) -> AsyncIterator[None]:
        try:
            yield
        except TimeoutError as error:
            message = f"The API server at {self.server} did not answer {call} within {seconds:g} s"
            raise Unreachable(message) from error
        except (aiohttp.ClientError, OSError) as error:
            self._last_unreachable = time.monotonic()
            reason = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
            cause = " ".join(str(reason).split()) or type(reason).__name__
            shown = self.credentials.redact(cause)
            # A traceback prints the cause, and aiohttp's errors hold the request's headers.
            raise Unreachable(f"Cannot reach the API server at {self.server}: {shown}") from None
