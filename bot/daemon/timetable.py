"""When each pending item is next read. The due sets hold this, and the ledger can restore it."""

import asyncio
from collections.abc import Iterable
from itertools import islice

from bot.daemon.context import Context
from pipeline.items import Kind
from pipeline.ledger import Ledger, items

_CHUNK = 2000


async def enter(context: Context, pending: Iterable[tuple[str, Kind, float, float]]) -> None:
    """Takes each item's name, kind, posting time and the age at which it was last read."""
    settings = context.config.forecast
    ages_s, to_read, to_settle = settings.read_at_s, {}, {}
    for name, kind, created, read_s in pending:
        to_settle[name] = created + settings.settle_after_s
        if kind == "post" and (later_s := [age_s for age_s in ages_s if age_s > read_s]):
            to_read[name] = created + later_s[0]
    await context.queue.to_settle.put(to_settle)
    await context.queue.to_read.put(to_read)


async def restore(context: Context) -> None:
    # On its own connection, because the query stays open while the other workers write.
    with Ledger(context.config.data_dir) as ledger:
        pending = items.unsettled(ledger)
        while chunk := list(islice(pending, _CHUNK)):
            await enter(context, chunk)
            await asyncio.sleep(0)
