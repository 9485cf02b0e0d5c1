"""What the daemon's workers share."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.config.root import Config
from bot.daemon.health import Health
from bot.forums.base import Forum
from pipeline.clock import Clock
from pipeline.engine import Engine
from pipeline.ledger import Ledger
from pipeline.queue import Queue


@dataclass(frozen=True, kw_only=True)
class Context:
    config: Config
    clock: Clock
    forum: Forum
    forums: Mapping[str, Forum]  # By followed community.
    queue: Queue
    ledger: Ledger
    engine: Engine
    health: Health

    def forum_of(self, community: str) -> Forum:
        """Return the forum of a followed community. Raises KeyError for any other."""
        return self.forums[community]
