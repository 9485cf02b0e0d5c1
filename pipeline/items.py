"""The things that move through Updraft. All times are seconds since the Unix epoch."""

from typing import Literal

from msgspec import Struct

Kind = Literal["post", "comment"]

# The moments at which a forecast is made: when a post or comment appears, and when a post is read again.
Stage = Literal["post", "comment", "reading"]
STAGES: tuple[Stage, ...] = ("post", "reading", "comment")


def kind_for(stage: Stage) -> Kind:
    return "comment" if stage == "comment" else "post"


def kind_of(name: str) -> Kind:
    return "comment" if name.startswith("t1_") else "post"


class Item(Struct, frozen=True, gc=False, omit_defaults=True):
    """A post or comment as it stood when it was posted. It holds no votes, so it cannot leak any."""

    name: str  # The fullname: t3_… for a post, t1_… for a comment.
    community: str  # Lower case, without "r/".
    created: float
    author: str = ""  # Empty when unknown or deleted.
    title: str = ""
    body: str = ""
    url: str = ""
    domain: str = ""
    flair: str = ""
    post: str = ""  # For a comment, the fullname of its post.
    parent: str = ""  # For a comment, the fullname of the post or comment that it answers.

    @property
    def kind(self) -> Kind:
        return kind_of(self.name)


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
    score: int  # The median.
    score_low: int
    score_high: int
    comments: float | None = None  # Posts only: the expected number of comments.
    model: str
