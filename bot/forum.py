"""What the daemon needs from a forum. `bot.reddit` is one; another forum is a sibling of it."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from pipeline.items import Item, Kind

PAGE_SIZE = 100  # The most items that one request lists or looks up.


class Priority(Enum):
    """Who goes first when requests are scarce."""

    ACT = auto()
    POLL = auto()
    SETTLE = auto()
    SPARE = auto()
    IDLE = auto()


class ForumError(Exception):
    """A request failed. The message names the cause and holds no secret."""


class UnavailableError(ForumError):
    """No usable answer came. A write may or may not have happened."""


class RefusedError(ForumError):
    """The forum said no, and would say so again. Nothing was written."""

    def __init__(self, why: str, *, lasting: bool = False) -> None:
        super().__init__(why)
        self.lasting = lasting  # It is likely to hold for other items too, as a missing permission does.


class DeferredError(ForumError):
    """Nothing was written, and the same request may work after `wait_s`."""

    def __init__(self, why: str, wait_s: float) -> None:
        super().__init__(why)
        self.wait_s = wait_s


class SignedOutError(DeferredError):
    """The forum rejects the credentials."""


class Snapshot(Struct, frozen=True, gc=False):
    """An item as the forum shows it now."""

    item: Item
    score: int | None  # None while hidden.
    comments: int | None = None
    ratio: float | None = None
    gone: bool = False  # Deleted or removed.
    locked: bool = False
    stickied: bool = False
    flair_template: str = ""
    flair_style: str = ""  # Flair may have this and no text.
    reported_by: tuple[str, ...] = ()  # Moderators, in lower case.


class Page(Struct, frozen=True):
    snapshots: list[Snapshot]  # Newest first, more or less.
    after: str | None  # The name of the item that the next page follows. None where the listing ends.


class Thread(Struct, frozen=True):
    post: Snapshot
    comments: list[Snapshot]  # Top-level ones. A sticky is always among them.


class Message(Struct, frozen=True, kw_only=True):
    """A private message to the bot, or a comment that reached its inbox."""

    name: str
    author: str
    subject: str
    text: str
    community: str  # Empty for a private message.
    parent: str


class Forum(Protocol):
    """Every method may raise a ForumError. None of them ever repeats a write that may have happened."""

    @property
    def requests_per_s(self) -> float:
        """The rate that the forum allows in the long run."""

    @property
    def quota(self) -> tuple[float, float]:
        """How many requests the forum allows in its present window, and how many of them are left."""

    def wait_s(self, priority: Priority) -> float:
        """How long a request of this priority would have to wait now."""

    def link(self, item: Item) -> str:
        """Built from ids alone."""

    def linked_item(self, text: str) -> str | None:
        """The name of the first item that the text links to."""

    async def sign_in(self) -> str:
        """The name of the bot's account."""

    async def newest(
        self, community: str, kind: Kind, *, limit: int, after: str | None, priority: Priority
    ) -> Page: ...

    async def look_up(self, names: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        """Up to PAGE_SIZE items, by name. One that the forum does not show is left out."""

    async def thread(self, post: str) -> Thread: ...

    async def own_reply(self, parent: Item) -> str | None:
        """The name of the bot's reply to an item, if there is one."""

    async def set_flair(self, post: Item, text: str, template: str) -> None: ...

    async def reply(self, parent: str, text: str) -> str | None:
        """The new comment's name, or None if it was made but the forum did not name it."""

    async def distinguish(self, comment: str, *, sticky: bool) -> None: ...

    async def edit(self, comment: str, text: str) -> None: ...

    async def report(self, name: str, reason: str) -> None: ...

    async def moderator_names(self, community: str) -> set[str]:
        """In lower case."""

    async def send_modmail(self, community: str, subject: str, text: str) -> None: ...

    async def find_modmail(self, community: str, subject: str, since: float) -> str | None: ...

    async def read_wiki(self, community: str, page: str) -> str | None:
        """None if there is no such page."""

    async def write_wiki(self, community: str, page: str, text: str) -> None: ...

    async def restrict_wiki(self, community: str, page: str) -> None:
        """Let only moderators read the page."""

    async def unread(self, since: float) -> list[Message]:
        """Oldest first."""

    async def mark_read(self, names: Sequence[str]) -> None: ...

    async def send_message(self, to: str, subject: str, text: str) -> None: ...

    async def find_message(self, subject: str, since: float) -> str | None:
        """The name of one that the bot has sent."""
