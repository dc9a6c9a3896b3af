"""Lets only the person with the link use the page, and no other site that their browser has open."""

import secrets
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reberth.ui.cluster.live import READ_ONLY

HOST = "127.0.0.1"

_HEADERS = {
    # No script but the page's own runs, and none can turn text into HTML or call another site.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_TOKEN = "This page needs the token in its link. Open the link that reberth ui printed, whole."
_PUBLIC = "/static/"
"""The page's scripts and styles. They are the same for everybody, and an import cannot send a token."""
_PLANS = "/api/plans/"


def _new_secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass
class Access:
    read_only: bool = False
    token: str = field(default_factory=_new_secret, repr=False)
    launch_code: str | None = field(default_factory=_new_secret, repr=False)
    """Stands for the token once. A browser is started with it, since others can read its arguments."""

    def link(self, port: int) -> str:
        return f"http://{HOST}:{port}/?token={self.token}"

    def launch_link(self, port: int) -> str:
        return f"http://{HOST}:{port}/?launch={self.launch_code}"

    def intercept(self, request: Request) -> Response | None:
        """Returns the answer to a request that is not to reach the page's routes, or None if it may."""
        headers, path, port = request.headers, request.scope["path"], request.scope["server"][1]
        is_api = path.startswith("/api/")

        def refuse(status: int, why: str) -> Response:
            return JSONResponse({"error": why}, status) if is_api else PlainTextResponse(f"{why}\n", status)

        # A site whose name has been pointed at 127.0.0.1 counts as its own origin, but keeps that name.
        if (host := headers.get("host")) not in (f"{HOST}:{port}", f"localhost:{port}"):
            return refuse(403, f"This page answers only as {HOST}:{port}. Forward that same port.")
        is_own = headers.get("sec-fetch-site") in (None, "none", "same-origin")
        if headers.get("origin") not in (None, f"http://{host}") or not (is_own or path == "/"):
            return refuse(403, "This page takes no requests from other sites.")
        if path.startswith(_PUBLIC):
            return None
        if path == "/" and _equal(request.query_params.get("launch"), self.launch_code):
            self.launch_code = None
            return RedirectResponse(f"/?token={self.token}", 303)
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        if not _equal(bearer if is_api else request.query_params.get("token"), self.token):
            return refuse(401, _NO_TOKEN)
        if self.read_only and request.method not in ("GET", "HEAD") and not path.startswith(_PLANS):
            return refuse(403, READ_ONLY)
        return None


@dataclass(frozen=True)
class AccessMiddleware:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self.access.intercept(Request(scope)) or self.app)(scope, receive, send_with_headers)


def _equal(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(errors="replace"), secret.encode()))
