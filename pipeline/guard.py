"""The guard: which posts must get no public flair or reply.

A forecast under a post about a death or a crisis would hurt, while withholding one from an ordinary post
costs nothing. So the guard leans towards withholding. Its words and examples are in `guard.toml`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from itertools import groupby

import msgspec
import numpy as np

from pipeline.arrays import Array
from pipeline.encoder import Encoder, Vectors
from pipeline.items import Item, Mark

SENSITIVE_SUBJECT = "it may be about a sensitive subject"
OTHER_LANGUAGE = "it may not be in English, so its subject cannot be checked"
MARKS: dict[Mark, str] = {
    "nsfw": "it is marked NSFW",
    "pinned": "it is pinned",
    "moderator": "it is by a moderator",
    "bot": "it is by a bot",
}

# A post's closeness to a list of examples is its mean cosine with the nearest few.
NEAREST_EXAMPLES = 3
# A post is withheld if it is this close to the sensitive examples, after taking off a share of its
# closeness to the ordinary ones. `python -m benchmarks.guard` measures both kinds of error.
SENSITIVE_CLOSENESS = 0.085
ORDINARY_DISCOUNT = 0.8
# An English encoder puts the sentences of another language near each other, whatever they mean.
FOREIGN_CLOSENESS = 0.19
NON_LATIN_SHARE = 0.5  # Of the letters. English titles often quote a name in another script.
OPENING_CHARACTERS = 200

_LETTER = re.compile(r"[^\W\d_]")
_LATIN_LETTER = re.compile(r"[a-z]")
_ACCENT_OR_INVISIBLE = re.compile("['\u2019\u0300-\u036f\u00ad\u200b-\u200d]")


class _Lists(msgspec.Struct, frozen=True):
    words_anywhere: list[str]
    words_in_title: list[str]
    sensitive_examples: list[str]
    ordinary_examples: list[str]
    foreign_examples: list[str]


class Guard:
    """Checks posts. Without an encoder it goes by marks, words and script alone, and misses far more."""

    def __init__(self, encoder: Encoder | None) -> None:
        """The first guard with an encoder takes half a second to make, since it encodes the examples."""
        self._encoder = encoder
        self._examples = _example_vectors(encoder) if encoder else []

    def reason(self, item: Item) -> str:
        """Return why nothing public may go on an item, or "". The phrase quotes none of its text."""
        return self.reasons([item])[0]

    def sensitive(self, posts: Sequence[Item], vectors: Vectors | None = None) -> list[bool]:
        """Return whether public output must be withheld from each post."""
        return [bool(reason) for reason in self.reasons(posts, vectors)]

    def reasons(self, posts: Sequence[Item], vectors: Vectors | None = None) -> list[str]:
        """Return the `reason` for each post. Give `vectors`, from `encode_posts`, to save encoding again."""
        by_text = [MARKS.get(post.mark) or _reason_in_text(post) for post in posts]
        if self._encoder is None:
            return by_text
        if vectors is None:
            vectors = self._encoder.encode_posts(posts)
        by_meaning = _reasons_in_meaning(vectors, self._examples)
        return [first or second for first, second in zip(by_text, by_meaning, strict=True)]


def folded(text: str) -> str:
    """Return text as `word_pattern` expects it: in lower case, without accents or apostrophes."""
    return _ACCENT_OR_INVISIBLE.sub("", unicodedata.normalize("NFKD", text).casefold())


def word_pattern(words: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds any of these whole words or phrases in `folded` text.

    A * stands for any ending of a word. A space also matches a hyphen or a line break.
    """
    entries = sorted({folded(word).strip() for word in words} - {"", "*"})
    # Grouped by first letter, hundreds of entries are searched ten times as fast.
    groups = [
        re.escape(first) + "(?:" + "|".join(_as_regex(entry[1:]) for entry in group) + ")"
        for first, group in groupby(entries, key=lambda entry: entry[0])
    ]
    never = "(?!)"
    return re.compile(rf"(?<!\w)(?:{'|'.join(groups) or never})(?!\w)")


def _as_regex(entry: str) -> str:
    words = [re.escape(word).replace(r"\*", r"\w*") for word in re.split(r"[\s-]+", entry)]
    return r"[\s-]+".join(words)


def _reason_in_text(post: Item) -> str:
    anywhere, in_title = _patterns()
    title, body = folded(f"{post.title}\n{post.flair}"), folded(post.body)
    if in_title.search(title) or anywhere.search(f"{title}\n{body}"):
        return SENSITIVE_SUBJECT
    if _is_mostly_non_latin(title) or _is_mostly_non_latin(body[:OPENING_CHARACTERS]):
        return OTHER_LANGUAGE
    return ""


def _is_mostly_non_latin(text: str) -> bool:
    if text.isascii():
        return False
    text = unicodedata.normalize("NFC", text)  # Folding split each Korean syllable into its letters.
    letters = len(_LETTER.findall(text))
    return letters - len(_LATIN_LETTER.findall(text)) > NON_LATIN_SHARE * letters


def _reasons_in_meaning(vectors: Vectors, example_lists: list[Vectors]) -> list[str]:
    sensitive, ordinary, foreign = (_closeness(vectors, examples) for examples in example_lists)
    is_sensitive = sensitive - ORDINARY_DISCOUNT * ordinary >= SENSITIVE_CLOSENESS
    is_foreign = foreign - ORDINARY_DISCOUNT * ordinary >= FOREIGN_CLOSENESS
    reasons: list[str] = np.select(
        [is_sensitive, is_foreign], [SENSITIVE_SUBJECT, OTHER_LANGUAGE], ""
    ).tolist()
    return reasons


def _closeness(vectors: Vectors, examples: Vectors) -> Array:
    closeness: Array = np.sort(vectors @ examples.T, axis=1)[:, -NEAREST_EXAMPLES:].mean(axis=1)
    return closeness


@cache
def _lists() -> _Lists:
    return msgspec.toml.decode(resources.files("pipeline").joinpath("guard.toml").read_bytes(), type=_Lists)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return word_pattern(_lists().words_anywhere), word_pattern(_lists().words_in_title)


@cache
def _example_vectors(encoder: Encoder) -> list[Vectors]:
    """Return the vectors of the sensitive, the ordinary and the foreign examples."""
    lists = _lists()
    return [
        encoder.encode(examples)
        for examples in (lists.sensitive_examples, lists.ordinary_examples, lists.foreign_examples)
    ]
