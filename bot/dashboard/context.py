"""The data that every page needs: the ledger, the config, the viewer, and the request's parameters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from multidict import MultiMapping

from bot.actions import pausing
from bot.config.community import CommunitySettings
from bot.config.overrides import effective_settings
from bot.config.root import Config
from bot.dashboard.access import Viewer
from pipeline.clock import Clock
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, browsing, items, origin
from pipeline.models.cache import ModelCache
from pipeline.names import InvalidNameError, match_community

T = TypeVar("T", bound=str)

# These say where in one community's page the visitor is, and mean nothing in another's.
_NOT_CARRIED_OVER = {"r", "before", "saved"}


class NotFoundError(Exception):
    """The message is shown to the visitor. It is the same for what is absent and for what is not theirs."""


@dataclass(kw_only=True)
class PageContext:
    """`community` is the selected one. It is always one that the viewer may open, or "" if there is none."""

    ledger: Ledger
    config: Config
    clock: Clock | None  # The daemon's, if it is the daemon that serves.
    viewer: Viewer
    path: str
    query: MultiMapping[str]
    item_name: str = ""  # On an item's page.

    def __post_init__(self) -> None:
        recorded = items.communities(self.ledger)
        followed = self.config.followed if self.clock or not recorded else ()
        known = dict.fromkeys([*followed, *recorded])
        self.communities = [name for name in known if self.viewer.may_open(name)]
        self.item = items.find(self.ledger, [self.item_name]).get(self.item_name)
        self.community = self._selected_community()

    def _selected_community(self) -> str:
        if self.item_name:
            if self.item is None or not self.viewer.may_open(self.item.community):
                raise NotFoundError("There is no such post or comment in your communities.")
            return self.item.community
        if not self.query.get("r"):
            return next(iter(self.communities), "")
        with suppress(InvalidNameError):
            name = match_community(self.query["r"], self.communities)
            if name in self.communities:
                return name
        raise NotFoundError("That is not one of your communities.")

    @cached_property
    def models(self) -> ModelCache:
        return ModelCache(self.ledger)

    @cached_property
    def demo(self) -> origin.Origin | None:
        return origin.of(self.ledger.data_dir)

    @cached_property
    def settings(self) -> CommunitySettings:
        return effective_settings(self.config, self.ledger, self.community)

    @cached_property
    def now(self) -> float:
        """The daemon's time or, with no daemon, the time of the community's newest item."""
        return self.clock.now() if self.clock else browsing.last_item_time(self.ledger, self.community)

    @property
    def pauses(self) -> list[str]:
        """Each pause that is in force, in words."""
        return pausing.in_words(self.ledger, self.community, self.now, self.settings.time_zone)

    def local_time(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, ZoneInfo(self.settings.time_zone))

    def date_time(self, seconds: float) -> str:
        """Return a time in the team's zone, such as "3 May 2026, 14:05 CEST"."""
        at = self.local_time(seconds)
        return f"{at.day} {at:%b %Y, %H:%M %Z}"

    def choice(self, key: str, options: Sequence[T]) -> T:
        """Return the option that a query parameter names, or else the first option."""
        return next((option for option in options if option == self.query.get(key)), options[0])

    def number(self, key: str, low: float, high: float) -> float | None:
        """Return a numeric query parameter, or None if it is absent. Raises UpdraftError for a bad one."""
        if not self.query.get(key):
            return None
        with suppress(ValueError):
            number = float(self.query[key])
            if low <= number <= high:
                return number
        raise UpdraftError(f"“{key}” must be a number from {low:,} to {high:,}.")

    def link(self, path: str, **query: object) -> str:
        """Return a dashboard address that keeps the selected community. Empty parameters are left out."""
        given = {"r": self.community if len(self.communities) > 1 else ""} | query
        kept = {key: value for key, value in given.items() if value not in ("", None)}
        return f"{path}?{urlencode(kept, doseq=True)}".removesuffix("?")

    def same_page(self, **changes: object) -> str:
        """Return this page's address, with its tab and its input, but with some parameters changed."""
        if self.item_name:
            return self.link("/", **changes)
        kept = {key: self.query.getall(key) for key in self.query if key not in _NOT_CARRIED_OVER}
        given = {"r": self.community} | kept | changes
        return f"{self.path}?{urlencode({key: value for key, value in given.items() if value}, doseq=True)}"
