"""An extender that decides nothing, on the same libraries and server settings: the floor."""

import asyncio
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


async def _prioritize(request: Request) -> Response:
    return _reply([{"Host": name, "Score": 10} for name in _decode(await request.body()).node_names[:10]])


def _reply(body: Any) -> Response:
    return Response(msgspec.json.encode(body), media_type="application/json")


async def _serve() -> None:
    app = new_app()
    add_probes(app, lambda: None)
    app.add_route("/filter", _filter, methods=["POST"])
    app.add_route("/prioritize", _prioritize, methods=["POST"])
    async with serve(app, LOOPBACK, int(sys.argv[-1])):
        await asyncio.Event().wait()


if __name__ == "__main__":
    run_until_signalled(_serve)
