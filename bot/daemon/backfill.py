"""A community's first start: learn from all the history that its listings still show."""

from collections.abc import Sequence

import structlog

from bot.config.overrides import effective_settings
from bot.daemon import screening
from bot.daemon.context import Context, FollowedForum
from bot.daemon.pacing import Feed
from bot.daemon.paging import PollResult, page_down
from bot.daemon.trainer import Trainer
from bot.forums.base import Priority
from pipeline import replay
from pipeline.items import Record
from pipeline.ledger import adoption, backfills
from pipeline.ledger.connection import is_outage
from pipeline.models.fitting import MIN_ITEMS
from pipeline.queue import EventBatch

log = structlog.get_logger()

_MOST_POSTS_ENCODED_HERE = 10  # About 30 ms of the event loop.


async def backfill_community(
    context: Context, followed: FollowedForum, trainer: Trainer, feeds: Sequence[Feed]
) -> tuple[float, list[PollResult]]:
    """Learn from a community's settled items, and queue the rest. Safe to repeat after an interruption.

    Returns when the reading began, and what was read of each feed.
    """
    community = feeds[0].community
    async with followed.backfill_slots:
        began = context.clock.now()
        results = [
            await page_down(followed.forum, feed, lambda _: False, priority=Priority.SETTLE) for feed in feeds
        ]
        snapshots = [snapshot for result in results for snapshot in result.snapshots]
        adoption.release_names(context.ledger, [snapshot.item for snapshot in snapshots])
        records = await screening.usable_records(context, community, snapshots)
        records.sort(key=lambda record: record.item.created)
        settled_before = began - context.config.forecast.settle_after_s
        settled = [record for record in records if record.item.created <= settled_before]
        backfills.begin(context.ledger, community, began)
        if settled and not await _learn(context, trainer, settled):
            settled = []  # The usual path can set aside an item that raises, and keep the rest.
    pending = [record.item for record in records[len(settled) :]]
    if pending:
        await context.queue.events.add(EventBatch(items=pending))
    backfills.finish(context.ledger, community)
    log.info("community.backfilled", community=community, settled=len(settled), pending=len(pending))
    return began, results


async def _learn(context: Context, trainer: Trainer, settled: list[Record]) -> bool:
    """Return whether it worked. Training, and all but a little encoding, are for the trainer's process."""
    community = settled[0].item.community
    posts = sum(record.item.kind == "post" for record in settled)
    is_slow_to_encode = context.config.forecast.encoder and posts > _MOST_POSTS_ENCODED_HERE
    try:
        if len(settled) < MIN_ITEMS and not is_slow_to_encode:
            replay.learn_settled(context.engine, settled, context.clock.now())
        else:
            await trainer.play_history(settled, effective_settings(context.config, context.ledger, community))
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("backfill.failed", community=community)
        return False
    # History can reach back beyond the retention window.
    context.engine.expire(context.clock.now(), [community])
    return True
