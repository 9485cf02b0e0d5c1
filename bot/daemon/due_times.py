"""When each pending item is next read. The queue's due sets hold this, and the ledger can rebuild it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from bot.daemon.context import Context
from pipeline.items import Item
from pipeline.ledger import Ledger, intake
from pipeline.ledger.intake import Pending

_ITEMS_PER_WRITE = 2000


async def schedule(context: Context, pending: Iterable[tuple[Item | Pending, float]]) -> None:
    """Schedule each item's settling and next reading. Takes items with the age of their last reading."""
    settle_after_s, read_at_s = context.config.forecast.settle_after_s, context.config.forecast.read_at_s
    to_read: dict[str, dict[str, float]] = defaultdict(dict)
    to_settle: dict[str, dict[str, float]] = defaultdict(dict)
    for item, last_read_s in pending:
        to_settle[item.forum][item.name] = item.created + settle_after_s
        if item.kind == "post":
            next_age_s = next((age_s for age_s in read_at_s if age_s > last_read_s), None)
            if next_age_s is not None:
                to_read[item.forum][item.name] = item.created + next_age_s
    for forum, times in to_settle.items():
        await context.queue.to_settle(forum).put(times)
    for forum, times in to_read.items():
        await context.queue.to_read(forum).put(times)


async def rebuild(context: Context) -> None:
    """Schedule every item that has yet to settle."""
    # On its own connection, because the query stays open while the other workers write.
    with Ledger(context.config.data_dir) as ledger:
        pending = intake.all_pending(ledger)
        while chunk := list(islice(pending, _ITEMS_PER_WRITE)):
            await schedule(context, chunk)
            await asyncio.sleep(0)
