"""The least that a proxy can do on the same stack as ours: it copies bytes both ways.

Run `python benches/relay.py UPSTREAM_URL`. It prints its own URL, as `tooladapter serve` does.
"""

import gc
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send


class Relay:
    def __init__(self, upstream: str) -> None:
        self._url = f"{upstream}/chat/completions"

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as self._session:
            gc.freeze()
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, headers = await Request(scope, receive).body(), {"content-type": "application/json"}
        async with self._session.post(self._url, data=body, headers=headers) as reply:
            label = [(b"content-type", reply.content_type.encode())]
            await send({"type": "http.response.start", "status": reply.status, "headers": label})
            while data := await reply.content.readany():
                await send({"type": "http.response.body", "body": data, "more_body": True})
        await send({"type": "http.response.body", "body": b""})


if __name__ == "__main__":
    relay = Relay(sys.argv[1])
    routes = [Route("/v1/chat/completions", relay, methods=["POST"])]
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving http://127.0.0.1:{listener.getsockname()[1]}/v1", file=sys.stderr, flush=True)
    app = Starlette(routes=routes, lifespan=relay.lifespan)
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_keep_alive=75)
    uvicorn.Server(config).run([listener])
