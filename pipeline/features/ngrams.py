"""Fingerprints of the words and letter runs in many texts at once, with no string made for any of them."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_BASE = 0x9E3779B1  # Odd, so that its powers can be divided out modulo 2**32.
_MARKS = '?!$%>[("*:'  # These say something about a text. Other ASCII punctuation only parts its words.
_GAP, _LETTER, _MARK = range(3)


class Spans(NamedTuple):
    """Stretches of text. The same characters have the same fingerprint, wherever they stand."""

    rows: NDArray[np.intp]  # Which text each came from.
    prints: NDArray[np.uint32]

    def pairs(self, most: int) -> Self:
        """Neighbours among each text's first few spans. Its start and its end count as spans too."""
        is_first = np.diff(self.rows, prepend=-1) != 0
        places = np.arange(len(is_first))
        kept = places - np.maximum.accumulate(places * is_first) < most
        rows, prints, is_first = self.rows[kept], self.prints[kept], is_first[kept]
        before, is_last = np.roll(prints, 1) * ~is_first, np.roll(is_first, -1)
        shift = np.uint32(pow(_BASE, 101, 1 << 32))
        return type(self)(
            np.concatenate([rows, rows[is_last]]),
            np.concatenate([before * shift + prints, prints[is_last] * shift]),
        )


class Texts:
    """Texts end to end, with the running sums of a polynomial hash. Any span is then one subtraction."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        self._starts = np.cumsum(self._sizes + 1) - self._sizes
        joined = " ".join(["", *texts, ""])
        self._characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
        self._powers = np.full(len(joined), _BASE, np.uint32).cumprod(dtype=np.uint32)
        self._sums = (self._characters * self._powers).cumsum(dtype=np.uint32)

    def words(self) -> Spans:
        """Runs of letters and digits. A mark or an emoji is a word by itself."""
        classes = _classes().take(self._characters)
        is_letter = classes == _LETTER
        parted, is_used = ~(is_letter[:-1] & is_letter[1:]), classes != _GAP
        starts, ends = np.flatnonzero(parted & is_used[1:]) + 1, np.flatnonzero(parted & is_used[:-1]) + 1
        counts = np.diff(starts.searchsorted(self._starts), append=len(starts))
        return Spans(np.arange(len(counts)).repeat(counts), self._prints(starts, ends))

    def runs(self, *sizes: int) -> Spans:
        """Every stretch of so many characters."""
        rows = np.arange(len(self._sizes)).repeat(self._sizes + 1)
        starts = np.arange(len(rows)) + 1
        room = (self._starts + self._sizes)[rows] - starts
        size, at = np.nonzero(room >= np.array(sizes)[:, None])
        return Spans(rows[at], self._prints(starts[at], starts[at] + np.array(sizes)[size]))

    def wholes(self) -> NDArray[np.uint32]:
        return self._prints(self._starts, self._starts + self._sizes)

    def _prints(self, starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.uint32]:
        # Each sum is raised as if its span began at the very end, and then all are lowered alike.
        raised = (self._sums[ends - 1] - self._sums[starts - 1]) * self._powers[-starts]
        prints: NDArray[np.uint32] = raised * np.uint32(pow(_BASE, -len(self._powers), 1 << 32))
        return prints


@cache
def _classes() -> NDArray[np.uint8]:
    characters = np.arange(sys.maxunicode + 1, dtype="<u4").view("<U1")
    classes = np.full(len(characters), _MARK, np.uint8)
    classes[:128] = classes[np.strings.isspace(characters)] = _GAP
    classes[np.strings.isalnum(characters)] = classes[ord("_")] = _LETTER
    classes[list(_MARKS.encode())] = _MARK
    return classes
