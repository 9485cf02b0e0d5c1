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
def start(ledger, clock):
    """Start the notices afresh, as a new daemon would. Gives its health, and a way to let minutes pass."""

    def start(url="up"):
        context = SimpleNamespace(ledger=ledger, clock=clock, health=Health(ledger, clock))
        notices = Notices(context, [url])

        async def wait(minutes):
            for _ in range(2 * minutes):
                await notices.send_due()
                clock.advance(30)

        return context.health, wait

    return start


async def test_an_outage_makes_one_notice_and_its_end_another_even_across_a_restart(start, told):
    health, wait = start()
    health.fail("r/a posts", "HTTP 503")
    await wait(1)
    health.fail("r/b posts", "HTTP 503")
    await wait(10)
    health.fail("r/a posts", "HTTP 500")
    await wait(10)
    health, wait = start()
    await wait(1)
    health.fail("r/a posts", "HTTP 503")
    health.fail("r/b posts", "HTTP 503")
    await wait(10)
    health.recover("r/a posts")
    health.recover("r/b posts")
    await wait(10)
    assert told == [
        "Broken: r/a posts: HTTP 503\nBroken: r/b posts: HTTP 503",
        "Cleared: r/a posts\nCleared: r/b posts",
    ]


async def test_a_fault_that_passes_at_once_is_no_news(start, told):
    health, wait = start()
    for _ in range(5):
        health.fail("redis", "restarting")
        await wait(1)
        health.recover("redis")
        await wait(1)
    assert not told
    health.fail("redis", "gone")
    await wait(3)
    assert told == ["Broken: redis: gone"]


async def test_a_notice_that_fails_is_tried_again_without_haste(start, told):
    health, wait = start("down")
    health.fail("redis", "gone")
    await wait(30)
    assert len(told) == 3
