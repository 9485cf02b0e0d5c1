import re
import socket
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import aiohttp
import pytest

from bot.config.overrides import effective_settings
from bot.config.root import Config
from bot.dashboard.server import serving
from pipeline.clock import MINUTE
from tests.support.dashboard import TOKEN


@pytest.fixture
async def connect():
    """`await connect(address)` gives a client with cookies of its own."""
    async with AsyncExitStack() as stack:

        async def client(address):
            session = aiohttp.ClientSession(address, cookie_jar=aiohttp.CookieJar(unsafe=True))
            return await stack.enter_async_context(session)

        yield client


@pytest.fixture
async def serve(connect):
    """`await serve(engine)` starts a dashboard with no daemon, and gives a client and the address."""
    async with AsyncExitStack() as stack:

        async def start(engine, interface="127.0.0.1", token="", **sections):
            config = Config(data_dir=engine.ledger.data_dir, forecast=engine.settings, **sections)
            server = await stack.enter_async_context(serving(config, engine, interface, token=token))
            address = (await server.listen(0)).replace("localhost", "127.0.0.1")
            return await connect(address), address

        yield start


@dataclass
class Hosted:
    """A daemon with its dashboard. Ann moderates r/sandbox, and Bob r/other."""

    bot: object
    sandbox: object
    address: str
    connect: object

    async def link_for(self, person):
        self.sandbox.people.message("dashboard", author=person)
        await self.bot.advance(MINUTE)
        assert self.sandbox.sent[-1].to == person
        return re.search(r"http://\S+code=\w+", self.sandbox.sent[-1].text)[0]

    async def client_for(self, person):
        """Sign in a moderator or, for None, the operator."""
        client = await self.connect(self.address)
        if person is None:
            assert (await client.post("/", data={"token": TOKEN})).status == 200
        else:
            assert (await client.post(await self.link_for(person))).status == 200
        return client

    def settings(self, community="sandbox"):
        return effective_settings(self.bot.context.config, self.bot.context.ledger, community)


@pytest.fixture
def hosted(bot, sandbox, connect):
    """`async with hosted() as host`. The keywords are each community's settings."""
    sandbox.people.appoint("sandbox", "Ann")
    sandbox.people.appoint("other", "Bob")

    @asynccontextmanager
    async def start(locked=(), **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address = f"http://127.0.0.1:{port}"
        dashboard = {"public_url": address, "locked": locked}
        async with bot(commands=True, dashboard=dashboard, **settings) as updraft:
            context = updraft.context
            async with serving(
                context.config, context.engine, "127.0.0.1", token=TOKEN, daemon=context
            ) as server:
                await server.listen(port)
                yield Hosted(updraft, sandbox, address, connect)

    return start
