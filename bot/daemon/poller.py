"""Follows one community's listings, and queues what the ledger has not seen.

Every poll reads down to the ledger's own newest item. So a batch that is lost with Redis or the
process is fetched again, and one that is queued twice is recorded once.
"""

from collections.abc import Iterable
from functools import partial

import structlog
from msgspec.structs import replace

from bot.actions.channels.flair import is_bot_flair
from bot.daemon.context import Context, FollowedForum
from bot.daemon.pacing import OVERLAP, Feed, interval_s, is_overloaded, ration_per_s
from bot.daemon.paging import PollResult, page_down
from bot.forums.base import ForumError, Priority, RefusedError, SignedOutError, Snapshot
from bot.forums.naming import community_label
from pipeline.clock import MINUTE
from pipeline.items import Item, Record
from pipeline.ledger import erasures, intake
from pipeline.ledger.connection import is_outage
from pipeline.queue import Batch
from pipeline.replay import backfill

log = structlog.get_logger()

_LONGEST_BACKOFF_S = 2 * MINUTE
_REFUSED_S = 5 * MINUTE
_DEEP_EVERY_S = 10 * MINUTE
_DEEP_EVERY_POLLS = 30
_SAMPLE_PAGES = 5  # Long slices keep more of each conversation than short ones.
_SAMPLING_ENDS_S = 10 * MINUTE


class Poller:
    def __init__(self, context: Context, followed: FollowedForum, community: str) -> None:
        self._context, self._community, self._all_feeds = context, community, followed.feeds
        self._forum, self._sign_in_part = followed.forum, followed.part("sign-in")
        self._feeds = [feed for feed in followed.feeds if feed.community == community]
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
            if is_overloaded(self._all_feeds, self._forum.limits):
                continue
            for feed in self._feeds:
                if not feed.failures and (cursor := self._cursor(feed)) is not None:
                    horizon = min(cursor, context.clock.now() - context.config.forecast.settle_after_s)
                    try:
                        result = await page_down(
                            self._forum, feed, partial(_older_than, horizon), priority=Priority.SPARE
                        )
                    except ForumError:
                        continue  # Ordinary polls report what is wrong.
                    await self._accept(feed, result, cursor)

    async def _poll_or_back_off(self, feed: Feed) -> None:
        context, began = self._context, self._context.clock.now()
        try:
            rest_s = await (self._backfill() if self._new else self._poll(feed))
        except ForumError as error:
            feed.failures, feed.refused = feed.failures + 1, isinstance(error, RefusedError)
            wait_s = min(_LONGEST_BACKOFF_S, 2 ** (feed.failures - 1))
            feed.due_at = context.clock.now() + (_REFUSED_S if feed.refused else wait_s)
            if isinstance(error, SignedOutError):
                context.health.fail(self._sign_in_part, str(error))
            elif feed.refused or feed.failures > 2:  # Reddit drops a request now and then.
                context.health.fail(str(feed), str(error), feed.community)
        else:
            self._polls += 1
            feed.due_at = began + (rest_s or interval_s(feed, self._all_feeds, self._forum.limits))
            context.health.recover(str(feed))
            context.health.recover(self._sign_in_part)

    async def _poll(self, feed: Feed) -> float | None:
        """Returns how long a rationed listing must now rest."""
        context, cursor, began = self._context, self._cursor(feed), self._context.clock.now()

        def familiar(snapshot: Snapshot) -> bool:
            if snapshot.item.created == cursor:  # Many items can share a second.
                return bool(intake.handled(context.ledger, [snapshot.item.name], context.clock.now()))
            return cursor is not None and snapshot.item.created < cursor

        limits = self._forum.limits
        read = partial(page_down, self._forum, feed, familiar, priority=Priority.POLL)
        ration = ration_per_s(feed, self._all_feeds, self._forum.limits)
        result = await (
            read(most_pages=_SAMPLE_PAGES) if ration else read(first_page=feed.page_size(began, limits))
        )
        if feed.polled_at is None:
            feed.items_per_s = _recent_rate(result, context.clock.now(), limits.page_size)
        if ration and cursor and result.cut_short and result.snapshots[0].item.created >= cursor:
            fresh = await self._accept(feed, replace(result, exhausted=False), cursor)
            feed.observe(
                _recent_rate(result, began, most=len(result.snapshots)) * (began - (feed.polled_at or began)),
                began,
                limits,
            )
            self._report_sampling(feed, cursor, result.snapshots[0].item.created)
        else:
            feed.observe(fresh := await self._accept(feed, result, cursor), began, limits)
            if feed.sampling and began - feed.sampling[1] > _SAMPLING_ENDS_S:
                feed.sampling = None
                context.health.recover(f"{community_label(feed.community)} sampling")
        return (result.pages + fresh * limits.requests_per_reread) / ration if ration else None

    def _report_sampling(self, feed: Feed, since: float, until: float) -> None:
        context = self._context
        feed.sampling = (feed.sampling[0] if feed.sampling else since, until)
        intake.record_gap(context.ledger, intake.Gap(feed.community, feed.kind, *feed.sampling, "sampling"))
        why = "there are more comments than the quota allows, so only a sample is read"
        context.health.fail(f"{community_label(feed.community)} sampling", why, feed.community)

    async def _accept(self, feed: Feed, result: PollResult, cursor: float | None) -> int:
        """Queue what is new in the result, and return how much that is."""
        context, snapshots = self._context, result.snapshots
        if cursor is not None:
            if result.cut_short:
                self._report_any_gap(feed, snapshots, cursor)
            resurfaced = cursor - context.config.forecast.settle_after_s
            snapshots = [snapshot for snapshot in snapshots if snapshot.item.created >= resurfaced]
        handled = intake.handled(
            context.ledger, (snapshot.item.name for snapshot in snapshots), context.clock.now()
        )
        fresh = await self._learnable(snapshot for snapshot in snapshots if snapshot.item.name not in handled)
        if fresh:
            await context.queue.events.add(Batch(items=[item for item, _ in fresh]))
        # While the forecaster is behind, the same items come again. They are no sign of more traffic.
        earlier, feed.queued = feed.queued, frozenset(item.name for item, _ in fresh)
        return len(feed.queued - earlier)

    def _report_any_gap(self, feed: Feed, snapshots: list[Snapshot], cursor: float) -> None:
        unbroken = [snapshot.item.created for snapshot in snapshots if snapshot.item.created > cursor]
        if len(snapshots) - len(unbroken) < OVERLAP and unbroken:
            gap = intake.Gap(feed.community, feed.kind, cursor, unbroken[0], "overflow")
            intake.record_gap(self._context.ledger, gap)
            log.warning("listing.gap", listing=str(feed), since=cursor, until=unbroken[0])

    async def _backfill(self) -> None:
        """Learn from all that the listings still hold. What has yet to settle takes the usual path."""
        context, began = self._context, self._context.clock.now()
        results = [
            await page_down(self._forum, feed, lambda _: False, priority=Priority.POLL)
            for feed in self._feeds
        ]
        found = await self._learnable(snapshot for result in results for snapshot in result.snapshots)
        found.sort(key=lambda pair: pair[0].created)
        settled_before = began - context.config.forecast.settle_after_s
        old = [
            Record(item, seen.score, seen.comments) for item, seen in found if item.created <= settled_before
        ]
        try:
            backfill(context.engine, old, context.clock.now())
        except Exception as error:  # The usual path can set aside an item that raises, and keep the rest.
            if is_outage(error):
                raise
            log.exception("backfill.failed", community=self._community)
            old = []
        if young := [item for item, _ in found[len(old) :]]:
            await context.queue.events.add(Batch(items=young))
        for feed, result in zip(self._feeds, results, strict=True):
            feed.items_per_s = _recent_rate(result, began, self._forum.limits.page_size)
            feed.polled_at, feed.failures = began, 0
        self._new = False
        log.info("community.backfilled", community=self._community, settled=len(old), pending=len(young))

    async def _learnable(self, snapshots: Iterable[Snapshot]) -> list[tuple[Item, Snapshot]]:
        """Without what is gone or was forgotten, and without the bot's own words and flair."""
        account = (await self._forum.sign_in()).lower()
        flair = self._context.config.followed[self._community].flair
        erased_at = erasures.latest(self._context.ledger, self._community) or 0
        return [
            (
                replace(seen.item, flair="") if seen.item.flair and is_bot_flair(flair, seen) else seen.item,
                seen,
            )
            for seen in snapshots
            if not seen.gone and seen.item.author.lower() != account and seen.item.created > erased_at
        ]

    def _cursor(self, feed: Feed) -> float | None:
        # A little ahead, in case our clock is behind Reddit's.
        ledger, ahead = self._context.ledger, self._context.clock.now() + MINUTE
        return intake.cursor(ledger, feed.community, feed.kind, ahead) or erasures.latest(
            ledger, feed.community
        )


def _older_than(moment: float, snapshot: Snapshot) -> bool:
    return snapshot.item.created < moment


def _recent_rate(result: PollResult, now: float, most: int) -> float:
    recent = result.snapshots[-most:]
    return len(recent) / max(1, now - recent[0].item.created) if recent else 0
