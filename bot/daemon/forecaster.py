"""Takes batches off the stream, and records their forecasts and intents in one transaction."""

import sqlite3
from collections.abc import Sequence

import structlog

from bot.actions import policy
from bot.daemon import timetable
from bot.daemon.context import Context
from pipeline.items import Item, Reading
from pipeline.ledger import intake

log = structlog.get_logger()


class Forecaster:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def run(self) -> None:
        context = self._context
        async for batches in context.queue.events.consume():
            items = sorted((item for batch in batches for item in batch.items), key=lambda item: item.created)
            readings = [reading for batch in batches for reading in batch.readings]
            for intent in self._record([*items, *readings]):
                await context.queue.actions.add(intent)
            await timetable.enter(context, ((item.name, item.created, 0) for item in items))

    def _record(self, events: Sequence[Item | Reading]) -> list[int]:
        """Returns the new intents. A batch that raises is halved until the culprit stands alone."""
        context, now = self._context, self._context.clock.now()
        try:
            with context.engine.transaction():
                forecasts = context.engine.forecast(events, now)
                intents = policy.decide(context.engine, context.config.subreddits, forecasts, now)
        except sqlite3.OperationalError:
            raise  # Such as a full disk, which is no item's fault.
        except Exception as error:
            if half := len(events) // 2:
                return self._record(events[:half]) + self._record(events[half:])
            log.exception("item.set_aside", item=events[0].name)
            letter = intake.DeadLetter(events[0].name, "", "forecast", now, type(error).__name__)
            intake.set_aside(context.ledger, letter)
            context.health.fail("forecasting", f"items are being set aside ({type(error).__name__})")
            return []
        context.health.recover("forecasting")
        log.debug("batch.forecast", events=len(events), forecasts=len(forecasts), intents=len(intents))
        return intents
