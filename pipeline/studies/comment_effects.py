"""Which words and habits go with a high score for a comment, and by how much."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, to_builtins
from scipy.sparse import csr_array
from scipy.stats import binom

from pipeline.arrays import Array
from pipeline.items import Record
from pipeline.studies.result import Table, in_words
from pipeline.studies.scoring import discoveries
from pipeline.studies.texts import Vocabulary, above_percentile, scores_of, words

HIGH_PERCENTILE = 75
LENGTH_BANDS = 10
MIN_COMMENTS = 15  # That have a word or habit, for it to be tested.
MIN_DIFFERENCE = 0.02  # In the share that score high. A smaller one is of no use, however certain.
REGULAR_COMMENTS = 10
LISTED, NAMED = 15, 3  # The most effects in a table, and in a sentence.
LINK = re.compile(r"https?://\S+")  # Its characters do not count towards a comment's length.
HABITS = {
    "a link": LINK,
    "a quotation": re.compile(r"(?m)^ *(>|&gt;)"),
    "a question": re.compile(r"\?(\s|$)"),
    "an exclamation": re.compile(r"!(\s|$)"),
    "several paragraphs": re.compile(r"\S *\n *\n"),
    "bold or italics": re.compile(r"\*\w[^*\n]{0,100}\*"),
    "shouting in capitals": re.compile(r"\b[A-Z]{2,20} [A-Z]{2,20} [A-Z]{2}"),
}


class Effect(Struct, frozen=True):
    name: str
    comments: int
    scored_high: float  # The share of those comments.
    expected: float  # The share among comparable comments.
    difference: float


def describe(comments: Sequence[Record], earlier_comments: Array) -> tuple[list[str], list[Table]]:
    """Return sentences and tables of the effects that chance does not explain.

    `earlier_comments` counts each author's comments before this one.
    """
    high = above_percentile(comments, HIGH_PERCENTILE)
    if not high.any():  # Over a quarter share the top score.
        high = scores_of(comments) == scores_of(comments).max()
    lengths = np.array([len(LINK.sub("", comment.item.body)) for comment in comments])
    # Long comments have more of every word and habit, so those are judged among comments of like length.
    expected = _rate_for_length(high, lengths)
    habits = _effects_of(_length_habits(lengths), high, np.full(len(high), high.mean()))
    habits += _effects_of(_writing_habits(comments, earlier_comments), high, expected)
    habits.sort(key=lambda effect: -abs(effect.difference))
    word_effects = _effects(*_first_uses(comments), high, expected)
    raising = [effect for effect in word_effects if effect.difference > 0]
    lowering = [effect for effect in word_effects if effect.difference < 0]

    sentences = [
        f"{lead}: {in_words(_named(effect, template) for effect in effects[:NAMED])}."
        for lead, template, effects in (
            ("The habits that matter most", "{}", habits),
            ("Words that go with a high score", '"{}"', raising),
            ("Words that go with a lower score", '"{}"', lowering),
        )
        if effects
    ]
    if sentences:
        sentences.insert(
            0,
            f"The top {high.mean():.0%} of comments count as scoring high. Each pair of figures is how often "
            "those with a habit or word scored high, against comparable comments.",
        )
    return sentences or [
        "No word or habit changes a comment's chance of a high score by more than chance."
    ], [
        _table("habits", "Habits that matter", habits),
        _table("raise", "Words that go with a high score", raising),
        _table("lower", "Words that go with a lower score", lowering),
    ]


def _rate_for_length(high: Array, lengths: Array) -> Array:
    """Return, for each comment, the share of those of a similar length that scored high."""
    edges = np.quantile(lengths, np.arange(1, LENGTH_BANDS) / LENGTH_BANDS)
    bands = np.digitize(lengths, edges)
    rates: Array = np.bincount(bands, high)[bands] / np.bincount(bands)[bands]
    return rates


def _length_habits(lengths: Array) -> dict[str, Array]:
    short, long = np.quantile(lengths, [0.25, 0.75]).astype(int)
    return {f"under {short:,} characters": lengths < short, f"over {long:,} characters": lengths > long}


def _writing_habits(comments: Sequence[Record], earlier_comments: Array) -> dict[str, Array]:
    items = [comment.item for comment in comments]
    habits = {
        name: np.array([bool(pattern.search(item.body)) for item in items])
        for name, pattern in HABITS.items()
    }
    has_author = np.array([bool(item.author) for item in items])
    return habits | {
        "an author's first comment": has_author & (earlier_comments == 0),
        f"an author with {REGULAR_COMMENTS} or more earlier comments": earlier_comments >= REGULAR_COMMENTS,
    }


def _first_uses(comments: Sequence[Record]) -> tuple[list[str], csr_array]:
    """Return the words, and a matrix of comments by words that marks each author's first use of each.

    Counting every use would fill the lists with the boilerplate of one busy bot.
    """
    used_by: dict[str, set[str]] = {}
    documents = []
    for comment in comments:
        used = used_by.setdefault(comment.item.author or comment.item.name, set())
        fresh = set(words(comment.item.body)) - used
        used |= fresh
        documents.append(list(fresh))
    vocabulary = Vocabulary(documents, minimum=1)
    return vocabulary.words.tolist(), vocabulary.count(documents)


def _effects_of(habits: dict[str, Array], high: Array, expected: Array) -> list[Effect]:
    return _effects(
        list(habits), csr_array(np.column_stack(list(habits.values())), dtype=float), high, expected
    )


def _effects(names: list[str], present: csr_array, high: Array, expected: Array) -> list[Effect]:
    """Return the columns whose comments score high more or less often than expected, most certain first."""
    tested = np.flatnonzero(present.sum(axis=0) >= MIN_COMMENTS)
    if not len(tested):
        return []
    holders = present[:, tested].T.astype(float)
    counts, hits = holders.sum(axis=1).round().astype(int), holders @ high.astype(float)
    usual = (holders @ expected / counts).clip(0, 1)
    p_values = 2 * np.minimum(binom.sf(hits - 1, counts, usual), binom.cdf(hits, counts, usual))
    rates = hits / counts
    passed = discoveries(p_values) & (np.abs(rates - usual) >= MIN_DIFFERENCE)
    return [
        Effect(names[tested[n]], int(counts[n]), float(rates[n]), float(usual[n]), float(rates[n] - usual[n]))
        for n in np.argsort(p_values, kind="stable")
        if passed[n]
    ]


def _named(effect: Effect, template: str) -> str:
    return f"{template.format(effect.name)} ({effect.scored_high:.0%} against {effect.expected:.0%})"


def _table(key: str, title: str, effects: list[Effect]) -> Table:
    return Table(
        key=key,
        title=title,
        rows=to_builtins(effects),
        shown=LISTED,
        percentages=("scored_high", "expected", "difference"),
        empty="None beyond chance.",
        bars="difference",
    )
