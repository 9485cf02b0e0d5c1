"""What the daemon's workers share."""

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
    queue: Queue
    ledger: Ledger
    engine: Engine
    health: Health
