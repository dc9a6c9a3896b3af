"""An extender and a webhook that decide nothing, on the same libraries and server settings: the floor.

The last argument is the port. A certificate and its key, if they come first, make it serve TLS.
"""

import asyncio
import ssl
import sys
from typing import Any

import msgspec
from fastapi import Request, Response

from reberth.sandbox.processes import LOOPBACK
from reberth.serving.server import add_probes, new_app, run_until_signalled, serve


class _Arguments(msgspec.Struct, rename="pascal"):
    node_names: list[str]


_decode = msgspec.json.Decoder(_Arguments).decode


async def _filter(request: Request) -> Response:
    return _reply({"NodeNames": _decode(await request.body()).node_names})


async def _filter_to_one(request: Request) -> Response:
    return _reply({"NodeNames": _decode(await request.body()).node_names[:1]})


async def _prioritize(request: Request) -> Response:
    return _reply([{"Host": name, "Score": 10} for name in _decode(await request.body()).node_names[:10]])


async def _admit(request: Request) -> Response:
    uid = msgspec.json.decode(await request.body())["request"]["uid"]
    return _reply({"response": {"uid": uid, "allowed": False, "status": {"code": 429}}})


def _reply(body: Any) -> Response:
    return Response(msgspec.json.encode(body), media_type="application/json")


async def _serve() -> None:
    app = new_app()
    add_probes(app, lambda: None)
    app.add_route("/filter", _filter, methods=["POST"])
    app.add_route("/filter-one", _filter_to_one, methods=["POST"])
    app.add_route("/prioritize", _prioritize, methods=["POST"])
    app.add_route("/admit", _admit, methods=["POST"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if "--secure-port" in sys.argv else None
    if tls:
        tls.load_cert_chain(*sys.argv[1:3])
    async with serve(app, LOOPBACK, int(sys.argv[-1]), tls=tls):
        await asyncio.Event().wait()


if __name__ == "__main__":
    run_until_signalled(_serve)
