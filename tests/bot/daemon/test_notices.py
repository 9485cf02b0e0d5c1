import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from bot.daemon.health import Health
from bot.daemon.notices import Notices


@pytest.fixture
def told(monkeypatch):
    """The body of each notice that was sent. The address "down" fails."""
    bodies = []

    async def send(url, title, body):
        bodies.append(body)
        return url != "down"

    monkeypatch.setattr("bot.webhooks.send", send)
    return bodies


@pytest.fixture
def watched(ledger, clock):
    @asynccontextmanager
    async def start(url="up"):
        context = SimpleNamespace(ledger=ledger, clock=clock, health=Health(ledger, clock))
        task = asyncio.create_task(Notices(context, [url]).run())
        yield context.health
        task.cancel()

    return start


async def wait(clock, minutes):
    for _ in range(2 * minutes):
        await asyncio.sleep(0)
        clock.advance(30)


async def test_an_outage_makes_one_notice_and_its_end_another_even_across_a_restart(watched, told, clock):
    async with watched() as health:
        health.fail("r/a posts", "HTTP 503")
        await wait(clock, 1)
        health.fail("r/b posts", "HTTP 503")
        await wait(clock, 10)
        health.fail("r/a posts", "HTTP 500")
        await wait(clock, 10)
    async with watched() as health:
        await wait(clock, 1)
        health.fail("r/a posts", "HTTP 503")
        health.fail("r/b posts", "HTTP 503")
        await wait(clock, 10)
        health.recover("r/a posts")
        health.recover("r/b posts")
        await wait(clock, 10)
    assert told == [
        "Broken: r/a posts: HTTP 503\nBroken: r/b posts: HTTP 503",
        "Cleared: r/a posts\nCleared: r/b posts",
    ]


async def test_a_fault_that_passes_at_once_is_no_news(watched, told, clock):
    async with watched() as health:
        for _ in range(5):
            health.fail("redis", "restarting")
            await wait(clock, 1)
            health.recover("redis")
            await wait(clock, 1)
    assert not told


async def test_a_notice_that_fails_is_tried_again_without_haste(watched, told, clock):
    async with watched("down") as health:
        health.fail("redis", "gone")
        await wait(clock, 30)
    assert len(told) == 3
