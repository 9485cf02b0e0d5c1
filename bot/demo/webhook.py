"""A local stand-in for a chat service's webhook."""

import asyncio
from typing import Any, Self

from aiohttp import web


class Webhook:
    """Listens on a free loopback port, inside `async with`. `url` is its address, as Apprise writes it."""

    url: str

    def __init__(self) -> None:
        self.received: list[dict[str, Any]] = []
        self.status = 200  # Its answer, given after it has kept the message.
        self.answering = asyncio.Event()  # While this is clear, requests hang.
        self.answering.set()

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_post("/{token}", self._receive)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"json://127.0.0.1:{self._runner.addresses[0][1]}/hook-token"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _receive(self, request: web.Request) -> web.Response:
        self.received.append(await request.json())
        await self.answering.wait()
        return web.Response(status=self.status)
