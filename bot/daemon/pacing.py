"""How often to poll each listing, given its traffic and the quota.

A listing first gets the requests that it needs to keep up. What is left after that, and after
settling, buys promptness: mostly for posts, and most of all for posts that the bot acts on.
When the quota cannot cover the needs, the busiest comment listings are rationed, and so sampled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.forums.base import Limits
from bot.forums.naming import community_label
from pipeline.clock import MINUTE
from pipeline.items import Kind

OVERLAP = 10  # Paging stops after this many familiar items in a row.

_PAGE_FILL = 0.75  # The share of a page that should be new at each poll. The rest is overlap and slack.
_SHARE = 0.9  # Of the quota. The rest is for actions and early readings.
_LEAST_SPARE = 0.05  # Of the quota, so that a busy listing cannot starve the quiet ones.
_SLOWDOWN = {"post": 1, "comment": 3}  # Times the forum's shortest interval.
_LONGEST_S = 5 * MINUTE
_HOPELESS_FAILURES = 120  # About four hours, by when a forecast is too late to be judged anyway.
_MEMORY_S = 30
_LONG_MEMORY_S = 10 * MINUTE  # The quota is reckoned over as long, and absorbs a shorter surge.


@dataclass(kw_only=True)
class Feed:
    """One listing: a community's posts, or its comments."""

    community: str
    kind: Kind
    acted_on: bool = False
    items_per_s: float = 0
    sustained_per_s: float = 0
    sampling: tuple[float, float] | None = None  # From when until when items have been skipped on purpose.
    polled_at: float | None = None  # The start of the last poll that succeeded.
    due_at: float = 0
    failures: int = 0  # In a row.
    refused: bool = False  # At the last poll, as when the community is private.
    queued: frozenset[str] = frozenset()  # By the last poll.

    def __str__(self) -> str:
        return f"{community_label(self.community)} {self.kind}s"

    @property
    def weight(self) -> float:
        return 0.05 if self.kind == "comment" else 1 if self.acted_on else 0.5

    def observe(self, fresh: float, now: float, limits: Limits) -> None:
        """Learn from a poll that found this many new items."""
        if self.polled_at is not None and (elapsed_s := now - self.polled_at) > 0:
            # A surge is believed at once, since a listing reaches back only so far.
            trust = 1 if fresh > 2 * limits.page_size else 1 - math.exp(-elapsed_s / _MEMORY_S)
            self.items_per_s += trust * (fresh / elapsed_s - self.items_per_s)
            trust = 1 - math.exp(-elapsed_s / _LONG_MEMORY_S)
            self.sustained_per_s += trust * (fresh / elapsed_s - self.sustained_per_s)
        self.polled_at, self.failures, self.refused = now, 0, False

    @property
    def is_shut(self) -> bool:
        """Whether it is no use waiting for it."""
        return self.refused or self.failures >= _HOPELESS_FAILURES

    def is_unread(self, now: float) -> bool:
        """Whether a backlog may be waiting in it, as after downtime or in an outage."""
        return (self.failures > 0 or self.due_at <= now) and now - (self.polled_at or 0) > 2 * _LONGEST_S

    def page_size(self, now: float, limits: Limits) -> int:
        """Enough for what is expected. Small pages keep a quiet daemon's CPU low."""
        if self.polled_at is None:
            return limits.page_size
        return min(limits.page_size, OVERLAP + 10 + int(2 * self.items_per_s * (now - self.polled_at)))


def interval_s(feed: Feed, feeds: Sequence[Feed], limits: Limits) -> float:
    settling = sum(other.items_per_s for other in feeds) * limits.requests_per_reread
    committed = settling + sum(_needed_per_s(other, limits) for other in feeds)
    spare = max(_LEAST_SPARE * limits.requests_per_s, _SHARE * limits.requests_per_s - committed)
    bought = spare * feed.weight / sum(other.weight for other in feeds)
    needed, most = _needed_per_s(feed, limits), 1 / (_SLOWDOWN[feed.kind] * limits.shortest_poll_s)
    return 1 / max(needed, min(needed + bought, most))


def is_overloaded(feeds: Sequence[Feed], limits: Limits) -> bool:
    return sum(_cost_per_s(feed, limits) for feed in feeds) > _SHARE * limits.requests_per_s


def ration_per_s(feed: Feed, feeds: Sequence[Feed], limits: Limits) -> float | None:
    """The requests that a listing may use for reading and settling, or None if it may have all it needs.

    Posts are never rationed. Comment listings share the rest equally, and a quiet one leaves its surplus.
    """
    if feed.kind == "post" or not is_overloaded(feeds, limits):
        return None
    posts = sum(_cost_per_s(other, limits) for other in feeds if other.kind == "post")
    left = max(_LEAST_SPARE * limits.requests_per_s, _SHARE * limits.requests_per_s - posts)
    costs = sorted((_cost_per_s(other, limits) for other in feeds if other.kind == "comment"), reverse=True)
    while len(costs) > 1 and costs[-1] <= left / len(costs):
        left -= costs.pop()
    return left / len(costs) if _cost_per_s(feed, limits) > left / len(costs) else None


def _cost_per_s(feed: Feed, limits: Limits) -> float:
    polling = max(feed.sustained_per_s / (_PAGE_FILL * limits.page_size), 1 / _LONGEST_S)
    return polling + feed.sustained_per_s * limits.requests_per_reread


def _needed_per_s(feed: Feed, limits: Limits) -> float:
    return max(feed.items_per_s / (_PAGE_FILL * limits.page_size), 1 / _LONGEST_S)
