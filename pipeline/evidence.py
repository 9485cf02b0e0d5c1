"""What a moderator can check a forecast against: the words that counted, and similar earlier posts.

All of it is users' text. It is worked out on demand from what the ledger still keeps, and is never stored.
"""

import re
from collections import Counter

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from pipeline.arrays import Array
from pipeline.engine import Engine
from pipeline.items import Item, Outcome, Record
from pipeline.ledger import texts

MAX_WORDS = 4  # For the outcome, and against it.
MAX_WORDS_TRIED = 80
MIN_WORD_EFFECT = 0.04  # In the wording model's log-odds.
# A word is named only if so many earlier items have it. Words are hashed, so the weight of one that the
# community has never used belongs to some other word.
MIN_EARLIER_USES = 2
MAX_SIMILAR = 3
MIN_MEANING_COSINE = 0.4  # Below these, two posts seldom have a subject in common.
MIN_TITLE_COSINE = 0.25
EARLIER_ITEMS = 3000
READ_CHARACTERS = 1200  # Of a body: as many as the wording model reads.

_WORD = re.compile(r"[^\W\d_][\w'\u2019]*\w")
_LINK = re.compile(r"https?://\S+")


class SimilarPost(Struct, frozen=True):
    item: Item
    score: int  # The settled one.


class Evidence(Struct, frozen=True):
    words_for: list[str]  # Those that make the outcome likelier, strongest first.
    words_against: list[str]
    similar: list[SimilarPost]  # From the same community, most similar first. Comments have none.


def evidence_for(engine: Engine, item: Item, outcome: Outcome = "popular") -> Evidence:
    """Return the evidence for an item. Words are weighed as the community's model weighs them now."""
    if not item.title and not item.body:
        return Evidence([], [], [])
    earlier = texts.settled_before(engine.ledger, item, EARLIER_ITEMS)
    effects = _word_effects(engine, item, earlier, outcome)
    strongest = sorted(effects, key=lambda word: -abs(effects[word]))
    return Evidence(
        words_for=[word for word in strongest if effects[word] >= MIN_WORD_EFFECT][:MAX_WORDS],
        words_against=[word for word in strongest if effects[word] <= -MIN_WORD_EFFECT][:MAX_WORDS],
        similar=_similar_posts(engine, item, earlier) if item.kind == "post" and earlier else [],
    )


def _word_effects(engine: Engine, item: Item, earlier: list[Record], outcome: Outcome) -> dict[str, float]:
    """Return how far the wording model's log-odds fall when each familiar word is taken out."""
    uses = Counter(word for record in earlier for word in set(_words(record.item)))
    words = [
        word
        for word in dict.fromkeys(_words(item))
        if uses[word] >= MIN_EARLIER_USES and re.split("['\u2019]", word)[0] not in ENGLISH_STOP_WORDS
    ][:MAX_WORDS_TRIED]
    if not words:
        return {}
    column = "wording.soft_label" if outcome in ("popular", "breakout") else "wording.secondary"
    whole, *without = engine.text_scores([item, *(_without(item, word) for word in words)])[column].tolist()
    return {word: whole - score for word, score in zip(words, without, strict=True)}


def _words(item: Item) -> list[str]:
    return _WORD.findall(_LINK.sub(" ", f"{item.title}\n{item.body[:READ_CHARACTERS]}").lower())


def _without(item: Item, word: str) -> Item:
    pattern = re.compile(rf"\b{re.escape(word)}\b ?", re.IGNORECASE)
    return replace(item, title=pattern.sub("", item.title), body=pattern.sub("", item.body[:READ_CHARACTERS]))


def _similar_posts(engine: Engine, post: Item, earlier: list[Record]) -> list[SimilarPost]:
    """Return the nearest earlier posts by meaning or, if there are no vectors, by the words of the title."""
    cosines, least = _meaning_cosines(engine, post, earlier), MIN_MEANING_COSINE
    if not cosines.any():
        cosines, least = _title_cosines(post, earlier), MIN_TITLE_COSINE
    nearest = np.argsort(-cosines, kind="stable")[:MAX_SIMILAR]
    return [
        SimilarPost(earlier[row].item, earlier[row].score or 0) for row in nearest if cosines[row] >= least
    ]


def _meaning_cosines(engine: Engine, post: Item, earlier: list[Record]) -> Array:
    names, vectors = engine.post_vectors(post.community)
    cosine_of: dict[str, float] = {}
    if engine.encoder and len(names):
        cosine_of = dict(zip(names, vectors @ engine.encoder.encode_posts([post])[0], strict=True))
    return np.array([cosine_of.get(record.item.name, 0) for record in earlier])


def _title_cosines(post: Item, earlier: list[Record]) -> Array:
    titles = [post.title, *(record.item.title for record in earlier)]
    try:
        matrix = TfidfVectorizer(stop_words="english").fit_transform(titles)
    except ValueError:  # No title has a word.
        return np.zeros(len(earlier))
    cosines: Array = (matrix[1:] @ matrix[0].T).toarray().ravel()
    return cosines
