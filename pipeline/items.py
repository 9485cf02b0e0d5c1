"""The records that every layer shares. All times are seconds since the Unix epoch."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

Kind = Literal["post", "comment"]

# What sets an item apart from a member's ordinary one, if anything. It is never used as a feature.
Mark = Literal["", "nsfw", "pinned", "moderator", "bot"]

# The moments at which a forecast is made: when a post or comment appears, and when a post is read again.
Stage = Literal["post", "comment", "reading"]
STAGES: tuple[Stage, ...] = ("post", "reading", "comment")

# What a forecast gives a chance of.
Outcome = Literal["popular", "breakout", "buried", "busy"]

# A forum's front-page formula, from (score, posting time, present time). Higher is hotter.
HotRank = Callable[[float, float, float], float]


def kind_for(stage: Stage) -> Kind:
    """Return the kind of item that a stage forecasts."""
    return "comment" if stage == "comment" else "post"


class Item(Struct, frozen=True, gc=False, omit_defaults=True):
    """A post or comment as it stood when it was posted. It holds no votes, so it cannot leak any."""

    name: str  # Unique across all forums. Only the forum's adapter, or a file reader, makes or parses one.
    forum: str  # "reddit", or the host of another site.
    community: str  # As `names.community_name` gives it.
    kind: Kind
    created: float
    author: str = ""  # Empty when unknown or deleted.
    title: str = ""
    body: str = ""
    url: str = ""
    domain: str = ""
    flair: str = ""
    post: str = ""  # For a comment, the name of its post.
    parent: str = ""  # For a comment, the name of the post or comment that it answers.
    mark: Mark = ""


class Reading(Struct, frozen=True, gc=False):
    """An item's score and comment count at some age. What was not seen is None, never zero."""

    name: str
    age_s: float
    score: int | None
    comments: int | None = None
    ratio: float | None = None


class Record(Struct, frozen=True, gc=False):
    """An item from history, with what became of it."""

    item: Item
    score: int | None  # None when the final score is unknown or hidden, or the item was removed.
    comments: int | None = None
    readings: tuple[Reading, ...] = ()


class Forecast(Struct, frozen=True, gc=False, omit_defaults=True, kw_only=True):
    """How an item is expected to settle. As JSON, this is one line of a forecasts file."""

    name: str
    age_s: float  # 0 at posting, otherwise the age of the reading that it rests on.
    p_popular: float
    p_breakout: float
    p_buried: float | None = None  # Comments only.
    p_busy: float | None = None  # Posts only: the chance that its comment count ends in the top 5%.
    score: int  # The median.
    score_low: int
    score_high: int
    comments: float | None = None  # Posts only: the expected number of comments, at least those so far.
    sensitive: bool | None = None  # Posts only: whether public output would be withheld.
    model: str


class ThreadForecast(Struct, frozen=True, kw_only=True):
    """How a post's comments are going at some moment of its life. Only its chance is stored."""

    name: str  # The post's.
    community: str
    at: float
    p_busy: float  # The chance that the count ends above the busy bar.
    comments_so_far: int
    comments_since: float  # When that count starts: at posting, or when the thread revived.
    revived: bool
    more_expected: int
    until: float  # When those will have arrived.
    newcomer_share: float | None  # Of the comments so far. None until the community's regulars are known.
