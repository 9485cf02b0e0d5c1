"""Follows one community's listings, and queues what the ledger has not seen.

Every poll reads down to the ledger's own newest item. So a batch that is lost with Redis or the
process is fetched again, and one that is queued twice is recorded once.
"""

from functools import partial

import structlog

from bot.config.overrides import effective_settings
from bot.daemon import screening
from bot.daemon.backfill import backfill_community
from bot.daemon.context import Context, FollowedForum
from bot.daemon.forum_clock import TOLERANCE_S
from bot.daemon.pacing import Feed
from bot.daemon.paging import PollResult, overlap, page_down
from bot.daemon.rescanner import Rescanner
from bot.daemon.shutdown import run_together
from bot.daemon.trainer import Trainer
from bot.forums.base import ForumError, Priority, RefusedError, SignedOutError, Snapshot
from bot.forums.naming import community_label
from pipeline.clock import DAY, MINUTE
from pipeline.ledger import backfills, erasures, intake
from pipeline.queue import EventBatch

log = structlog.get_logger()

_LONGEST_BACKOFF_S = 2 * MINUTE
_REFUSED_BACKOFF_S = 5 * MINUTE
_FAILURES_TOLERATED = 2  # In a row, before it is a fault. Forums drop a request now and then.
_SAMPLE_PAGES = 5  # Long slices keep more of each conversation than short ones.
_SAMPLING_CLEARS_S = 10 * MINUTE


class Poller:
    def __init__(self, context: Context, followed: FollowedForum, trainer: Trainer, community: str) -> None:
        self._context = context
        self._followed = followed
        self._forum = followed.forum
        self._trainer = trainer
        self._community = community
        self._feeds = [feed for feed in followed.feeds if feed.community == community]  # Posts first.
        cursors = [self._cursor(feed) for feed in self._feeds]
        self._needs_backfill = not any(cursors) or backfills.is_unfinished(context.ledger, community)
        self._rescanners = {
            feed.kind: Rescanner(context, followed, feed, cursor or context.clock.now())
            for feed, cursor in zip(self._feeds, cursors, strict=True)
        }

    async def run(self) -> None:
        await run_together([self._poll_for_ever, *(each.run for each in self._rescanners.values())])

    async def _poll_for_ever(self) -> None:
        clock = self._context.clock
        while True:
            for feed in self._feeds:  # Posts first, so that a comment finds its post recorded.
                if feed.is_due(clock.now()):
                    await self._attempt(feed)
            await clock.sleep(min(feed.wait_s(clock.now()) for feed in self._feeds))

    async def _attempt(self, feed: Feed) -> None:
        try:
            await (self._backfill() if self._needs_backfill else self._poll(feed))
        except ForumError as error:
            self._back_off(feed, error)
        else:
            self._context.health.recover(self._followed.part("sign-in"))

    def _back_off(self, feed: Feed, error: ForumError) -> None:
        health, now = self._context.health, self._context.clock.now()
        feed.record_failure(now, refused=isinstance(error, RefusedError))
        feed.schedule(
            now, _REFUSED_BACKOFF_S if feed.refused else min(_LONGEST_BACKOFF_S, 2 ** (feed.failures - 1))
        )
        if isinstance(error, SignedOutError):
            health.fail(self._followed.part("sign-in"), str(error))
        elif feed.refused or feed.failures > _FAILURES_TOLERATED:
            health.fail(str(feed), str(error), feed.community)

    async def _backfill(self) -> None:
        began, results = await backfill_community(self._context, self._followed, self._trainer, self._feeds)
        self._needs_backfill = False
        for feed, result in zip(self._feeds, results, strict=True):
            self._record_poll(feed, result, began, new_items=0)
            feed.schedule(began, self._followed.pacer().interval_s(feed))

    async def _poll(self, feed: Feed) -> None:
        began, cursor, limits = self._context.clock.now(), self._cursor(feed), self._forum.limits
        read = partial(page_down, self._forum, feed, partial(self._is_old, cursor), priority=Priority.POLL)
        ration_per_s = self._followed.pacer().ration(feed)  # In requests. None unless it is sampled.
        if ration_per_s:
            result = await read(most_pages=_SAMPLE_PAGES)
        else:
            result = await read(first_page_size=self._first_page_size(feed, began))
        cursor = self._cursor(feed)  # Earlier batches may have been recorded while the requests waited.
        queued = await self._queue_new_items(feed, result, cursor)
        traffic: float = queued
        if cursor and result.is_cut_short and ration_per_s:
            self._report_sampling(feed, cursor, result.reached)
            traffic = _items_per_s(result.times, began) * (began - (feed.polled_at or began))
        else:
            self._report_any_overflow(feed, result, cursor)
            self._clear_old_sampling(feed, began)
        self._record_poll(feed, result, began, new_items=traffic)
        if ration_per_s:
            feed.schedule(began, (result.pages + queued * limits.requests_per_reread) / ration_per_s)
        else:
            feed.schedule(began, self._followed.pacer().interval_s(feed))

    def _record_poll(self, feed: Feed, result: PollResult, began: float, *, new_items: float) -> None:
        context, limits = self._context, self._forum.limits
        if feed.polled_at is None:
            feed.items_per_s = _items_per_s(result.times[-limits.page_size :], began)
        feed.record_poll(new_items, began, limits)
        if feed.kind == "post":  # Moderators can turn a channel on at any time.
            channels = effective_settings(context.config, context.ledger, feed.community).channels
            feed.acted_on = any(channel.enabled for channel in channels.values())
        self._rescanners[feed.kind].record_poll(result, began)
        context.health.recover(str(feed))

    def _first_page_size(self, feed: Feed, now: float) -> int:
        """Return twice what is expected. Small pages spare the server, and keep a quiet daemon's CPU low."""
        limits = self._forum.limits
        if feed.polled_at is None:
            return limits.page_size
        expected = feed.items_per_s * max(0, now - feed.polled_at)
        return min(limits.page_size, int(2 * (overlap(limits) + expected)))

    def _is_old(self, cursor: float | None, snapshot: Snapshot) -> bool:
        context, item = self._context, snapshot.item
        if item.created == cursor:  # Many items can share a second.
            return bool(intake.handled(context.ledger, [item.name], context.clock.now()))
        return cursor is not None and item.created < cursor

    async def _queue_new_items(self, feed: Feed, result: PollResult, cursor: float | None) -> int:
        """Return how many of them the previous poll had not queued."""
        context = self._context
        # An item that resurfaces after the retention window would have its text purged at once.
        oldest = context.clock.now() - context.config.forecast.retention_days * DAY
        snapshots = [snapshot for snapshot in result.snapshots if snapshot.item.created >= oldest]
        items = [record.item for record in await screening.new_records(context, feed.community, snapshots)]
        if items:
            await context.queue.events.add(EventBatch(items=items))
        self._rescanners[feed.kind].record_new_items(items, read_until=cursor or 0)
        # While the forecaster is behind, the same items come again. They are no sign of more traffic.
        earlier, feed.queued = feed.queued, frozenset(item.name for item in items)
        return len(feed.queued - earlier)

    def _report_any_overflow(self, feed: Feed, result: PollResult, cursor: float | None) -> None:
        if cursor is None or not result.is_cut_short:
            return
        newer = [time for time in result.times if time > cursor]
        if newer and len(result.times) - len(newer) < overlap(self._forum.limits):
            gap = intake.Gap(feed.community, feed.kind, cursor, newer[0], "overflow")
            intake.record_gap(self._context.ledger, gap)
            log.warning("listing.gap", listing=str(feed), since=cursor, until=newer[0])

    def _report_sampling(self, feed: Feed, since: float, until: float) -> None:
        feed.sampling = (feed.sampling[0] if feed.sampling else since, max(since, until))
        intake.record_gap(
            self._context.ledger, intake.Gap(feed.community, feed.kind, *feed.sampling, "sampling")
        )
        why = "there are more comments than the quota allows, so only a sample is read"
        self._context.health.fail(f"{community_label(feed.community)} sampling", why, feed.community)

    def _clear_old_sampling(self, feed: Feed, now: float) -> None:
        if feed.sampling and now - feed.sampling[1] > _SAMPLING_CLEARS_S:
            feed.sampling = None
            self._context.health.recover(f"{community_label(feed.community)} sampling")

    def _cursor(self, feed: Feed) -> float | None:
        """Return the posting time up to which the listing has been recorded, or None if it never was."""
        ledger, now = self._context.ledger, self._context.clock.now()
        newest = intake.cursor(ledger, feed.community, feed.kind, now + TOLERANCE_S)
        return newest or erasures.latest(ledger, feed.community)


def _items_per_s(times: list[float], now: float) -> float:
    """Return the rate of the items posted at these times, oldest first."""
    return len(times) / max(1, now - times[0]) if times else 0
