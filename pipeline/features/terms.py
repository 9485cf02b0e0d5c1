"""Text as hashed terms. No vocabulary is kept, so what is learned from them holds nobody's words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import murmurhash3_32

from pipeline.features.ngrams import Spans, Texts
from pipeline.items import Item

BITS = 17
BUCKETS = 1 << BITS
BODY_CHARACTERS = 1200  # Few readers get further before they vote.
TITLE_CHARACTERS = 300
PAIRED_WORDS = 30  # Of a comment. All of a title's words are paired.

_MENTION = re.compile(r"(?:\bu/|/user/|@)[\w.-]+", re.IGNORECASE)


class Field(IntEnum):
    """Where a term came from. Each field is scaled alone, so a long body cannot drown a title."""

    WORDS = 0  # Of a post's title, or a comment's body.
    PAIRS = 1  # Of neighbouring words.
    LETTERS = 2  # The character 3- to 5-grams of a title.
    BODY = 3  # The words of a post's body.
    TAGS = 4  # A post's flair and site, and the words in its link.


def _without_mentions(text: str) -> str:
    """Weights outlive the retention window, so they must not be able to confirm a person's name."""
    may_mention = "@" in text or ("/" in text and ("u/" in text.lower() or "/user/" in text.lower()))
    return _MENTION.sub("@", text) if may_mention else text


def _words(texts: Sequence[str]) -> Spans:
    return Texts([_without_mentions(text[:BODY_CHARACTERS].lower()) for text in texts]).words()


def _tags(item: Item) -> list[str]:
    url = "" if "/comments/" in item.url else _without_mentions(item.url.lower())
    link = re.split(r"\W+", url, maxsplit=11)[1:11]
    sites = (item.domain, item.domain.rpartition(".")[2])
    return [f"#{item.flair}", *(f"@{site}" for site in sites), *(word for word in link if word.isalpha())]


def _post_fields(items: Sequence[Item]) -> dict[Field, Spans]:
    words, tags = _words([item.title for item in items]), [_tags(item) for item in items]
    return {
        Field.WORDS: words,
        Field.PAIRS: words.pairs(TITLE_CHARACTERS),
        Field.LETTERS: Texts(
            [f" {_without_mentions(item.title[:TITLE_CHARACTERS])} " for item in items]
        ).character_ngrams(3, 4, 5),
        Field.BODY: _words([item.body for item in items]),
        Field.TAGS: Spans(
            np.arange(len(items)).repeat([len(own) for own in tags]),
            Texts([tag for own in tags for tag in own]).hashes(),
        ),
    }


def _comment_fields(items: Sequence[Item]) -> dict[Field, Spans]:
    words = _words([item.body for item in items])
    return {Field.WORDS: words, Field.PAIRS: words.pairs(PAIRED_WORDS)}


def _codes(field: Field, hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    mixed: NDArray[np.uint32] = murmurhash3_32(hashes.view(np.int32), seed=field, positive=True)
    return mixed & np.uint32(BUCKETS - 1) | np.uint32(field << BITS)


@dataclass
class Terms:
    """The distinct terms of several items, end to end. A code is a field, then `BITS` bits of hash."""

    codes: NDArray[np.uint32]
    sizes: NDArray[Any]  # How many of the codes belong to each item.

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        """Hash items, which must all be of one kind."""
        fields = (_post_fields if items[0].kind == "post" else _comment_fields)(items)
        keys = np.concatenate(
            [rows << 32 | _codes(field, hashes) for field, (rows, hashes) in fields.items()]
        )
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return cls(keys.astype("<u4"), np.diff(keys.searchsorted(np.arange(len(items) + 1) << 32)))

    @classmethod
    def from_blobs(cls, blobs: Sequence[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(blobs), "<u4"), np.array([len(blob) // 4 for blob in blobs]))

    def blobs(self) -> list[bytes]:
        """Return each item's codes as bytes, for storage."""
        whole = self.codes.tobytes()
        return [whole[start:end] for start, end in pairwise((4 * self.row_starts).tolist())]

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def row_starts(self) -> NDArray[np.intp]:
        """Where each item's codes start, and then where the last ends, as in a CSR matrix."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """The item that each code belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def fields(self) -> NDArray[np.intp]:
        return (self.codes >> BITS).astype(np.intp)

    @cached_property
    def buckets(self) -> NDArray[np.intp]:
        return (self.codes & (BUCKETS - 1)).astype(np.intp)

    def only(self, *fields: Field) -> Self:
        kept = np.array([field in fields for field in Field])[self.fields]
        return type(self)(self.codes[kept], np.bincount(self.rows[kept], minlength=len(self)))

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Given a value for each code, return each item's sum."""
        return np.bincount(self.rows, values, minlength=len(self))
