"""What the sandbox remembers: items, subreddits, and all that the bot has written."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.generated import grown
from pipeline.items import Item, Reading, Record

Access = Literal["public", "private", "banned", "quarantined"]


class Thing(Struct, gc=False):
    """A post or comment, with what has been done to it."""

    record: Record
    flair: str = ""
    flair_template: str = ""
    flair_css_class: str = ""
    removed_by: str = ""  # deleted (by its author), moderator or automod_filtered
    edited_at: float | None = None
    locked: bool = False
    archived: bool = False
    distinguished: bool = False
    stickied: bool = False
    score_hidden: bool = False
    report: str = ""  # The bot's reason. An account reports an item once, and later tries change nothing.
    member_reports: int = 0

    @property
    def item(self) -> Item:
        return self.record.item

    @property
    def name(self) -> str:
        return self.record.item.name

    @property
    def text(self) -> str:
        return self.record.item.body

    @property
    def available(self) -> bool:
        """A post whose final score is unknown cannot be looked up, so no score is made up for it."""
        return self.record.score is not None or self.item.kind == "comment"

    def edit(self, text: str, now: float) -> None:
        self.record = replace(self.record, item=replace(self.item, body=text))
        self.edited_at = now

    def remove(self, by: str) -> None:
        self.removed_by, self.stickied = by, False

    def reading(self, now: float) -> Reading:
        """The record's latest real reading, or else invented growth. Either is final at 24 hours."""
        record, age_s = self.record, now - self.item.created
        real = [reading for reading in record.readings if reading.score is not None and reading.age_s < DAY]
        past = [reading for reading in real if reading.age_s <= age_s]
        last = max(past, key=lambda reading: reading.age_s) if past else Reading(self.name, 0, 1, 0)
        if not real:
            share = grown(self.name, age_s) if age_s < DAY else 1
        elif len(past) == len(real):
            share = min(1, (age_s - last.age_s) / (DAY - last.age_s))
        else:
            share = 0  # Moving toward the next real reading would give it away.
        score = _between(last.score or 0, record.score, share)
        return Reading(
            self.name, age_s, score, _between(last.comments or 0, record.comments, share), last.ratio
        )


def _between(start: int, end: int | None, share: float) -> int:
    return start if end is None else start + round((end - start) * share)


class WikiPage(Struct):
    text: str
    revision: str
    revised_at: float
    reason: str | None = None
    listed: bool = True
    permlevel: int = 0  # 0 follows the subreddit, 1 is for approved editors, 2 for moderators only.


class Subreddit(Struct):
    name: str
    id: str
    moderators: dict[str, list[str]]  # Each one's permissions, which may be ["all"].
    access: Access = "public"
    templates: dict[str, str] = {}  # Each flair template's text, by id.
    wiki: dict[str, WikiPage] = {}


class Flair(Struct, frozen=True):
    """One write of a post's flair."""

    name: str
    text: str
    template: str
    at: float


class Report(Struct, frozen=True):
    name: str
    reason: str
    at: float


class Modmail(Struct, frozen=True):
    id: str
    subreddit: str
    subject: str
    text: str
    to: str  # Empty for a discussion among the moderators.
    at: float


class Message(Struct):
    """A private message (t4_…), or a comment (t1_…) that mentions the bot."""

    name: str
    author: str
    to: str
    subject: str
    text: str
    at: float
    parent: str = ""
    unread: bool = True


class Request(Struct, gc=False):
    method: str
    path: str  # Without a trailing slash.
    params: dict[str, str]
    at: float
    status: int | None = None  # None while it has no answer.
