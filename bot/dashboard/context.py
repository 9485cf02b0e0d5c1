"""The data that every page needs: the ledger, the config, and the request's parameters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

from bot.config.alerts import AlertSettings
from bot.config.community import CommunitySettings
from bot.config.root import Config
from pipeline.clock import Clock
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, browsing, items, origin, pauses
from pipeline.models.cache import ModelCache

T = TypeVar("T", bound=str)


class NotFoundError(Exception):
    """The message is shown to the visitor."""


@dataclass
class PageContext:
    ledger: Ledger
    config: Config
    clock: Clock | None  # The daemon's, if it is the daemon that serves.
    query: Mapping[str, str]

    def __post_init__(self) -> None:
        self.models = ModelCache(self.ledger)
        self.demo = origin.of(self.ledger.data_dir)
        recorded = items.communities(self.ledger)
        followed = self.config.followed if self.clock or not recorded else ()
        self.communities = list(dict.fromkeys([*followed, *recorded]))
        self.community = self.query.get("r", "").lower() or next(iter(self.communities), "")
        if self.community and self.community not in self.communities:
            raise NotFoundError("Updraft has no record of that community.")

    @property
    def now(self) -> float:
        """The daemon's time or, with no daemon, the time of the community's newest item."""
        return self.clock.now() if self.clock else browsing.last_item_time(self.ledger, self.community)

    @property
    def paused(self) -> bool:
        return self.community in pauses.current(self.ledger)

    def alert_settings(self, signal: str) -> AlertSettings:
        return self.config.followed.get(self.community, CommunitySettings()).alerts[signal]

    def choice(self, key: str, options: Sequence[T]) -> T:
        """Return the option that a query parameter names, or else the first option."""
        return next((option for option in options if option == self.query.get(key)), options[0])

    def number(self, key: str, low: float, high: float) -> float | None:
        if not (given := self.query.get(key)):
            return None
        with suppress(ValueError):
            if low <= float(given) <= high:
                return float(given)
        raise UpdraftError(f"“{key}” must be a number from {low:,} to {high:,}.")

    def link(self, path: str, **query: object) -> str:
        """Return a dashboard address that keeps the selected community."""
        given = {"r": self.community if len(self.communities) > 1 else ""} | query
        return f"{path}?{urlencode({key: value for key, value in given.items() if value})}".rstrip("?")
