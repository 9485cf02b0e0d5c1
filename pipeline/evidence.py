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
# Deleting a word would also change the text's length and pair up its neighbours, so it is swapped for
# nonsense. Several stand-ins average out the weights that they get from hash collisions.
STAND_INS = ("qzxv", "jwqk", "vkzq", "xqjw")
MAX_SIMILAR = 3
MIN_MEANING_COSINE = 0.4  # Below these, two posts seldom have a subject in common.
MIN_TITLE_COSINE = 0.25
EARLIER_ITEMS = 3000
READ_CHARACTERS = 1200  # Of a body: as many as the wording model reads.

_WORD = re.compile(r"[^\W\d_][\w'\u2019]*\w")
# The wording model weighs these too, but naming them, or a contraction, tells a reader nothing.
_FILLER_WORDS = ENGLISH_STOP_WORDS | set(
    "im ive id dont just really like thing things lot did does got want wanted know".split()  # noqa: SIM905
)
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
    explanation = engine.explain(item, outcome)
    if explanation and explanation.forecast.sensitive:  # Rating its words would be tactless.
        return Evidence([], [], [])
    earlier = texts.settled_before(engine.ledger, item, EARLIER_ITEMS)
    similar = _similar_posts(engine, item, earlier) if item.kind == "post" and earlier else []
    effects = _word_effects(engine, item, earlier, outcome)
    strongest = sorted(effects, key=lambda word: -abs(effects[word]))
    words_for = [word for word in strongest if effects[word] >= MIN_WORD_EFFECT][:MAX_WORDS]
    words_against = [word for word in strongest if effects[word] <= -MIN_WORD_EFFECT][:MAX_WORDS]

    # The wording counts as a whole, style and meaning included. Words that all point the other way
    # would seem to contradict its reason, and are not why the forecast came out as it did.
    for reason in explanation.reasons if explanation else []:
        is_borne_out = (reason.effect > 0 and words_for) or (reason.effect < 0 and words_against)
        if reason.cause == "wording" and not is_borne_out:
            return Evidence([], [], similar)
    return Evidence(words_for, words_against, similar)


def _word_effects(engine: Engine, item: Item, earlier: list[Record], outcome: Outcome) -> dict[str, float]:
    """Return how far the wording model's log-odds fall when each familiar word is swapped for nonsense."""
    uses = Counter(word for record in earlier for word in set(_words(record.item)))
    words = [
        word
        for word in dict.fromkeys(_words(item))
        if uses[word] >= MIN_EARLIER_USES and word.isalnum() and word not in _FILLER_WORDS
    ][:MAX_WORDS_TRIED]
    if not words:
        return {}
    column = "wording.soft_label" if outcome in ("popular", "breakout") else "wording.secondary"
    variants = [_swapped(item, word, stand_in) for word in words for stand_in in STAND_INS]
    scores = engine.text_scores([item, *variants])[column]
    without = scores[1:].reshape(len(words), len(STAND_INS)).mean(axis=1)
    return dict(zip(words, (scores[0] - without).tolist(), strict=True))


def _words(item: Item) -> list[str]:
    return _WORD.findall(_LINK.sub(" ", f"{item.title}\n{item.body[:READ_CHARACTERS]}").lower())


def _swapped(item: Item, word: str, stand_in: str) -> Item:
    pattern = re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE)
    title, body = (pattern.sub(stand_in, text) for text in (item.title, item.body[:READ_CHARACTERS]))
    return replace(item, title=title, body=body)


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
