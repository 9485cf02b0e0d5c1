"""Fixtures: a daemon whose forecasts the test dictates, and a local webhook."""

from contextlib import asynccontextmanager
from itertools import count

import pytest

from bot.actions import policy
from bot.config.root import Config
from bot.demo.simulation import simulate
from bot.demo.webhook import Webhook
from pipeline.clock import DAY, MINUTE
from pipeline.generated import START, generate
from pipeline.items import Forecast, Reading
from pipeline.ledger import actions, forecasts, items, thresholds
from pipeline.ledger.thresholds import Threshold
from pipeline.queue import connect
from pipeline.signals.definitions import SIGNALS
from tests.support.daemon import CONSENT, NO_ENCODER

_UNUSED_BLOCKS = count(10**6)


def recorded(ledger, community="sandbox"):
    """Every action, newest first."""
    ids = [action for (action,) in ledger.rows("SELECT id FROM actions WHERE community = ?", [community])]
    return sorted(actions.by_ids(ledger, ids), key=lambda action: -action.id)


def set_thresholds(ledger, community):
    for signal in SIGNALS:
        thresholds.record(ledger, community, signal, Threshold("set", "", 0.5))


async def settle(updraft):
    await updraft.advance(DAY)
    for _ in range(3):
        await updraft.advance(2 * MINUTE)


class Bot:
    def __init__(self, simulation):
        self.advance, self.context = simulation.advance, simulation.daemon.context

    def tell(self, name, chance, *, age_s=0, score=None, **fields):
        """Record a forecast with this chance for each outcome of votes, and let the policy decide."""
        ledger, now = self.context.ledger, self.context.clock.now()
        chances = {"p_popular": chance, "p_breakout": chance, "p_buried": chance, "sensitive": False} | fields
        forecast = Forecast(name=name, age_s=age_s, **chances, score=9, score_low=2, score_high=30, model="")
        key = ledger.value("SELECT id FROM items WHERE name = ?", [name])
        forecasts.record(ledger, [(key, now, forecast)])
        if score is not None:
            items.record_readings(ledger, [key], [Reading(name, age_s, score, 0)], block=next(_UNUSED_BLOCKS))
        item = items.find(self.context.ledger, [forecast.name])[forecast.name]
        policy.decide(self.context.engine, self.context.config, [(item, forecast)], now)

    async def forecast(self, name, chance, **details):
        if not items.known(self.context.ledger, [name]):
            await self.advance(5 * MINUTE)
        self.tell(name, chance, **details)
        await self.advance(MINUTE / 2)

    def fates(self, name):
        return [(a.channel, a.why or a.status) for a in actions.of_items(self.context.ledger, [name])]


@pytest.fixture
def with_bars(sandbox):
    """Enough earlier posts to say what counts as popular."""
    sandbox.add(generate(days=3, posts_per_day=5, comments_per_post=0, start=START - 5 * DAY))


@pytest.fixture
async def webhook():
    async with Webhook() as webhook:
        yield webhook


@pytest.fixture
def bot(sandbox, clock, data_dir, webhook):
    """As `daemon`, with no model, and every signal's threshold at a half."""

    @asynccontextmanager
    async def start(*, urls=(), dashboard=None, **settings):
        subreddits = dict.fromkeys(["sandbox", "other"], CONSENT | settings)
        config = Config(
            data_dir=data_dir, forecast=NO_ENCODER, dashboard=dashboard or {}, subreddits=subreddits
        )
        alert_urls = {"sandbox": [*urls, webhook.url]}
        async with (
            connect() as queue,
            simulate(config, sandbox, queue, clock, alert_urls=alert_urls) as simulation,
        ):
            set_thresholds(simulation.daemon.context.ledger, "sandbox")
            yield Bot(simulation)

    return start


def wholly_paused(ledger):
    """The communities in which everything is paused."""
    return [name for (name,) in ledger.rows("SELECT community FROM pauses WHERE scope = ''")]
