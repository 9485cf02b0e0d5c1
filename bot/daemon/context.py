"""What the daemon's workers share."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.config.root import Config
from bot.daemon.health import Health
from bot.daemon.pacing import Feed
from bot.forums.base import Forum
from pipeline.clock import Clock
from pipeline.engine import Engine
from pipeline.ledger import Ledger
from pipeline.queue import Queue


@dataclass(frozen=True, kw_only=True)
class Context:
    config: Config
    clock: Clock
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

    @property
    def communities(self) -> list[str]:
        return list(dict.fromkeys(feed.community for feed in self.feeds))

    def part(self, name: str) -> str:
        """Return the name under which a job or fault of this forum is reported."""
        return name if self.is_only_forum else f"{self.forum.name} {name}"
