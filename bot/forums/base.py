"""The interface of a forum adapter: a Reader, and the optional abilities to write.

Every method that makes a request may raise a ForumError. None repeats a write that may have happened.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol, TypeVar

from msgspec import Struct

from pipeline.items import Item, Kind

Ability = TypeVar("Ability")


class Priority(Enum):
    """The order in which requests are served when they are scarce, most urgent first."""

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
    author_deleted: bool = False  # The forum still serves the item, but its author's account is deleted.
    edited: bool = False  # Its text was changed after posting, and may give its outcome away.
    locked: bool = False
    stickied: bool = False
    flairs: tuple[str, ...] = ()  # Where a post can have several.
    flair_template: str = ""
    flair_style: str = ""  # Flair may have this and no text.
    reported_by: tuple[str, ...] = ()  # Moderators, in lower case.
    reports: int | None = None  # How many open reports the bot can see. None if the forum does not say.


class Page(Struct, frozen=True):
    snapshots: list[Snapshot]  # Newest first, but pinned and late items may be out of order.
    after: str | None  # The forum's cursor for the next page. None where the listing ends.
    fallback: str | None = None  # An earlier cursor, to try if `after` gives an empty page.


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


class Limits(Struct, frozen=True, kw_only=True):
    """What requests cost on a forum, and how many it allows at present."""

    page_size: int  # The most items that one request lists.
    most_pages: int  # How far a poll, or a first start, may page down a listing.
    shortest_poll_s: float  # The least time between polls of a listing that is busy.
    quiet_poll_s: float  # The least time between polls of a listing in which little happens.
    reread_size: int  # The most items that one call of `reread` or `look_up` takes.
    requests_per_reread: float  # The usual cost of reading one item again.
    requests_per_s: float  # The rate that the bot may keep up.
    quota: float  # The requests allowed in the forum's present window.
    quota_left: float


class ItemRef(Protocol):
    """What a forum needs to find an item again. An Item is one."""

    @property
    def name(self) -> str: ...
    @property
    def community(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def created(self) -> float: ...


class Reader(Protocol):
    """What every forum can do."""

    @property
    def name(self) -> str:
        """The value of `Item.forum` in this forum's items."""

    @property
    def limits(self) -> Limits: ...

    @property
    def clock_offset_s(self) -> float | None:
        """How far the forum's clock is ahead of ours. None until the forum has answered."""

    def hot_rank(self, score: float, created: float, now: float) -> float:
        """Return the value by which the forum sorts its front page. Higher is hotter."""

    def wait_s(self, priority: Priority) -> float:
        """Return how long a request of this priority would have to wait now."""

    async def sign_in(self) -> str:
        """Return the bot's account as `Item.author` would give it, or "" if the bot has none."""

    async def newest(
        self, community: str, kind: Kind, *, limit: int, after: str | None, priority: Priority
    ) -> Page:
        """Return a page of a community's newest items. `after` is a cursor from the previous page."""

    async def look_up(self, names: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        """Fetch items by name. One that the forum does not show is left out."""

    async def reread(self, items: Sequence[ItemRef], priority: Priority) -> dict[str, Snapshot]:
        """As `look_up`, for known items, in whichever way costs this forum the least."""

    async def moderator_names(self, community: str) -> set[str]:
        """Return the moderators as `Item.author` would give them, in lower case."""

    async def full_moderators(self, community: str) -> set[str]:
        """Return those of `moderator_names` who have every permission."""

    async def front_page(self, community: str) -> set[str]:
        """Return the names of the community's posts that are on the front page of the whole forum."""

    async def resolve_link(self, text: str) -> str | None:
        """Return the name of the first item that the text links to, asking the forum if need be."""


class Flairer(Protocol):
    @property
    def merges(self) -> bool:
        """True if a post has a list of flairs, so that the bot's can stand beside the author's."""

    async def set_flair(self, post: Item, text: str, template: str, *, replaces: str = "") -> None:
        """Set the bot's flair on a post, in place of its earlier text `replaces`. Empty text removes it."""


class Replier(Protocol):
    async def thread(self, post: str) -> Thread: ...

    async def own_reply(self, parent: Item) -> str | None:
        """Return the name of the bot's reply to an item, or None if none is listed."""

    async def reply(self, parent: str, text: str) -> str | None:
        """Return the new comment's name, or None if it was made but the forum did not name it."""

    async def distinguish(self, comment: str, *, sticky: bool) -> None: ...

    async def edit(self, comment: str, text: str) -> None: ...


class Reporter(Protocol):
    async def report(self, name: str, reason: str) -> None: ...


class Modmail(Protocol):
    """Writes to all the moderators of a community."""

    async def send_modmail(self, community: str, subject: str, text: str) -> None: ...

    async def find_modmail(self, community: str, subject: str, since: float) -> str | None:
        """Return the id of the bot's modmail with this subject, or None if none is listed."""


class Wiki(Protocol):
    async def read_wiki(self, community: str, page: str) -> str | None:
        """Return the page's text, or None if there is no such page."""

    async def write_wiki(self, community: str, page: str, text: str) -> None: ...

    async def restrict_wiki(self, community: str, page: str) -> None:
        """Let only moderators read the page."""


class Messenger(Protocol):
    """Reads the bot's inbox, and writes to one person."""

    async def unread(self, since: float) -> list[Message]:
        """Return the unread messages, oldest first."""

    async def mark_read(self, names: Sequence[str]) -> None: ...

    async def send_message(self, to: str, subject: str, text: str) -> None: ...

    async def find_message(self, to: str, text: str, since: float) -> str | None:
        """Return the name of the bot's message to this person with this text, or None if none is listed."""


class Forum(Reader, Protocol):
    """A reader with its optional abilities.

    Each is None where the server or the account lacks it. They are known once `sign_in` has returned.
    """

    @property
    def flairer(self) -> Flairer | None: ...
    @property
    def replier(self) -> Replier | None: ...
    @property
    def reporter(self) -> Reporter | None: ...
    @property
    def modmail(self) -> Modmail | None: ...
    @property
    def wiki(self) -> Wiki | None: ...
    @property
    def messenger(self) -> Messenger | None: ...


def require(ability: Ability | None) -> Ability:
    """Return the ability, or raise RefusedError if the forum lacks it."""
    if ability is None:
        raise RefusedError("this forum, or the bot's account on it, cannot do that", lasting=True)
    return ability
