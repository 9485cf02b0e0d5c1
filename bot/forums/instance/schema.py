"""The parts of a server's answers that the adapter reads.

Each dialect's aliases give its answers these field names. Posts, comments and people are in
`pipeline.files.instance`, which also reads them from files.
"""

from typing import Any

from msgspec import Struct, field

from pipeline.files.instance import Comment, Community, Person, Tag, Time, View


class Software(Struct, frozen=True):
    name: str
    version: str


class NodeInfo(Struct):
    software: Software


class Failure(Struct):
    """An error's body. Lemmy sets `error`. PieFed sets `message` and `status`."""

    error: str = ""
    message: Any = None
    status: str = ""

    @property
    def code(self) -> str:
        if self.status == "Not found":  # PieFed's message is then only "()".
            return "not_found"
        return self.error or str(self.message or "")


class ItemAnswer(Struct):
    view: View


class Resolved(Struct):
    """The server's own copy of the item at an address. Only Lemmy 1.0 does not nest it in a view."""

    id: int = 0
    post: "Resolved | None" = None
    comment: "Resolved | None" = None


class Listing(Struct):
    """A page of any list. Its entries are read one by one, so that an odd one spoils no others."""

    items: list[Any]
    next_page: str | None = None


class Moderator(Struct):
    moderator: Person


class CommunityView(Struct):
    community: Community
    tags: list[Tag] = []


class CommunityAnswer(Struct):
    community_view: CommunityView
    moderators: list[Moderator]


class PersonView(Struct):
    person: Person


class PersonAnswer(Struct):
    person_view: PersonView


class Marker(Struct):
    """The record that says whether the bot has read something."""

    id: int
    published: Time


class PrivateMessage(Marker):
    content: str


class InboxEntry(Struct):
    """A private message, a comment that mentions the bot, or on Lemmy 1.0 any other notification."""

    creator: Person | None = None
    recipient: Person | None = None
    private_message: PrivateMessage | None = None
    comment: Comment | None = None
    community: Community | None = None
    person_mention: Marker | None = None
    notification: Marker | None = None
    data: "InboxEntry | None" = None  # What a notification is about.


class Login(Struct):
    jwt: str


class Preferences(Struct):
    show_nsfw: bool
    show_bot_accounts: bool
    show_read_posts: bool
    show_nsfl: bool = True  # PieFed only.
    ai_visibility: str = "Show"  # PieFed only.


class LocalUserView(Struct):
    person: Person
    local_user: Preferences


class Account(Struct):
    """The signed-in account."""

    local_user_view: LocalUserView
    discussion_languages: list[int] = []  # For all, Lemmy 0.19 lists none, and 1.0 every one.
    person_blocks: list[Any] = []
    community_blocks: list[Any] = []
    instance_blocks: list[Any] = []
    instance_communities_blocks: list[Any] = []
    instance_persons_blocks: list[Any] = []
    keyword_blocks: list[Any] = []

    @property
    def person(self) -> Person:
        return self.local_user_view.person

    def hides_items(self, site: "Site") -> bool:
        """Return whether its settings leave some items out of listings."""
        own = self.local_user_view.local_user
        shows_all = own.show_nsfw and own.show_nsfl and own.show_bot_accounts and own.show_read_posts
        lacks_languages = 0 < len(self.discussion_languages) < len(site.all_languages)
        return not shows_all or own.ai_visibility == "Hide" or lacks_languages

    @property
    def has_blocks(self) -> bool:
        instances = self.instance_blocks or self.instance_communities_blocks or self.instance_persons_blocks
        return bool(instances or self.person_blocks or self.community_blocks or self.keyword_blocks)


class RateLimits(Struct):
    """What Lemmy allows each IP address. "message" covers nearly every request."""

    message: int
    message_window_s: int = field(name="message_per_second")
    comment: int
    comment_window_s: int = field(name="comment_per_second")


class LocalSite(Struct):
    default_post_listing_type: str
    default_sort_type: str


class SiteView(Struct):
    local_site: LocalSite
    local_site_rate_limit: RateLimits


class Site(Struct):
    site_view: SiteView | None = None  # PieFed publishes neither its limits nor its front page's order.
    all_languages: list[Any] = []
