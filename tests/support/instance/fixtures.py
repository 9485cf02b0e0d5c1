"""Opening a stand-in, or the real server that the environment names, with the bot and the people on it."""

import asyncio
import os
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

from bot.config.instance import InstanceSettings
from bot.forums.base import DeferredError
from bot.forums.instance.adapter import Instance
from bot.simulated_clock import SimulatedClock
from pipeline.clock import WallClock
from pipeline.generated import START
from tests.support.instance.people import People
from tests.support.instance.server import StandIn
from tests.support.instance.state import PASSWORD
from tests.support.instance.views import LEMMY_1

REAL = "real"
REAL_URL = os.environ.get("TEST_INSTANCE_URL", "")
_WALL_CLOCK = WallClock()


class HurriedClock(SimulatedClock):
    """A sleep moves it on at once."""

    async def sleep(self, seconds):
        self.advance(max(0, seconds))
        await asyncio.sleep(0)


@asynccontextmanager
async def open_instance(server, token_file=None):
    """Yield the bot's `forum`, the `people`, and their names. `server` is REAL or one of SERVERS."""
    async with AsyncExitStack() as stack:
        if server == REAL:
            url, clock, community = REAL_URL, _WALL_CLOCK, os.environ["TEST_INSTANCE_COMMUNITY"]
            bot, moderator, member = (
                tuple(os.environ[f"TEST_INSTANCE_{role}"].split(":", 1))
                for role in ("BOT", "MODERATOR", "MEMBER")
            )
        else:
            stand_in = await stack.enter_async_context(StandIn(server, HurriedClock(START)))
            url, clock, community = stand_in.url, stand_in.clock, stand_in.community.name
            bot, moderator, member = (
                (person.name, PASSWORD) for person in (stand_in.bot, stand_in.moderator, stand_in.member)
            )
            if server == LEMMY_1:  # It tells the bot of its appointment.
                stand_in.state.add_notice(stand_in.moderator, stand_in.bot)
        settings = InstanceSettings(url=url, operator="contract tests")
        yield SimpleNamespace(
            forum=await stack.enter_async_context(Instance(settings, *bot, clock, token_file)),
            people=await stack.enter_async_context(People(url, clock, community, member, moderator)),
            with_password=lambda password: Instance(settings, bot[0], password, clock),
            clock=clock,
            community=settings.community(community),
            bot=f"{bot[0]}@{settings.host}".lower(),
            moderator=f"{moderator[0]}@{settings.host}".lower(),
            member=f"{member[0]}@{settings.host}".lower(),
            unknown_post=f"{settings.host}/post/2000000000",
            unknown_community=settings.community("no_such_community"),
        )


async def patiently(clock, write):
    """Make a write, waiting whenever the forum defers it."""
    for _ in range(20):
        try:
            return await write()
        except DeferredError as error:
            await clock.sleep(error.wait_s + 1)
    raise AssertionError("the write was deferred again and again")
