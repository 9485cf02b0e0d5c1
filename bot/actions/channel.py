"""What every channel has in common.

A channel is one file with a subclass of Channel, whose fields are its settings, and one field of
`bot.config.Subreddit`, whose name becomes the channel's name in the config and the ledger.
"""

from abc import abstractmethod
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from bot.actions.wording import Wording, fill
from pipeline.items import Forecast, Item, kind_of
from pipeline.settings import Duration, Section

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery


class WithheldError(Exception):
    """The action should not be taken after all. The message is recorded as the reason."""


class Channel(Section):
    public: ClassVar[bool] = True  # Voters see it, so some items are kept from it for comparison.

    enabled: bool = False
    threshold: float = Field(default=0.6, ge=0, le=1)
    stale_after: Duration = timedelta(minutes=90)
    text: Wording

    def cause(self, forecast: Forecast) -> str | None:
        """What in the forecast calls for this channel, if anything."""
        if kind_of(forecast.name) == "post" and forecast.p_popular >= self.threshold:
            return f"{forecast.p_popular:.0%} likely to be popular, and the threshold is {self.threshold:.0%}"
        return None

    def objection(self, item: Item) -> str | None:
        """A reason not to act that is plain without asking the forum."""
        return None

    def draft(self, item: Item, forecast: Forecast) -> str:
        return fill(self.text, item, forecast)

    @abstractmethod
    async def deliver(self, delivery: "Delivery") -> None:
        """Make each write through `delivery.once`. After a fault, this is called again from the top."""
