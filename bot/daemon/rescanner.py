"""Reads a listing again below its top, for the items that enter it late.

A forum may list an item half a minute after its posting time, and a moderator may release one from the
spam filter days later. Either then stands at its original place, which polls have already passed.
"""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from bot.daemon import screening
from bot.daemon.context import Context, FollowedForum
from bot.daemon.pacing import Feed
from bot.daemon.paging import PollResult, page_down
from bot.forums.base import ForumError, Priority
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.items import Item
from pipeline.ledger import intake
from pipeline.queue import EventBatch

log = structlog.get_logger()


class _Depth(NamedTuple):
    """Items that are this late are looked for after both so much time and so many polls."""

    lateness_s: float
    every_s: float
    every_polls: int


# A poll of a quiet listing reaches these depths anyway, and then no request is made.
_DEPTHS = (
    _Depth(5 * MINUTE, MINUTE, 1),
    _Depth(2 * DAY, 15 * MINUTE, 30),
    _Depth(14 * DAY, 12 * HOUR, 300),
)
_PAGES_BETWEEN_RESCANS = 3  # Of new items. A busy listing is rescanned sooner, before they leave its reach.
_LATENESS_REMEMBERED_S = 10 * MINUTE
_NEAR_THE_END = 0.9  # Of the lateness that a listing reaches. If some items are this late, others are later.


@dataclass
class _Coverage:
    """When a listing was last read down to one depth."""

    depth: _Depth
    read_at: float
    polls_since: int = 0

    @property
    def horizon(self) -> float:
        """The posting time down to which the next read must go, to leave no hole."""
        return self.read_at - self.depth.lateness_s


class Rescanner:
    def __init__(self, context: Context, followed: FollowedForum, feed: Feed, read_until: float) -> None:
        """`read_until` is the time up to which the listing has been followed."""
        self._context = context
        self._followed = followed
        self._feed = feed
        # An earlier run may have stopped just short of a rescan, so the first is taken to be due.
        self._coverage = [_Coverage(depth, read_until - depth.every_s) for depth in _DEPTHS]
        self._recent = self._coverage[0]
        self._gap_since: float | None = None
        self._lateness_s = 0.0  # The most by which an item has lately been listed late.
        self._late_seen_at = -math.inf
        self._due: asyncio.Queue[_Coverage] = asyncio.Queue()
        # The feed outlives the workers, whose last poll may have asked for a rescan that never began.
        feed.is_rescanning = False

    def record_poll(self, result: PollResult, began: float) -> None:
        """Note how deep a poll went, and start a rescan if one is due."""
        feed = self._feed
        for coverage in self._coverage:
            coverage.polls_since += 1
        self._record_read(result, began, reached_end=result.is_whole)
        if not self._recent.polls_since:
            feed.rescans_per_s = 0
        due = [coverage for coverage in self._coverage if self._is_due(coverage, began)]
        if due and not feed.is_rescanning and not feed.sampling:
            feed.is_rescanning = True
            self._due.put_nowait(due[-1])

    def record_new_items(self, items: Iterable[Item], read_until: float) -> None:
        """Note how late these items were listed. The listing had been read until this time without them."""
        now = self._context.clock.now()
        lateness_s = max(
            (read_until - item.created for item in items if item.name not in self._feed.queued), default=0
        )
        is_remembered = now - self._late_seen_at < _LATENESS_REMEMBERED_S
        if lateness_s > 0 and (not is_remembered or lateness_s >= self._lateness_s):
            self._lateness_s, self._late_seen_at = lateness_s, now

    async def run(self) -> None:
        try:
            while True:
                await self._rescan(await self._due.get())
                self._feed.is_rescanning = False
        finally:
            self._feed.is_rescanning = False

    def _is_due(self, coverage: _Coverage, now: float) -> bool:
        if coverage.polls_since < coverage.depth.every_polls:
            return False
        # Half a poll early, since the next chance is a whole poll later.
        waited_s = abs(now - coverage.read_at) + self._feed.interval_s / 2
        every_s = self._recent_every_s() if coverage is self._recent else coverage.depth.every_s
        return waited_s >= every_s and waited_s >= every_s * self._followed.pacer().rescan_slowdown()

    def _recent_every_s(self) -> float:
        items = _PAGES_BETWEEN_RESCANS * self._followed.forum.limits.page_size
        every_s = self._recent.depth.every_s
        return items / self._feed.items_per_s if self._feed.items_per_s * every_s > items else every_s

    async def _rescan(self, coverage: _Coverage) -> None:
        context, feed, horizon = self._context, self._feed, coverage.horizon
        began = context.clock.now()
        # Recent items may be about to leave the listing. Older ones can wait for spare requests.
        is_urgent = coverage is self._recent and self._followed.pacer().rescan_slowdown() == 1
        try:
            result = await page_down(
                self._followed.forum,
                feed,
                lambda snapshot: snapshot.item.created < horizon,
                priority=Priority.POLL if is_urgent else Priority.SPARE,
            )
            # Anything newer is the next poll's. Queued from here, it would hide the traffic from the pacer.
            newest = intake.cursor(context.ledger, feed.community, feed.kind, began) or began
            passed = [seen for seen in result.snapshots if horizon <= seen.item.created <= newest]
            late = [record.item for record in await screening.new_records(context, feed.community, passed)]
        except ForumError:
            return  # The polls report what is wrong, and the next that succeeds starts this again.
        if late:
            await context.queue.events.add(EventBatch(items=late))
            log.debug("listing.late_items", listing=str(feed), items=len(late))
        if coverage is self._recent:
            feed.rescans_per_s = result.pages / max(self._recent_every_s(), feed.interval_s)
            # After a long wait, the previous rescan came before these items. They were late all the same.
            just_after = min((item.created + 1 for item in late), default=0)
            self.record_new_items(late, max(coverage.read_at, just_after))
            self._report_any_gap(result, began)
        self._record_read(result, began, reached_end=result.is_whole or result.exhausted)

    def _record_read(self, result: PollResult, began: float, *, reached_end: bool) -> None:
        for coverage in self._coverage:
            if reached_end or result.reached < coverage.horizon:
                coverage.read_at, coverage.polls_since = began, 0

    def _report_any_gap(self, result: PollResult, now: float) -> None:
        """Record a gap if items are listed so late that some leave the listing's reach before they appear."""
        feed, previous_read_at = self._feed, self._recent.read_at
        # What has left the listing since the previous rescan was at least this old when that one read it.
        covered_s = previous_read_at - result.reached
        is_too_late = (
            now - self._late_seen_at < _LATENESS_REMEMBERED_S
            and self._lateness_s >= _NEAR_THE_END * covered_s
        )
        # A short listing ends too, but no recorded item lies beyond its end.
        beyond = intake.cursor(self._context.ledger, feed.community, feed.kind, result.reached - 1)
        if not is_too_late or not result.is_cut_short or beyond is None:
            self._gap_since = None
            return
        if self._gap_since is None:
            self._gap_since = previous_read_at - (now - result.reached)
            log.warning("listing.gap", listing=str(feed), since=self._gap_since, why="items are listed late")
        gap = intake.Gap(feed.community, feed.kind, self._gap_since, now, "late")
        intake.record_gap(self._context.ledger, gap)
