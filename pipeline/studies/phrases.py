"""Which sets of words raise and lower the odds of a high score (Wolfram Summer School, 2020)."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct, to_builtins
from scipy.sparse import csr_array
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import GridSearchCV, train_test_split

from pipeline import metrics
from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind
from pipeline.studies import itemsets
from pipeline.studies.result import Confusion, Curves, Progress, Result, Table, no_progress
from pipeline.studies.scoring import accuracies, require_classes
from pipeline.studies.texts import SEED, WHOLE_TEXT, Vocabulary, may_be_english, of_kind, words

CLASSES = ["low", "high"]
MIN_PER_CLASS = 15
USUAL_SUPPORTS, TEXTS_PER_SUPPORT, USUAL_PAIRS = (5, 20), 30, 5000
LISTED = 15
INVERSE_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1)
CANDIDATES = 100  # Of each sign, for JSON.
DISTINCT = 0.9  # A set found in more of a subset's texts than this says nothing new.


class Phrase(Struct, frozen=True):
    words: list[str]
    odds_change: float  # 0.5 raises the odds by half, with the other sets held equal.
    support: int  # Training texts that hold it.
    held_out: int  # Test texts that hold it.
    lift: float | None  # How often those scored high, over how often any test text did.
    confirmed: bool  # The lift agrees with the odds, by more than chance would give one time in fifty.


def study(
    table: pl.DataFrame,
    *,
    kind: Kind | None = None,
    query: str | None = None,
    threshold: float | None = None,
    percentile: float = 75,
    support: int | None = None,
    longest: int = 3,
    progress: Progress = no_progress,
) -> Result:
    progress("Choosing texts", 0)
    scored = of_kind(table, kind).drop_nulls("score")
    texts, documents = _select_texts(scored, query)
    bar = pl.col("score").quantile(percentile / 100, "linear").over("community")
    high = texts.select(pl.col("score") > (bar if threshold is None else threshold)).to_series().to_numpy()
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
    chances = model.predict_proba(matrix[test])[:, 1]
    tested, held_out = metrics.decisions(high[test], chances > 0.5), matrix[test].tocsc()
    progress("Fitting", 1)

    def listed(key: str, sign: int) -> Table:
        weights = model.coef_[0]
        phrases = [
            _phrase(vocabulary.words[list(sets[n])], weights[n], found[sets[n]], held_out[:, [n]], high[test])
            for n in np.argsort(-sign * weights, kind="stable")[:CANDIDATES]
            if sign * weights[n] > 0
        ]
        title = f"Word sets that most {key} the odds"
        return Table(
            key=key,
            title=title,
            rows=to_builtins(phrases),
            shown=LISTED,
            percentages=("odds_change",),
            bars="odds_change",
        )

    level = f"percentile {percentile:g} of its subreddit" if threshold is None else f"{threshold:g}"
    summary = {"name": "logistic regression", **accuracies(tested), "f1": tested.f1}
    return Result(
        study="phrases",
        title="Phrases that raise and lower the odds of a high score",
        notes=[
            f"{len(texts):,} of {len(scored):,} scored {texts['kind'][0]}s are in English"
            f"{f' and hold {query!r}' if query else ''}. "
            f"{high.mean():.1%} score high, which is above {level}.",
            f"{len(found):,} sets of up to {longest} words are in {support:,} or more of the {len(train):,} "
            f"training texts, and {len(sets):,} of them are distinct. "
            f"Lift is measured on the other {len(test):,}.",
            "The original's 84.6% accuracy was below always answering low (86.3%), so mind the majority.",
        ],
        facts={"texts": len(texts), "support": support, "word_sets": len(found)},
        sections=[
            Table(
                key="models",
                title="On the test part",
                rows=[summary | {"auc": metrics.auc(high[test], chances)}],
            ),
            listed("raise", 1),
            listed("lower", -1),
            _roc(high[test], chances),
            Confusion(key="confusions", title="Confusion matrix", classes=CLASSES, counts=tested.confusion),
        ],
    )


def _select_texts(table: pl.DataFrame, query: str | None) -> tuple[pl.DataFrame, list[list[str]]]:
    """Return the English texts that contain the query, and their words without it."""
    if query:
        table = table.filter(WHOLE_TEXT.str.contains(rf"(?i)(^|\W){pl.escape_regex(query.strip())}(\W|$)"))
        if table.is_empty():
            raise UpdraftError(f"No scored text holds the word {query!r}.")
    texts, dropped = table.select(WHOLE_TEXT).to_series(), set(words(query or ""))
    english = pl.Series(list(map(may_be_english, texts)), dtype=pl.Boolean)
    if not english.any():
        raise UpdraftError("No scored text is in English.")
    return table.filter(english), [
        [w for w in words(text) if w not in dropped] for text in texts.filter(english)
    ]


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


def _phrase(names: Array, weight: float, support: int, column: csr_array, high: Array) -> Phrase:
    n, hits, rate = column.nnz, int(high[column.indices].sum()), float(high.mean())
    p_value = binom.sf(hits - 1, n, rate) if weight > 0 else binom.cdf(hits, n, rate)
    lift = hits / n / rate if n else None
    return Phrase(names.tolist(), float(np.expm1(weight)), support, n, lift, bool(p_value < 0.02))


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
