"""Follows one community's listings, and queues what the ledger has not seen.

Every poll reads down to the ledger's own newest item. So a batch that is lost with Redis or the
process is fetched again, and one that is queued twice is recorded once.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import structlog
from msgspec.structs import replace

from bot.daemon.context import Context
from bot.daemon.pacing import OVERLAP, Feed, interval_s
from bot.daemon.paging import Haul, page_down
from bot.forum import PAGE_SIZE, ForumError, Priority, RefusedError, Snapshot
from pipeline.clock import MINUTE
from pipeline.items import Item, Record
from pipeline.ledger import intake
from pipeline.queue import Batch
from pipeline.replay import backfill

log = structlog.get_logger()

_LONGEST_BACKOFF_S = 2 * MINUTE
_REFUSED_S = 5 * MINUTE
_CAPPED = 5 * PAGE_SIZE  # A shorter listing ended for want of items. The cap counts removed ones too.
_DEEP_EVERY_S = 10 * MINUTE
_DEEP_EVERY_POLLS = 30


class Poller:
    def __init__(self, context: Context, community: str, feeds: Sequence[Feed]) -> None:
        self._context, self._community, self._all_feeds = context, community, feeds
        self._feeds = [feed for feed in feeds if feed.community == community]
        self._polls = 0
        self._new = all(self._cursor(feed) is None for feed in self._feeds)

    async def run(self) -> None:
        clock = self._context.clock
        while True:
            for feed in self._feeds:  # Posts first, so that a comment finds its post recorded.
                if feed.due_at <= clock.now():
                    await self._poll_or_back_off(feed)
            await clock.sleep(min(feed.due_at for feed in self._feeds) - clock.now())

    async def look_deeper(self) -> None:
        """Find items that entered below the top of a listing, as those approved late do."""
        context = self._context
        while True:
            polls = self._polls
            while self._polls < polls + _DEEP_EVERY_POLLS:
                await context.clock.sleep(_DEEP_EVERY_S)
            for feed in self._feeds:
                if not feed.failures and (cursor := self._cursor(feed)) is not None:
                    horizon = min(cursor, context.clock.now() - context.config.forecast.settle_after_s)
                    try:
                        haul = await page_down(
                            context.forum, feed, partial(_older_than, horizon), priority=Priority.SPARE
                        )
                    except ForumError:
                        continue  # Ordinary polls report what is wrong.
                    await self._accept(feed, haul, cursor)

    async def _poll_or_back_off(self, feed: Feed) -> None:
        context, began = self._context, self._context.clock.now()
        try:
            if self._new:
                await self._backfill()
            else:
                feed.observe(await self._poll(feed), began)
        except ForumError as error:
            feed.failures += 1
            wait_s = min(_LONGEST_BACKOFF_S, 2 ** (feed.failures - 1))
            feed.due_at = context.clock.now() + (_REFUSED_S if isinstance(error, RefusedError) else wait_s)
            if isinstance(error, RefusedError) or feed.failures > 2:  # Reddit drops a request now and then.
                context.health.fail(str(feed), str(error))
        else:
            self._polls += 1
            feed.due_at = began + interval_s(feed, self._all_feeds, context.forum.requests_per_s)
            context.health.recover(str(feed))

    async def _poll(self, feed: Feed) -> int:
        context, cursor = self._context, self._cursor(feed)

        def familiar(snapshot: Snapshot) -> bool:
            if snapshot.item.created == cursor:  # Many items can share a second.
                return bool(intake.handled(context.ledger, [snapshot.item.name], context.clock.now()))
            return cursor is not None and snapshot.item.created < cursor

        size = feed.page_size(context.clock.now())
        haul = await page_down(context.forum, feed, familiar, priority=Priority.POLL, first_page=size)
        if feed.polled_at is None:
            feed.items_per_s = _recent_rate(haul, context.clock.now())
        return await self._accept(feed, haul, cursor)

    async def _accept(self, feed: Feed, haul: Haul, cursor: float | None) -> int:
        """Queue what is new in the haul, and return how much that is."""
        context, snapshots = self._context, haul.snapshots
        if cursor is not None:
            if haul.exhausted and len(snapshots) >= _CAPPED:
                self._report_any_gap(feed, snapshots, cursor)
            resurfaced = cursor - context.config.forecast.settle_after_s
            snapshots = [snapshot for snapshot in snapshots if snapshot.item.created >= resurfaced]
        handled = intake.handled(
            context.ledger, (snapshot.item.name for snapshot in snapshots), context.clock.now()
        )
        fresh = await self._learnable(snapshot for snapshot in snapshots if snapshot.item.name not in handled)
        if fresh:
            await context.queue.events.add(Batch(items=[item for item, _ in fresh]))
        return len(fresh)

    def _report_any_gap(self, feed: Feed, snapshots: list[Snapshot], cursor: float) -> None:
        unbroken = [snapshot.item.created for snapshot in snapshots if snapshot.item.created > cursor]
        if len(snapshots) - len(unbroken) < OVERLAP and unbroken:
            gap = intake.Gap(feed.community, feed.kind, cursor, unbroken[0], "overflow")
            intake.record_gap(self._context.ledger, gap)
            log.warning("listing.gap", listing=str(feed), since=cursor, until=unbroken[0])

    async def _backfill(self) -> None:
        """Learn from all that the listings still hold. What has yet to settle takes the usual path."""
        context, began = self._context, self._context.clock.now()
        hauls = [
            await page_down(context.forum, feed, lambda _: False, priority=Priority.POLL)
            for feed in self._feeds
        ]
        found = await self._learnable(snapshot for haul in hauls for snapshot in haul.snapshots)
        found.sort(key=lambda pair: pair[0].created)
        settled_before = began - context.config.forecast.settle_after_s
        old = [
            Record(item, seen.score, seen.comments) for item, seen in found if item.created <= settled_before
        ]
        try:
            backfill(context.engine, old, context.clock.now())
        except Exception:  # The usual path can set aside an item that raises, and keep the rest.
            log.exception("backfill.failed", community=self._community)
            old = []
        if young := [item for item, _ in found[len(old) :]]:
            await context.queue.events.add(Batch(items=young))
        for feed, haul in zip(self._feeds, hauls, strict=True):
            feed.items_per_s, feed.polled_at, feed.failures = _recent_rate(haul, began), began, 0
        self._new = False
        log.info("community.backfilled", community=self._community, settled=len(old), pending=len(young))

    async def _learnable(self, snapshots: Iterable[Snapshot]) -> list[tuple[Item, Snapshot]]:
        """Without what is gone, and without the bot's own words and flair."""
        account = (await self._context.forum.sign_in()).lower()
        flair = self._context.config.subreddits[self._community].flair
        return [
            (replace(seen.item, flair="") if seen.item.flair and flair.is_on(seen) else seen.item, seen)
            for seen in snapshots
            if not seen.gone and seen.item.author.lower() != account
        ]

    def _cursor(self, feed: Feed) -> float | None:
        # A little ahead, in case our clock is behind Reddit's.
        return intake.cursor(
            self._context.ledger, feed.community, feed.kind, self._context.clock.now() + MINUTE
        )


def _older_than(moment: float, snapshot: Snapshot) -> bool:
    return snapshot.item.created < moment


def _recent_rate(haul: Haul, now: float) -> float:
    recent = haul.snapshots[-PAGE_SIZE:]
    return len(recent) / max(1, now - recent[0].item.created) if recent else 0
