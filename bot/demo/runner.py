"""Plays a scenario: steps the clock whenever the daemon has caught up, so a slow machine loses no item."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from uuid import uuid4

from redis.exceptions import RedisError

from bot.config.root import Config
from bot.dashboard.hosting import serving_demo
from bot.demo.moderator import moderate
from bot.demo.scenario import Scenario
from bot.demo.simulation import Simulation, simulate
from bot.demo.summary import Summary, summarise
from bot.demo.view import View
from bot.demo.webhook import Webhook
from bot.forums.reddit.sandbox import Sandbox
from bot.simulated_clock import SimulatedClock
from pipeline.clock import DAY, MINUTE
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, origin, registry
from pipeline.queue import Queue, connect

_WATCHABLE_S = 50  # When someone is watching, the fast part is paced to last about this long.
_TRAINING_MAY_SPAN_S = 2 * DAY  # Of simulated time. Then the clock waits for it.


class DemoRunner:
    def __init__(self, scenario: Scenario, config: Config, *, redis_url: str, exit_at_end: bool) -> None:
        self._scenario, self._config, self._redis_url = scenario, config, redis_url
        self._exit_at_end = exit_at_end
        self.summary: Summary | None = None  # Set when play ends, however it ends.
        self.finished = False

    async def play(self) -> None:
        scenario, clock = self._scenario, SimulatedClock(self._scenario.start)
        async with (
            _temporary_queue(self._redis_url) as queue,
            Sandbox(scenario.records, clock) as sandbox,
            Webhook() as webhook,
        ):
            origin.mark(self._config.data_dir, "generated" if scenario.generated else "files")
            alert_urls = {name: [webhook.url] for name in self._config.followed}
            async with (
                simulate(self._config, sandbox, queue, clock, alert_urls=alert_urls) as simulation,
                serving_demo(simulation.daemon.context),
            ):
                simulation.daemon.trainer.warm_up()
                ledger = simulation.daemon.context.ledger
                summary = partial(
                    summarise,
                    ledger,
                    sandbox,
                    webhook,
                    items=len(scenario.records),
                    generated=scenario.generated,
                )
                try:
                    async with View(scenario, simulation.daemon, summary).showing():
                        await self._fast_forward(simulation, moderate(sandbox))
                        await (self._settle_all(simulation) if self._exit_at_end else _run_slowly(simulation))
                finally:
                    self.summary = summary()

    async def _fast_forward(self, simulation: Simulation, moderator: Iterator[None]) -> None:
        scenario, clock, trainer = self._scenario, simulation.clock, simulation.daemon.trainer
        ledger, has_post_model = simulation.daemon.context.ledger, False
        while clock.now() <= scenario.end:
            step_s, began = scenario.step_from(clock.now()), time.monotonic()
            next(moderator, None)
            await simulation.advance(step_s)
            if trainer.job and clock.now() - trainer.job.now > _TRAINING_MAY_SPAN_S:
                await simulation.finish_training()
            # There is little to watch until posts are forecast, so that part is never slowed down.
            has_post_model = has_post_model or _has_post_model(ledger)
            if has_post_model and not self._exit_at_end:
                share = min(0.01, step_s / (scenario.end - scenario.start))
                await asyncio.sleep(began + share * _WATCHABLE_S - time.monotonic())

    async def _settle_all(self, simulation: Simulation) -> None:
        await simulation.advance(self._scenario.step_s)  # Every listing is polled once more.
        while await simulation.daemon.context.queue.to_settle(simulation.reddit.name).depth():
            await simulation.advance(self._scenario.step_s)
        await simulation.finish_training()
        self.finished = True


def _has_post_model(ledger: Ledger) -> bool:
    return any(card.stage == "post" for card in registry.cards(ledger, status="champion"))


async def _run_slowly(simulation: Simulation) -> None:
    """Advance a minute a second for ever, so that there is something to look at."""
    while True:
        await simulation.advance(MINUTE / 4)
        await asyncio.sleep(1 / 4)


@asynccontextmanager
async def _temporary_queue(url: str) -> AsyncIterator[Queue]:
    """Yield a queue under keys of its own, removed afterwards, so that a daemon on that Redis is safe."""
    async with connect(url, namespace=f"updraft-demo-{uuid4().hex}") as queue:
        try:
            await queue.open()
        except RedisError as error:
            raise UpdraftError(f"Cannot use Redis: {error}") from None
        try:
            yield queue
        finally:
            with suppress(RedisError):
                await queue.erase()
