"""The interface by which a public channel says what to write on a post."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from bot.config.channels import PublicChannelSettings
from pipeline.ledger.actions import Action


class Content(NamedTuple):
    text: str  # Its placeholders may be unfilled. Empty text removes what the bot wrote before.
    template_id: str = ""  # Of the forum's flair template.


class PublicChannel(Protocol):
    @property
    def settings(self) -> PublicChannelSettings: ...

    def first_content(self, chance: float) -> Content:
        """Return what to write on a post whose chance of being popular has reached the threshold."""

    def updated_content(self, chance: float, last: Action) -> Content | None:
        """Return what should replace the last write, or None if the channel ignores later forecasts."""

    def final_text(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        """Return the text to leave once the post has settled, or None to leave it as it is."""
