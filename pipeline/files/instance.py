"""Posts and comments as the APIs of PieFed and Lemmy give them, whether saved in a file or read live.

An item is named "HOST/post/12" or "HOST/comment/34", where HOST is the server that was asked: its ids mean
nothing on any other. A community or person is "name@HOME", where HOME is the server that they belong to.
The structs have Lemmy 0.19's field names, and `translate` gives the other servers' answers the same.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta, Struct, convert
from msgspec.structs import replace

from pipeline.items import Item, Kind, Mark

Time = Annotated[datetime, Meta(tz=True)]

# Another server's name for a field, and Lemmy 0.19's. The first that is present wins.
Aliases = Sequence[tuple[str, str]]
_ALIASES: Aliases = (
    # PieFed
    ("user_name", "name"),
    ("title", "name"),
    ("flair_title", "name"),
    ("flair_list", "tags"),
    ("body", "content"),
    ("bot", "bot_account"),
    ("edited_at", "updated"),
    ("sticky", "featured_community"),
    ("instance_sticky", "featured_local"),
    # Lemmy 1.0, which has the votes on the item itself
    ("published_at", "published"),
    ("updated_at", "updated"),
    ("ap_id", "actor_id"),
    ("comment", "counts"),
    ("post", "counts"),
)


class Name(NamedTuple):
    """The parts of the name of an item, or of an entry in an inbox."""

    host: str
    kind: str
    id: int

    def __str__(self) -> str:
        return f"{self.host}/{self.kind}/{self.id}"


class Actor(Struct):
    """A person or a community."""

    id: int
    name: str
    actor_id: str
    local: bool
    deleted: bool = False

    def full_name(self, host: str) -> str:
        """Return "name@home", as seen from the server at `host`.

        The home comes from the actor's id, which servers verify. So someone on another server who takes a
        moderator's name is still someone else.
        """
        home = host if self.local else urlsplit(self.actor_id).netloc
        return f"{self.name}@{home}".lower()


class Person(Actor):
    bot_account: bool = False


class Community(Actor):
    removed: bool = False
    nsfw: bool = False
    hidden: bool = False
    visibility: str = "public"

    @property
    def is_for_subscribers(self) -> bool:
        """Whether listings leave its items out, unless the account that asks subscribes to it."""
        return self.hidden or self.visibility in {"unlisted", "private"}


class Tag(Struct):
    """One of a community's choices of post flair."""

    id: int
    name: str
    display_name: str | None = None

    @property
    def text(self) -> str:
        return self.display_name or self.name


class Counts(Struct):
    score: int
    upvotes: int
    downvotes: int
    comments: int | None = None
    unresolved_report_count: int | None = None


class Content(Struct, kw_only=True):
    """What posts and comments have in common."""

    id: int
    published: Time
    updated: Time | None = None
    deleted: bool
    removed: bool
    locked: bool = False


class Post(Content, kw_only=True):
    name: str  # The title.
    body: str | None = None
    url: str | None = None
    nsfw: bool = False
    featured_community: bool = False
    featured_local: bool = False


class Comment(Content, kw_only=True):
    content: str | None = None
    post_id: int
    # "0", then the ids from the top-level comment down to this one.
    path: Annotated[str, Meta(pattern=r"^0(\.[0-9]{1,18})*$")]

    def parent_name(self, host: str) -> str:
        """Return the name of the post or comment that this one answers."""
        ancestors = self.path.split(".")[1:-1]
        if ancestors:
            return str(Name(host, "comment", int(ancestors[-1])))
        return str(Name(host, "post", self.post_id))


class View(Struct, kw_only=True):
    """A post, or a comment with its post, and what the server says about it."""

    post: Post
    comment: Comment | None = None
    creator: Person
    community: Community
    counts: Counts
    tags: list[Tag] = []  # The post's.
    creator_is_moderator: bool = False

    @property
    def subject(self) -> Post | Comment:
        return self.comment or self.post

    @property
    def gone(self) -> bool:
        """Whether it was deleted or removed, or its author's account was deleted."""
        return self.subject.deleted or self.subject.removed or self.creator.deleted

    @property
    def edited(self) -> bool:
        return self.subject.updated is not None

    def item(self, host: str) -> Item:
        """Return the item, as named by the server at `host`.

        Servers still show the text of some items that are gone: to moderators, and to everyone once the
        author's account is deleted. Such an item is returned with neither text nor author.
        """
        kind: Kind = "comment" if self.comment else "post"
        name, created = str(Name(host, kind, self.subject.id)), self.subject.published.timestamp()
        item = Item(name, host, self.community.full_name(host), kind, created)
        if self.comment:
            item = replace(
                item, post=str(Name(host, "post", self.post.id)), parent=self.comment.parent_name(host)
            )
        if self.gone:
            return item
        item = replace(item, author=self.creator.full_name(host), mark=self._mark())
        if self.comment:
            return replace(item, body=self.comment.content or "")
        post, flair = self.post, ", ".join(tag.text for tag in self.tags)
        url = post.url or ""
        domain = _domain(url) if url else f"self.{item.community}"  # As for a text post on any forum.
        return replace(item, title=post.name, body=post.body or "", url=url, domain=domain, flair=flair)

    def _mark(self) -> Mark:
        if self.post.nsfw or self.community.nsfw:
            return "nsfw"
        if not self.comment and (self.post.featured_community or self.post.featured_local):
            return "pinned"
        if self.creator.bot_account:
            return "bot"
        return "moderator" if self.creator_is_moderator else ""


def view_from(fields: Mapping[str, Any]) -> View:
    """Read one entry of a list of posts or comments, from any of the servers. Raises ValidationError."""
    return convert(translate(fields), View, strict=False)


def translate(answer: Any, more: Aliases = ()) -> Any:
    """Return a JSON value with each aliased field also under Lemmy 0.19's name for it."""
    if isinstance(answer, list):
        return [translate(entry, more) for entry in answer]
    if not isinstance(answer, dict):
        return answer
    fields = {name: translate(value, more) for name, value in answer.items()}
    for theirs, ours in (*_ALIASES, *more):
        if theirs in fields:
            fields.setdefault(ours, fields[theirs])
    return fields


def _domain(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
