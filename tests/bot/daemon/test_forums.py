"""One daemon on an instance, alone or beside Reddit."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from bot.config.root import Config
from bot.daemon.app import running
from bot.daemon.health import health_report
from bot.forums.base import Priority
from bot.forums.instance.adapter import Instance
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.errors import UpdraftError
from pipeline.ledger import faults, items
from pipeline.queue import connect
from tests.support.daemon import CONSENT, NO_ENCODER
from tests.support.instance.server import StandIn
from tests.support.instance.state import PASSWORD
from tests.support.instance.views import LEMMY_19


@pytest.fixture
async def server(clock):
    async with StandIn(LEMMY_19, clock) as server:
        yield server


@pytest.fixture
def following(server, reddit, clock, data_dir):
    """`async with following(...) as advance`. The keywords are each community's settings."""

    @asynccontextmanager
    async def start(*, names=("gardening",), subreddits=(), account="", **settings):
        config = Config(
            data_dir=data_dir,
            forecast=NO_ENCODER,
            instance=server.settings,
            communities=dict.fromkeys(names, CONSENT | settings),
            subreddits={name: {} for name in subreddits},
        )

        async def advance(seconds, until=None):
            """Wait for the daemon to catch up. It cannot during an outage, so then give a condition."""
            clock.advance(seconds)
            async with asyncio.timeout(120):
                while not (until() if until else await daemon.catch_up()):
                    await asyncio.sleep(0.002)
                    if until:
                        daemon.scheduler.start_due()
                    if until or instance.wait_s(Priority.IDLE):
                        clock.advance(1)

        async with (
            Instance(server.settings, account, account and PASSWORD, clock) as instance,
            connect() as queue,
        ):
            forums = {name: reddit if name in subreddits else instance for name in config.followed}
            async with running(config, forums, queue, clock) as daemon:
                await advance(0)
                yield advance

    return start


def states(ledger, *names):
    return [ledger.value("SELECT state FROM items WHERE name = ?", [name]) for name in names]


async def test_an_outage_of_one_forum_stops_nothing_on_the_other(following, server, sandbox, ledger, clock):
    sandbox.faults.outage()
    async with following(subreddits=["sandbox"]) as advance:
        on_reddit, on_instance = sandbox.people.post("sandbox"), server.name(server.post())
        await advance(5 * MINUTE)
        await advance(DAY)
        assert states(ledger, on_reddit, on_instance) == [None, "settled"]
        assert list(faults.current(ledger)) == ["reddit sign-in"]
        assert health_report(ledger, clock.now()).state == "degraded"

        sandbox.faults.clear()
        for route in ("GET post/list", "GET comment/list"):
            server.faults[route] = [web.Response(status=503) for _ in range(100)]
        await advance(5 * MINUTE, until=lambda: f"{server.host} connection" in faults.current(ledger))
        await advance(5 * MINUTE, until=lambda: states(ledger, on_reddit) == ["settled"])
        later = sandbox.people.post("sandbox")
        await advance(MINUTE, until=lambda: states(ledger, later) == ["pending"])
        await advance(DAY, until=lambda: states(ledger, later) == ["settled"])
        assert health_report(ledger, clock.now()).state == "degraded"

        sandbox.faults.outage()
        await advance(MINUTE, until=lambda: "reddit connection" in faults.current(ledger))
        assert health_report(ledger, clock.now()).why == "no forum can be read"


async def test_ten_quiet_communities_cost_under_15_requests_a_minute(following, server, clock):
    communities = [server.state.add_community(f"club{n}", [server.moderator, server.bot]) for n in range(10)]
    names = [community.name for community in communities]
    async with following(names=names, account=server.bot.name, commands=True) as advance:
        await advance(5 * MINUTE)
        began, server.requests[:] = clock.now(), []
        for step in range(80):
            if step % 4 == 0:  # About 140 items a day in each.
                server.state.add_thing(communities[step // 4 % 10], server.member, title="A post")
            await advance(15)
    assert len(server.requests) / ((clock.now() - began) / MINUTE) < 15


async def test_pinned_late_and_future_items_hide_no_others(following, server, ledger, clock):
    for _ in range(12):
        server.post(pinned=True)
    clock.advance(HOUR)
    server.post()
    async with following(comments=False) as advance:
        late, future = server.post(), server.post()
        late.created, future.created = clock.now() - 2 * HOUR, clock.now() + HOUR
        await advance(5 * MINUTE)
        burst = [server.post() for _ in range(70)]
        for _ in range(32):
            await advance(3 * MINUTE)
    names = {server.name(thing) for thing in (late, future, *burst)}
    assert items.known(ledger, names) == names
    assert items.find(ledger, names)[server.name(future)].created < future.created


async def test_a_deleted_accounts_items_are_purged_though_the_server_still_shows_them(
    following, server, ledger
):
    leaver = server.state.add_person("leaver")
    gone, kept = server.name(server.post("Goodbye", author=leaver)), server.name(server.post("Hello"))
    async with following(comments=False) as advance:
        await advance(DAY)
        leaver.deleted = True
        await advance(13 * HOUR)
    found = items.find(ledger, [gone, kept])
    assert (found[gone].title, found[gone].author, found[kept].title) == ("", "", "Hello")


async def test_a_config_that_asks_for_what_the_forum_lacks_stops_the_start(following, server):
    with pytest.raises(UpdraftError, match=r"flair\.enabled asks for flair"):
        async with following(account=server.bot.name, flair={"enabled": True}):
            await asyncio.Future()
