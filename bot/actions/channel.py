"""What channels have in common. Each is one file.

A private one is a module in `bot.actions.private` that defines an OUTLET. A public one is a module in
`bot.actions.public` whose CHANNEL subclasses Channel, with its settings as fields.
"""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from pydantic import Field

from pipeline.items import Item
from pipeline.ledger.actions import Action
from pipeline.settings import Duration, Section

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

SWITCHED_OFF = "switched off"
PAUSED = "paused"
STALE = "stale"
GONE = "deleted or removed"
UNSHOWN = "unshown for comparison"

Load = Literal["alert", "notice", "digest"]


class WithheldError(Exception):
    """The action should not be taken after all. The message is recorded as the reason."""


class Need(NamedTuple):
    """What the forum must grant, for `updraft doctor` to check."""

    scopes: tuple[str, ...] = ()
    permission: str = ""  # A moderator's.


class Draft(NamedTuple):
    template: str
    label: str = ""


class Channel(Section):
    """Voters see it, so a tenth of posts is kept from it for comparison."""

    need: ClassVar[Need]

    enabled: bool = False
    threshold: float = Field(default=0.6, ge=0, le=1)
    stale_after: Duration = timedelta(minutes=90)

    def objection(self, item: Item) -> str | None:
        """A reason not to act that is plain without asking the forum."""
        return None

    @abstractmethod
    def opening(self, chance: float) -> Draft:
        """What to write on a post whose chance of being popular has reached the threshold."""

    def revision(self, chance: float, last: Action) -> Draft | None:
        """What should stand in place of the last write, if this channel follows later forecasts."""
        return None

    @abstractmethod
    def ending(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        """The text to leave once the post has settled, if that differs."""

    @abstractmethod
    async def deliver(self, delivery: "Delivery") -> None:
        """Make each write through `delivery.once`. After a fault, this is called again from the top."""


class Outlet(NamedTuple):
    """A channel that only moderators see."""

    deliver: Callable[["Delivery"], Awaitable[None]]  # As `Channel.deliver`.
    carries: tuple[Load, ...]
    need: Need = Need()
