"""Text as hashed terms. No vocabulary is kept, so what is learned from them holds nobody's words."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import FeatureHasher

from pipeline.items import Item

BITS = 17
BUCKETS = 1 << BITS
BODY_CHARACTERS = 1200  # Few readers get further before they vote.

_TOKEN = re.compile(r"\w+|[?!$%>\[(\"*:]|[^\w\s\x00-\x7f]")
_HASHER = FeatureHasher(BUCKETS, input_type="string", alternate_sign=False, dtype=np.float32)


class Field(IntEnum):
    """Where a term came from. Each field is scaled alone, so a long body cannot drown a title."""

    WORDS = 0  # Of a post's title, or a comment's body.
    PAIRS = 1
    LETTERS = 2
    BODY = 3
    TAGS = 4


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text[:BODY_CHARACTERS].lower())


def _pairs(words: list[str]) -> Iterable[str]:
    return map(" ".join, zip(["^", *words], [*words, "$"], strict=True))


def _post_fields(item: Item) -> tuple[Iterable[str], ...]:
    words = tokens(item.title)
    title = f" {item.title[:300]} "
    letters = [title[start : start + size] for size in (3, 4, 5) for start in range(len(title) - size + 1)]
    link = (
        [f"/{word}" for word in tokens(item.url)[1:12] if word.isalpha()]
        if "/comments/" not in item.url
        else []
    )
    tags = [f"@{item.domain}", f"@{item.domain.rpartition('.')[2]}", f"#{item.flair}", *link]
    return words, _pairs(words), letters, [f"_{word}" for word in tokens(item.body)], tags


def _comment_fields(item: Item) -> tuple[Iterable[str], ...]:
    words = tokens(item.body)
    return words, _pairs(words[:30])


@dataclass
class Terms:
    """The distinct terms of several items, end to end. A code is a field, then `BITS` bits of hash."""

    codes: NDArray[np.uint32]
    sizes: NDArray[Any]  # How many of the codes belong to each item.

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        """Hash items, which must all be of one kind."""
        fields = _post_fields if items[0].kind == "post" else _comment_fields
        hashed = _HASHER.transform(terms for item in items for terms in fields(item))
        counts = np.diff(hashed.indptr).reshape(len(items), -1)
        field = np.repeat(np.tile(np.arange(counts.shape[1]), len(items)), counts.ravel())
        return cls((field << BITS | hashed.indices).astype("<u4"), counts.sum(axis=1))

    @classmethod
    def from_blobs(cls, blobs: Sequence[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(blobs), "<u4"), np.array([len(blob) // 4 for blob in blobs]))

    def blobs(self) -> list[bytes]:
        whole, ends = self.codes.tobytes(), (np.cumsum(self.sizes) * 4).tolist()
        return [whole[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def fields(self) -> NDArray[np.intp]:
        return (self.codes >> BITS).astype(np.intp)

    @cached_property
    def buckets(self) -> NDArray[np.intp]:
        return (self.codes & (BUCKETS - 1)).astype(np.intp)

    def only(self, *fields: Field) -> Self:
        kept = np.isin(np.arange(len(Field)), fields)[self.fields]
        return type(self)(self.codes[kept], np.bincount(self.rows[kept], minlength=len(self)))

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each item's sum of one value per term."""
        return np.bincount(self.rows, values, minlength=len(self))
