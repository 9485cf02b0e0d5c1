"""Rolling hashes of the words and character n-grams of many texts at once, without a string for each."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_BASE = 0x9E3779B1  # Odd, so that its powers can be divided out modulo 2**32.
_MARKS = '?!$%>[("*:'  # These say something about a text. Other ASCII punctuation only separates words.
_SEPARATOR, _LETTER, _MARK = range(3)


class Spans(NamedTuple):
    """Pieces of text. The same characters have the same hash, wherever they stand."""

    rows: NDArray[np.intp]  # Which text each came from.
    hashes: NDArray[np.uint32]

    def pairs(self, limit: int) -> Self:
        """Return the bigrams of each text's first `limit` spans. Its start and its end count as spans."""
        is_first = np.diff(self.rows, prepend=-1) != 0
        places = np.arange(len(is_first))
        kept = places - np.maximum.accumulate(places * is_first) < limit
        rows, hashes, is_first = self.rows[kept], self.hashes[kept], is_first[kept]
        before, is_last = np.roll(hashes, 1) * ~is_first, np.roll(is_first, -1)
        shift = np.uint32(pow(_BASE, 101, 1 << 32))
        return type(self)(
            np.concatenate([rows, rows[is_last]]),
            np.concatenate([before * shift + hashes, hashes[is_last] * shift]),
        )


class Texts:
    """Texts end to end, with the prefix sums of a polynomial hash. A span's hash is one subtraction."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        self._starts = np.cumsum(self._sizes + 1) - self._sizes
        joined = " ".join(["", *texts, ""])
        self._characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
        self._powers = np.full(len(joined), _BASE, np.uint32).cumprod(dtype=np.uint32)
        self._sums = (self._characters * self._powers).cumsum(dtype=np.uint32)

    def words(self) -> Spans:
        """Return the runs of letters and digits. A mark or an emoji is a word by itself."""
        classes = _classes().take(self._characters)
        is_letter = classes == _LETTER
        is_boundary, is_used = ~(is_letter[:-1] & is_letter[1:]), classes != _SEPARATOR
        starts, ends = (
            np.flatnonzero(is_boundary & is_used[1:]) + 1,
            np.flatnonzero(is_boundary & is_used[:-1]) + 1,
        )
        counts = np.diff(starts.searchsorted(self._starts), append=len(starts))
        return Spans(np.arange(len(counts)).repeat(counts), self._hashes(starts, ends))

    def character_ngrams(self, *sizes: int) -> Spans:
        """Return every run of characters that has one of these lengths."""
        rows = np.arange(len(self._sizes)).repeat(self._sizes + 1)
        starts = np.arange(len(rows)) + 1
        room = (self._starts + self._sizes)[rows] - starts
        size, at = np.nonzero(room >= np.array(sizes)[:, None])
        return Spans(rows[at], self._hashes(starts[at], starts[at] + np.array(sizes)[size]))

    def hashes(self) -> NDArray[np.uint32]:
        """Return the hash of each whole text."""
        return self._hashes(self._starts, self._starts + self._sizes)

    def _hashes(self, starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.uint32]:
        # Dividing out each span's first power takes a modular inverse. So each sum is multiplied up to the
        # highest power instead, and one inverse serves for all.
        raised = (self._sums[ends - 1] - self._sums[starts - 1]) * self._powers[-starts]
        hashes: NDArray[np.uint32] = raised * np.uint32(pow(_BASE, -len(self._powers), 1 << 32))
        return hashes


@cache
def _classes() -> NDArray[np.uint8]:
    """Return the class of every code point."""
    characters = np.arange(sys.maxunicode + 1, dtype="<u4").view("<U1")
    classes = np.full(len(characters), _MARK, np.uint8)
    classes[:128] = classes[np.strings.isspace(characters)] = _SEPARATOR
    classes[np.strings.isalnum(characters)] = classes[ord("_")] = _LETTER
    classes[list(_MARKS.encode())] = _MARK
    return classes
