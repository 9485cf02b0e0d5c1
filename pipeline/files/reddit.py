"""From Reddit's field names, as its API and the dumps of it use them, to an item."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert

from pipeline.items import Item, Kind, Mark

FORUM = "reddit"
_TENFOLD_S = 45_000  # In Reddit's ranking, being this much newer is worth ten times the score.


def hot_rank(score: float, created: float, _now: float) -> float:
    """Return Reddit's "hot" value of a post."""
    return math.log10(max(score, 1)) + created / _TENFOLD_S


def split_name(name: str) -> tuple[Kind, str]:
    """Return the kind and id in a Reddit name: ("comment", "x") for "t1_x"."""
    kind: Kind = "comment" if name.startswith("t1_") else "post"
    return kind, name.partition("_")[2]


def base36(number: int) -> str:
    """Return a number as Reddit writes its ids."""
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"


class Fields(Struct, gc=False):
    """The fields that say what was posted."""

    id: str
    subreddit: str
    created_utc: float
    author: str | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    url: str | None = None
    domain: str | None = None
    link_flair_text: str | None = None
    link_id: str | None = None
    parent_id: str | None = None
    over_18: bool | None = None
    stickied: bool | None = None
    distinguished: str | None = None
    author_flair_text: str | None = None

    def item(self) -> Item:
        community = self.subreddit.lower()
        author = "" if self.author == "[deleted]" else self.author or ""
        # In a table of both kinds, or one that calls a post's text "body", that field alone proves nothing.
        if self.link_id or self.parent_id or (self.body is not None and not self.title):
            body, post, parent = _normalised(self.body), self.link_id or "", self.parent_id or ""
            name = "t1_" + self.id
            return Item(
                name,
                FORUM,
                community,
                "comment",
                self.created_utc,
                author,
                body=body,
                post=post,
                parent=parent,
                mark=self._mark(author),
            )
        return Item(
            "t3_" + self.id,
            FORUM,
            community,
            "post",
            self.created_utc,
            author,
            title=_normalised(self.title),
            body=_normalised(self.selftext or self.body),
            url=self.url or "",
            domain=(self.domain or self._domain_from_url()).lower(),
            flair=_normalised(self.link_flair_text),
            mark=self._mark(author),
        )

    def _mark(self, author: str) -> Mark:
        if self.over_18:
            return "nsfw"
        if self.stickied:
            return "pinned"
        if self.distinguished in ("moderator", "admin"):
            return "moderator"
        # Reddit has no field for bots. Taking a person for one only keeps public output off their post.
        has_bots_flair = self.author_flair_text and self.author_flair_text.lower() == "bot"
        return "bot" if has_bots_flair or author.endswith(("bot", "Bot", "BOT", "AutoModerator")) else ""

    def _domain_from_url(self) -> str:
        """Return the domain that Reddit would give. A text post's link is its own thread."""
        if f"/comments/{self.id}/" in (self.url or ""):
            return f"self.{self.subreddit}"
        return re.sub(r"(?i)^(\w+://)?(www\.)?|[/?#:].*", "", self.url or "")


def item_from(fields: Mapping[str, Any]) -> Item:
    """Return the item that Reddit's fields describe. Raise ValueError if one is missing or mistyped."""
    return convert(fields, Fields, strict=False).item()


def _normalised(text: str | None) -> str:
    """Return the text with Unix line ends, composed accents and ordinary spaces."""
    if not text:
        return ""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    whole = text.encode(errors="replace").decode()  # JSON can carry half of a character.
    return unicodedata.normalize("NFC", whole).replace("\N{NO-BREAK SPACE}", " ")
