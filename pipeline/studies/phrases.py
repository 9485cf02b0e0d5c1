"""Which sets of words raise and lower the odds of a high score (Wolfram Summer School, 2020)."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from msgspec import Struct, to_builtins
from scipy.sparse import csr_array
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import GridSearchCV, train_test_split

from pipeline import metrics
from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind, Record
from pipeline.studies import itemsets
from pipeline.studies.result import Confusion, Curves, Progress, Result, Table, in_words, no_progress
from pipeline.studies.scoring import accuracies, discoveries, require_classes
from pipeline.studies.texts import (
    SEED,
    Vocabulary,
    above_percentile,
    may_be_english,
    of_kind,
    scored_once,
    scores_of,
    whole_text,
    words,
)

CLASSES = ["low", "high"]
MIN_PER_CLASS = 15
# The default support is one for every so many training texts, within these limits. It is then raised
# until at most USUAL_PAIRS pairs of words reach it.
TEXTS_PER_SUPPORT = 30
USUAL_SUPPORTS = (5, 20)
USUAL_PAIRS = 5000
INVERSE_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1)
DISTINCT = 0.9  # A set found in more of a subset's texts than this says nothing new.
CANDIDATES = 40  # Of each sign, to check on the test part. The more there are, the harder it is to pass.
MIN_LIFT = 1.2  # On a large input, a smaller lift can be beyond chance and still be of no use.
LISTED = 15
NAMED = 3  # Of each sign, in the summary.


class Phrase(Struct, frozen=True):
    words: list[str]
    odds_change: float  # 0.5 raises the odds by half, with the other sets held equal.
    support: int  # Training texts that contain it.
    held_out: int  # Test texts that contain it.
    lift: float  # How often those scored high, over how often any test text did.
    confirmed: bool = True  # Only confirmed sets are reported.


def study(
    records: Sequence[Record],
    *,
    kind: Kind | None = None,
    query: str | None = None,
    threshold: float | None = None,
    percentile: float = 75,
    support: int | None = None,
    longest: int = 3,
    progress: Progress = no_progress,
) -> Result:
    """Find word sets in four fifths of the texts, and report those that the last fifth confirms."""
    progress("Choosing texts", 0)
    scored = scored_once(of_kind(records, kind))
    texts, documents = _select_texts(scored, query)
    high = above_percentile(texts, percentile) if threshold is None else scores_of(texts) > threshold
    require_classes(high, CLASSES, MIN_PER_CLASS, "Give more texts, or another --threshold or --percentile.")
    train, test = train_test_split(np.arange(len(high)), test_size=0.2, stratify=high, random_state=SEED)
    least = support or int(np.clip(len(train) // TEXTS_PER_SUPPORT, *USUAL_SUPPORTS))
    vocabulary = Vocabulary([documents[row] for row in train], least)
    present = vocabulary.count(documents).sign()
    support = support or itemsets.frequent_pairs(present[train], least, USUAL_PAIRS)[1]
    progress("Choosing texts", 1)

    found = itemsets.mine(present[train], support, longest, progress)
    progress("Fitting", 0)
    sets = _distinct(found)
    matrix = itemsets.matches(present, sets)
    model = _fit_regression(matrix[train], high[train])
    weights, chances = model.coef_[0], model.predict_proba(matrix[test])[:, 1]
    tested = metrics.decisions(high[test], chances > 0.5)
    phrases = [
        Phrase(
            vocabulary.words[list(sets[n])].tolist(), float(np.expm1(weights[n])), found[sets[n]], count, lift
        )
        for n, count, lift in _confirmed(weights, matrix[test], high[test])
    ]
    raising = [phrase for phrase in phrases if phrase.odds_change > 0]
    lowering = [phrase for phrase in phrases if phrase.odds_change < 0]
    progress("Fitting", 1)

    noun = f"{texts[0].item.kind}s"
    level = f"percentile {percentile:g} of its community" if threshold is None else f"{threshold:g}"
    model_row = {"name": "logistic regression", **accuracies(tested), "f1": tested.f1}
    return Result(
        study="phrases",
        title="Phrases that raise and lower the odds of a high score",
        summary=_summary(raising, lowering, noun, float(high[test].mean())),
        notes=[
            f"{len(texts):,} of {len(scored):,} different scored {noun} are in English"
            f"{f' and contain {query!r}' if query else ''}. "
            f"{high.mean():.1%} score high, which is above {level}.",
            f"{len(found):,} sets of up to {longest} words are in {support:,} or more of the {len(train):,} "
            f"training texts. The strongest were checked on the other {len(test):,}, and only those that "
            "held up are listed.",
        ],
        facts={"texts": len(texts), "support": support, "word_sets": len(found)},
        sections=[
            _table("raise", raising),
            _table("lower", lowering),
            Table(
                key="models",
                title="All sets together, on the test part",
                rows=[model_row | {"auc": metrics.auc(high[test], chances)}],
            ),
            _roc(high[test], chances),
            Confusion(key="confusions", title="Confusion matrix", classes=CLASSES, counts=tested.confusion),
        ],
    )


def _select_texts(records: list[Record], query: str | None) -> tuple[list[Record], list[list[str]]]:
    """Return the English texts that contain the query, and their words without it."""
    if query:
        pattern = re.compile(rf"(?<!\w){re.escape(query.strip())}(?!\w)", re.IGNORECASE)
        records = [record for record in records if pattern.search(whole_text(record.item))]
        if not records:
            raise UpdraftError(f"No scored text contains the word {query!r}.")
    english = [record for record in records if may_be_english(whole_text(record.item))]
    if not english:
        raise UpdraftError("No scored text is in English.")
    dropped = set(words(query or ""))
    return english, [[w for w in words(whole_text(record.item)) if w not in dropped] for record in english]


def _fit_regression(matrix: csr_array, high: Array) -> Any:
    """Fit a logistic regression, with its regularisation chosen by cross-validation."""
    search = GridSearchCV(
        LogisticRegression(max_iter=1000), {"C": INVERSE_PENALTIES}, scoring="neg_log_loss", cv=3
    )
    return search.fit(matrix, high).best_estimator_


def _distinct(found: dict[itemsets.WordSet, int]) -> list[itemsets.WordSet]:
    """Drop sets that match nearly the same texts as a subset, or one signature would fill the lists."""
    return sorted(
        chosen
        for chosen, count in found.items()
        if len(chosen) == 1
        or all(count <= DISTINCT * found[part] for part in combinations(chosen, len(chosen) - 1))
    )


def _confirmed(weights: Array, test_matrix: csr_array, high: Array) -> list[tuple[int, int, float]]:
    """Return the column, test count and lift of each strong set that the test part bears out."""
    order = np.argsort(-np.abs(weights), kind="stable")
    candidates = np.concatenate([order[sign * weights[order] > 0][:CANDIDATES] for sign in (1, -1)])
    if not len(candidates):
        return []
    holders, raises, rate = test_matrix[:, candidates], weights[candidates] > 0, high.mean()
    counts, hits = holders.sum(axis=0).astype(int), holders[high].sum(axis=0)
    lifts = hits / np.maximum(counts, 1) / rate
    p_values = np.where(raises, binom.sf(hits - 1, counts, rate), binom.cdf(hits, counts, rate))
    passed = discoveries(p_values) & np.where(raises, lifts >= MIN_LIFT, lifts <= 1 / MIN_LIFT)
    return list(
        zip(candidates[passed].tolist(), counts[passed].tolist(), lifts[passed].tolist(), strict=True)
    )


def _summary(raising: list[Phrase], lowering: list[Phrase], noun: str, rate: float) -> list[str]:
    def named(phrases: list[Phrase]) -> str:
        return in_words(f'"{" + ".join(p.words)}" ({p.lift * rate:.0%})' for p in phrases[:NAMED])

    sentences = [
        f"{noun.capitalize()} score high {way} often than the usual {rate:.0%} with {named(phrases)}."
        for way, phrases in (("more", raising), ("less", lowering))
        if phrases
    ]
    return sentences or [f"No word or set of words changed the odds on held-out {noun} by more than chance."]


def _table(key: str, phrases: list[Phrase]) -> Table:
    return Table(
        key=key,
        title=f"Word sets that {key} the odds",
        rows=to_builtins(phrases),
        shown=LISTED,
        json_only=("confirmed",),
        percentages=("odds_change",),
        empty="None was confirmed.",
        bars="odds_change",
    )


def _roc(truth: Array, chances: Array) -> Curves:
    marks = np.linspace(0, 1, 51).round(2).tolist()
    heights = np.interp(marks, *roc_curve(truth, chances)[:2]).tolist()
    lines = {"model": list(zip(marks, heights, strict=True)), "guessing": [(x, x) for x in marks]}
    return Curves(
        key="roc",
        title="ROC curve",
        x="false_positive_rate",
        y="true_positive_rate",
        lines=lines,
        baseline="guessing",
    )
