"""How a forum's requests are shared among its listings, given their traffic.

Each listing first gets the polls that it needs to keep up, and settling gets its share. What is left goes to
rescans, and to polling sooner: mostly for posts, and most of all for posts that the bot acts on. When the
quota cannot cover the needs, the busiest comment listings are rationed, and only a sample of them is read.
`python -m benchmarks.soak load` measures the traffic that these numbers allow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.forums.base import Limits
from bot.forums.naming import community_label
from pipeline.clock import MINUTE
from pipeline.items import Kind

# Shares of a forum's request rate.
_USUAL_SHARE = 0.9  # For polls, rescans and settling. The rest is for actions and early readings.
_OVERLOAD_SHARE = 0.95  # When keeping up would take more than this, work is shed.
_QUIET_POLLS_SHARE = 0.6  # The most that quiet listings need in all, however many there are.
_LEAST_SPARE_SHARE = 0.05  # So that a busy listing cannot starve the quiet ones.

_RESCANS_SHARE_OF_SPARE = 0.7

# New items may fill this many pages between polls. Fewer leave more room for a surge before the listing
# overflows. More waste less, since each poll ends on a page that is only partly new.
_PAGES_PER_POLL = 2
_PAGES_PER_POLL_WHEN_SHORT = 4
_WASTED_PAGES_PER_POLL = 0.6

_LONGEST_INTERVAL_S = 5 * MINUTE  # Unless there are too many listings for that.
_COMMENT_SLOWDOWN = 3  # Nothing public is done on comments, so they are polled this much less often.
_HOPELESS_FAILURES = 120  # About four hours, by when a forecast is too late to be judged anyway.
_RECENT_S = 30
_SUSTAINED_S = 10 * MINUTE  # A quota is counted over as long, and absorbs a shorter surge.


@dataclass(kw_only=True)
class Feed:
    """The polling state of one listing: a community's posts, or its comments."""

    community: str
    kind: Kind
    acted_on: bool = False
    items_per_s: float = 0  # Over the last half minute or so.
    sustained_per_s: float = 0  # Over the last ten minutes or so.
    rescans_per_s: float = 0  # The requests that rescanning it in time would take.
    is_rescanning: bool = False
    sampling: tuple[float, float] | None = None  # From when until when items have been skipped on purpose.
    polled_at: float | None = None  # The start of the last poll that succeeded.
    interval_s: float = 0  # From the last attempt to the next.
    due_at: float = 0
    failures: int = 0  # In a row.
    failing_since: float = 0
    refused: bool = False  # At the last poll, as when the community is private.
    queued: frozenset[str] = frozenset()  # The names of the items that the last poll queued.

    def __str__(self) -> str:
        return f"{community_label(self.community)} {self.kind}s"

    @property
    def weight(self) -> float:
        """Its claim on the spare requests."""
        if self.kind == "comment":
            return 0.05
        return 1 if self.acted_on else 0.5

    @property
    def is_closed(self) -> bool:
        """Whether it is no use waiting for it to be read."""
        return self.refused or self.failures >= _HOPELESS_FAILURES

    def is_due(self, now: float) -> bool:
        clock_was_set_back = now < self.due_at - self.interval_s - MINUTE
        return now >= self.due_at or clock_was_set_back

    def wait_s(self, now: float) -> float:
        return 0 if self.is_due(now) else self.due_at - now

    def is_unread(self, now: float) -> bool:
        """Return whether a backlog may be waiting in it, as after downtime or in an outage."""
        overdue = now - (self.polled_at or 0) > 2 * max(_LONGEST_INTERVAL_S, self.interval_s)
        return overdue and (self.failures > 0 or self.is_due(now))

    def schedule(self, start: float, interval_s: float) -> None:
        self.interval_s = interval_s
        self.due_at = start + interval_s

    def record_poll(self, new_items: float, now: float, limits: Limits) -> None:
        """Update the estimates of its traffic."""
        if self.polled_at is not None and now > self.polled_at:
            elapsed_s = now - self.polled_at
            rate = new_items / elapsed_s
            if rate > self.items_per_s and new_items > 2 * limits.page_size:
                self.items_per_s = rate  # A surge is believed at once, since a listing reaches only so far.
            else:
                self.items_per_s += _weight(elapsed_s, _RECENT_S) * (rate - self.items_per_s)
            self.sustained_per_s += _weight(elapsed_s, _SUSTAINED_S) * (rate - self.sustained_per_s)
        self.polled_at = now
        self.failures = 0
        self.refused = False

    def record_failure(self, now: float, *, refused: bool) -> None:
        if not self.failures:
            self.failing_since = now
        self.failures += 1
        self.refused = refused


class Pacer:
    """The shares of one forum's listings at this moment. All rates are requests a second."""

    def __init__(self, feeds: Sequence[Feed], limits: Limits) -> None:
        self._feeds = feeds
        self._limits = limits
        self._slowest_polls = min(
            1 / _LONGEST_INTERVAL_S, _QUIET_POLLS_SHARE * limits.requests_per_s / len(feeds)
        )

    def interval_s(self, feed: Feed) -> float:
        """Return the time from one poll of a listing to the next."""
        pages, spare = self._plan()
        rescans = min(_RESCANS_SHARE_OF_SPARE * spare, sum(each.rescans_per_s for each in self._feeds))
        extra = (spare - rescans) * feed.weight / sum(each.weight for each in self._feeds)
        needed = self._polls(feed.items_per_s, pages)
        return 1 / max(needed, min(needed + extra, 1 / self._shortest_interval_s(feed)))

    def rescan_slowdown(self) -> float:
        """Return how many times less often than they should be listings can be rescanned, 1 or more."""
        _, spare = self._plan()
        return max(1, sum(feed.rescans_per_s for feed in self._feeds) / (_RESCANS_SHARE_OF_SPARE * spare))

    def is_overloaded(self) -> bool:
        return sum(map(self._least_cost, self._feeds)) > _OVERLOAD_SHARE * self._limits.requests_per_s

    def ration(self, feed: Feed) -> float | None:
        """Return the rate that a listing may use for reading and settling, or None if it needs no ration.

        Posts are never rationed. Comment listings share the rest equally, and a quiet one leaves its surplus.
        """
        if feed.kind == "post" or not self.is_overloaded():
            return None
        allowed = self._limits.requests_per_s
        posts = sum(self._least_cost(each) for each in self._feeds if each.kind == "post")
        left = max(_LEAST_SPARE_SHARE * allowed, _USUAL_SHARE * allowed - posts)
        costs = sorted(
            (self._least_cost(each) for each in self._feeds if each.kind == "comment"), reverse=True
        )
        while len(costs) > 1 and costs[-1] <= left / len(costs):
            left -= costs.pop()
        equal_share = left / len(costs)
        return equal_share if self._least_cost(feed) > equal_share else None

    def _plan(self) -> tuple[int, float]:
        """Return the pages of new items for each poll, and the rate that is then to spare."""
        allowed = self._limits.requests_per_s
        for pages in (_PAGES_PER_POLL, _PAGES_PER_POLL_WHEN_SHORT):
            spare = _USUAL_SHARE * allowed - sum(self._cost(feed.items_per_s, pages) for feed in self._feeds)
            if spare >= _LEAST_SPARE_SHARE * allowed:
                return pages, spare
        return _PAGES_PER_POLL_WHEN_SHORT, _LEAST_SPARE_SHARE * allowed

    def _shortest_interval_s(self, feed: Feed) -> float:
        """Where the forum asks it, a quiet listing is polled only about as often as it gains an item."""
        busy_s = self._limits.shortest_poll_s * (_COMMENT_SLOWDOWN if feed.kind == "comment" else 1)
        between_items_s = 1 / feed.items_per_s if feed.items_per_s else math.inf
        return max(busy_s, min(between_items_s, self._limits.quiet_poll_s))

    def _polls(self, items_per_s: float, pages: int) -> float:
        return max(items_per_s / (pages * self._limits.page_size), self._slowest_polls)

    def _cost(self, items_per_s: float, pages: int) -> float:
        """Return the rate needed to read and settle this much traffic."""
        polls = self._polls(items_per_s, pages)
        reading = max(polls, items_per_s / self._limits.page_size + _WASTED_PAGES_PER_POLL * polls)
        return reading + items_per_s * self._limits.requests_per_reread

    def _least_cost(self, feed: Feed) -> float:
        return self._cost(feed.sustained_per_s, _PAGES_PER_POLL_WHEN_SHORT)


def _weight(elapsed_s: float, memory_s: float) -> float:
    """Return the weight of a new observation in an exponential moving average."""
    return 1 - math.exp(-elapsed_s / memory_s)
