"""Takes batches off the stream, and records their forecasts and intents in one transaction."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

import structlog

from bot.actions import policy
from bot.daemon import due_times
from bot.daemon.context import Context
from bot.daemon.encoder_loader import EncoderLoader
from bot.daemon.isolation import isolated
from pipeline.arrays import Array
from pipeline.items import Forecast, Item, Reading
from pipeline.ledger import backups, erasures, items

log = structlog.get_logger()


class Forecaster:
    def __init__(self, context: Context, encoder_loader: EncoderLoader) -> None:
        self._context = context
        self._encoder_loader = encoder_loader
        self._restored_at = backups.restored_at(context.ledger) or 0

    async def run(self) -> None:
        context = self._context
        async for batches in context.queue.events.consume():
            posted = sorted((item for batch in batches for item in batch.items), key=lambda i: i.created)
            events: list[Item | Reading] = [*posted, *(r for batch in batches for r in batch.readings)]
            record = partial(self._record, await self._encode(posted))
            for intent in isolated(context, "forecast", record, events):
                await context.queue.actions.add(intent)
            await due_times.schedule(context, ((item, 0) for item in posted))

    async def _encode(self, items: Sequence[Item]) -> Mapping[str, Array]:
        """Return the posts' vectors. They are computed in a thread, so that polls and writes go on."""
        posts = [item for item in items if item.kind == "post"]
        if not posts:
            return {}
        await self._encoder_loader.wait_briefly()
        if self._context.engine.encoder is None:
            return {}
        try:
            return await asyncio.to_thread(self._context.engine.encode, posts)
        except Exception:  # The engine then encodes them itself, and the post at fault is set aside.
            log.exception("encoding.failed", posts=len(posts))
            return {}

    def _record(self, vectors: Mapping[str, Array], events: Sequence[Item | Reading]) -> list[int]:
        """Record the events with their forecasts, and return the ids of the intents that they call for."""
        context, now = self._context, self._context.clock.now()
        events = self._unforgotten(events)
        arrived = {event.name: event for event in events if isinstance(event, Item)}
        known = items.known(context.ledger, arrived)
        new_items = [item for name, item in arrived.items() if name not in known]
        forecasts = context.engine.forecast(events, now, vectors)
        intents = policy.decide(
            context.engine, context.config, self._actable(forecasts, arrived), now, new_items
        )
        log.debug("batch.forecast", events=len(events), forecasts=len(forecasts), intents=len(intents))
        return intents

    def _unforgotten(self, events: Sequence[Item | Reading]) -> list[Item | Reading]:
        """Leave out the items that were in the stream when their community was forgotten."""
        names = {event.community for event in events if isinstance(event, Item)}
        erased_at = {name: erasures.latest(self._context.ledger, name) or 0 for name in names}
        return [e for e in events if isinstance(e, Reading) or e.created > erased_at[e.community]]

    def _actable(self, forecasts: list[Forecast], arrived: Mapping[str, Item]) -> list[tuple[Item, Forecast]]:
        """Pair forecasts with their items. Items from before a restore may have been acted on already."""
        found = dict(arrived)
        found |= items.find(self._context.ledger, {forecast.name for forecast in forecasts} - found.keys())
        pairs = ((found[forecast.name], forecast) for forecast in forecasts)
        return [pair for pair in pairs if pair[0].created > self._restored_at]
