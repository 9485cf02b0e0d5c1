"""Takes batches off the stream, and records their forecasts and intents in one transaction."""

from collections.abc import Sequence

import structlog

from bot.actions import policy
from bot.daemon import due_times
from bot.daemon.context import Context
from bot.daemon.isolation import isolated
from pipeline.items import Forecast, Item, Reading
from pipeline.ledger import backups, erasures, items

log = structlog.get_logger()


class Forecaster:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._restored_at = backups.restored_at(context.ledger) or 0

    async def run(self) -> None:
        context = self._context
        async for batches in context.queue.events.consume():
            posted = sorted((item for batch in batches for item in batch.items), key=lambda i: i.created)
            events: list[Item | Reading] = [*posted, *(r for batch in batches for r in batch.readings)]
            for intent in isolated(context, "forecast", self._record, events):
                await context.queue.actions.add(intent)
            await due_times.schedule(context, ((item, 0) for item in posted))

    def _record(self, events: Sequence[Item | Reading]) -> list[int]:
        """Record the events with their forecasts, and return the ids of the intents that they call for."""
        context, now = self._context, self._context.clock.now()
        forecasts = context.engine.forecast(self._unforgotten(events), now)
        intents = policy.decide(
            context.engine, context.config.followed, self._actable(forecasts, events), now
        )
        log.debug("batch.forecast", events=len(events), forecasts=len(forecasts), intents=len(intents))
        return intents

    def _unforgotten(self, events: Sequence[Item | Reading]) -> list[Item | Reading]:
        """Leave out the items that were in the stream when their community was forgotten."""
        names = {event.community for event in events if isinstance(event, Item)}
        erased_at = {name: erasures.latest(self._context.ledger, name) or 0 for name in names}
        return [e for e in events if isinstance(e, Reading) or e.created > erased_at[e.community]]

    def _actable(
        self, forecasts: list[Forecast], events: Sequence[Item | Reading]
    ) -> list[tuple[Item, Forecast]]:
        """Pair forecasts with their items. Items from before a restore may have been acted on already."""
        found = {event.name: event for event in events if isinstance(event, Item)}
        found |= items.find(self._context.ledger, {forecast.name for forecast in forecasts} - found.keys())
        pairs = ((found[forecast.name], forecast) for forecast in forecasts)
        return [pair for pair in pairs if pair[0].created > self._restored_at]
