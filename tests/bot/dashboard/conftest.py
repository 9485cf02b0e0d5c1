from contextlib import AsyncExitStack

import aiohttp
import pytest

from bot.config.root import Config
from bot.dashboard.server import serving


@pytest.fixture
async def serve():
    """`await serve(engine)` starts a dashboard on a free port, and gives a client and the address."""
    async with AsyncExitStack() as stack:

        async def start(engine, interface="127.0.0.1", **options):
            config = Config(data_dir=engine.ledger.data_dir)
            server = await stack.enter_async_context(serving(config, engine, interface, **options))
            address = (await server.listen(0)).replace("localhost", "127.0.0.1")
            client = aiohttp.ClientSession(address, cookie_jar=aiohttp.CookieJar(unsafe=True))
            return await stack.enter_async_context(client), address

        yield start
