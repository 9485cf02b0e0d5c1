"""Fixtures: a daemon whose forecasts the test dictates, and a local webhook."""

from contextlib import asynccontextmanager

import pytest

from bot.actions import policy
from bot.config.root import Config
from bot.demo.simulation import simulate
from bot.demo.webhook import Webhook
from pipeline.clock import MINUTE
from pipeline.items import Forecast, Reading
from pipeline.ledger import actions, forecasts, items, thresholds
from pipeline.ledger.thresholds import Threshold
from pipeline.queue import connect
from pipeline.signals.definitions import SIGNALS


def recorded(ledger, community="sandbox"):
    """Every action, newest first."""
    return actions.page(ledger, community, "", before=2**62, most=-1)


class Bot:
    def __init__(self, simulation):
        self.advance, self.context = simulation.advance, simulation.daemon.context

    def tell(self, name, chance, *, age_s=0, score=None):
        """Record a forecast that gives every outcome this chance, and let the policy decide on it."""
        ledger, now = self.context.ledger, self.context.clock.now()
        chances = {"p_popular": chance, "p_breakout": chance, "p_buried": chance}
        forecast = Forecast(name=name, age_s=age_s, **chances, score=9, score_low=2, score_high=30, model="")
        key = ledger.value("SELECT id FROM items WHERE name = ?", [name])
        forecasts.record(ledger, [(key, now, forecast)])
        if score is not None:
            items.record_readings(ledger, [key], [Reading(name, age_s, score, 0)], block=0)
        item = items.find(self.context.ledger, [forecast.name])[forecast.name]
        policy.decide(self.context.engine, self.context.config.followed, [(item, forecast)], now)

    async def forecast(self, name, chance, **details):
        if not items.known(self.context.ledger, [name]):
            await self.advance(5 * MINUTE)
        self.tell(name, chance, **details)
        await self.advance(MINUTE / 2)

    def fates(self, name):
        return [(a.channel, a.why or a.status) for a in actions.of_items(self.context.ledger, [name])]


@pytest.fixture
async def webhook():
    async with Webhook() as webhook:
        yield webhook


@pytest.fixture
def bot(sandbox, clock, data_dir, webhook):
    """As `daemon`, with no model, and every signal's threshold at a half."""

    @asynccontextmanager
    async def start(*, urls=(), **settings):
        config = Config(data_dir=data_dir, subreddits=dict.fromkeys(["sandbox", "other"], settings))
        alert_urls = {"sandbox": [*urls, webhook.url]}
        async with (
            connect() as queue,
            simulate(config, sandbox, queue, clock, alert_urls=alert_urls) as simulation,
        ):
            for signal in SIGNALS:
                thresholds.record(
                    simulation.daemon.context.ledger, "sandbox", signal, Threshold("set", "", 0.5)
                )
            yield Bot(simulation)

    return start
