"""What the daemon's workers share."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.config.root import Config
from bot.daemon.forum_clock import ForumClock
from bot.daemon.health import Health
from bot.daemon.pacing import Feed, Pacer
from bot.forums.base import Forum
from pipeline.engine import Engine
from pipeline.ledger import Ledger
from pipeline.queue import Queue

_BACKFILLS_AT_ONCE = 2  # Each holds all its pages in memory.
_FAILURES_FOR_OUTAGE = 3  # So many listings, each failing twice, are more than a few broken communities.


@dataclass(frozen=True, kw_only=True)
class Context:
    config: Config
    clock: ForumClock
    forums: Mapping[str, Forum]  # By followed community.
    alert_urls: Mapping[str, list[str]]  # Apprise addresses, by community. They are secrets.
    queue: Queue
    ledger: Ledger
    engine: Engine
    health: Health

    def forum_of(self, community: str) -> Forum:
        """Return the forum of a followed community. Raises KeyError for any other."""
        return self.forums[community]


@dataclass(frozen=True, kw_only=True)
class FollowedForum:
    """A forum, with the state that the daemon keeps apart for each."""

    forum: Forum
    feeds: Sequence[Feed]
    is_only_forum: bool
    signed_in: asyncio.Event = field(default_factory=asyncio.Event)
    backfill_slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_BACKFILLS_AT_ONCE))

    @property
    def communities(self) -> list[str]:
        return list(dict.fromkeys(feed.community for feed in self.feeds))

    @property
    def is_unreachable(self) -> bool:
        """Whether all its listings are failing, or several have begun to since the last poll that worked."""
        failing = [feed for feed in self.feeds if feed.failures > 1 or feed.refused]
        last_success = max(feed.polled_at or 0 for feed in self.feeds)
        recent = [feed for feed in failing if feed.failing_since > last_success and not feed.refused]
        return len(failing) == len(self.feeds) or len(recent) >= _FAILURES_FOR_OUTAGE

    def pacer(self) -> Pacer:
        return Pacer(self.feeds, self.forum.limits)

    def part(self, name: str) -> str:
        """Return the name under which a job or fault of this forum is reported."""
        return name if self.is_only_forum else f"{self.forum.name} {name}"
