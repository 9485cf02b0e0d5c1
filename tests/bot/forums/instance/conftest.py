import pytest

from bot.forums.instance.adapter import Instance
from pipeline.generated import START
from tests.support.instance.fixtures import HurriedClock
from tests.support.instance.server import StandIn
from tests.support.instance.state import PASSWORD
from tests.support.instance.views import SERVERS


@pytest.fixture(params=SERVERS)
async def server(request):
    async with StandIn(request.param, HurriedClock(START)) as server:
        yield server


@pytest.fixture
async def forum(server):
    """Signed in as the bot. The requests that this took are not in `server.requests`."""
    async with Instance(server.settings, server.bot.name, PASSWORD, server.clock) as forum:
        await forum.sign_in()
        server.requests.clear()
        yield forum
