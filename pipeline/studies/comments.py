"""Jones, Ma and Vasudevan (2008): do a comment's words or its writer's habits predict its rating?"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from gensim.parsing.porter import PorterStemmer
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import OneHotEncoder, normalize

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, no_progress, track
from pipeline.studies.scoring import ClassMetrics, accuracies, class_metrics, margin_of_error
from pipeline.studies.texts import SEED, Vocabulary, of_kind, words

FOLDS = 10
MIN_COMMENTS = 50
FEATURES, MODELS = ("words", "meta", "both"), ("naive Bayes", "linear SVM", "Rocchio")
LEVELS = ("-1", "0", "1", "2", "3", "4", "5")
BANDS = {"< 0": -np.inf, "0": 0, "1": 1, "2": 2, "3-5": 3, "6-20": 6, "> 20": 21}  # Each from this score up.
GOOD_FROM = (2, 3)
POSITIVE = ("Insightful", "Interesting", "Informative", "Funny")
MODIFIERS = ("none", *POSITIVE, "Redundant", "Off-Topic", "Troll", "Flamebait")
MARKUP = r"</?[a-zA-Z][^<>]*>|\[[^\]]*\]\([^)]*\)|\*+[^*\s][^*\n]*\*+|~~[^~]+~~|`[^`]+`|(?m:^ *(>|#+ ))"


class Target(NamedTuple):
    name: str
    classes: list[str]
    truth: Array


def study(table: pl.DataFrame, *, progress: Progress = no_progress) -> Result:
    comments = of_kind(table, "comment")
    comments = comments.with_columns(meta=meta_features(comments)).drop_nulls("score")
    if len(comments) < MIN_COMMENTS:
        raise UpdraftError(f"The study needs {MIN_COMMENTS} scored comments, and there are {len(comments)}.")
    asked = list(targets(comments))
    usable = [target for target in asked if np.sort(np.bincount(target.truth, minlength=2))[-2] >= FOLDS]
    if not usable:
        raise UpdraftError(f"The scores are nearly all alike: no target has two classes of {FOLDS} comments.")
    predictions = _cross_validate(comments, usable, progress)

    notes = [f"{len(comments):,} comments, by {FOLDS}-fold cross-validation."]
    notes += [
        f"{t.name.capitalize()} was left out: nearly all comments are of one class."
        for t in asked
        if t.name not in predictions
    ]
    if "modifier" not in comments.columns:
        notes.append("There is no modifier column, so the three targets that need one were left out.")
    result = Result(
        study="comments", title="Classifying comments by words and by habits", notes=notes, sections=[]
    )
    findings, rows = [], []
    for target in usable:
        scored = {
            way: class_metrics(target.truth, said, len(target.classes))
            for way, said in predictions[target.name].items()
        }
        findings.append(_finding(target, scored))
        rows += [
            {
                "target": target.name,
                "name": model,
                "features": features,
                **accuracies(v),
                "f1": v.macro_f1,
            }
            for (model, features), v in scored.items()
        ]
        model, features = max(scored, key=lambda way: scored[way].macro_f1)
        title = f"{target.name.capitalize()}, best by macro F1: {model} on {features}"
        about = {"target": target.name, "name": model, "features": features}
        result.sections.append(
            Confusion(
                key="confusions",
                title=title,
                about=about,
                classes=target.classes,
                counts=scored[model, features].confusion,
            )
        )
    result.sections[:0] = [
        Table(key="findings", title="The best accuracy of each set of features", rows=findings),
        Table(key="models", title="Every model (F1 is the mean over the classes)", rows=rows),
    ]
    holds = [finding["best"] for finding in findings].count("meta")
    notes.append(
        f"The paper found meta-features alone best. Here they are the most accurate, "
        f"and clearly above the majority, on {holds} of {len(findings)} targets."
    )
    result.facts = {"comments": len(comments), "meta_alone_best": holds == len(findings)}
    return result


def meta_features(comments: pl.DataFrame) -> pl.Series:
    """Return each comment's share of capitals, characters, paragraphs, markup and author's earlier comments.

    The comments must be in time order.
    """
    body, author = pl.col("body").str.strip_chars(), pl.col("author").str.to_lowercase()
    return comments.select(
        pl.concat_list(
            body.str.count_matches(r"\p{Lu}") / body.str.len_chars().clip(1),
            body.str.len_chars(),
            body.str.count_matches(r"(?i)(\n\s*\n|<p>|(<br ?/?>\s*){2})\s*\S") + 1,
            body.str.count_matches(MARKUP),
            pl.when(author != "").then(pl.int_range(pl.len()).over(author)).otherwise(0),
        ).list.to_array(5)
    ).to_series()


def targets(comments: pl.DataFrame) -> Iterator[Target]:
    scores = comments["score"].to_numpy()
    if scores.min() >= -1 and scores.max() <= 5:
        yield Target("score level", list(LEVELS), scores + 1)
    else:
        yield Target("score band", list(BANDS), np.searchsorted(list(BANDS.values()), scores, "right") - 1)
    for cut in GOOD_FROM:
        yield Target(f"good from {cut}", ["bad", "good"], (scores >= cut).astype(int))
    if "modifier" in comments.columns:
        modifier = np.array([_modifier(written or "") for written in comments["modifier"]])
        tone = np.digitize(modifier, [1, 1 + len(POSITIVE)])
        yield Target("modifier", list(MODIFIERS), modifier)
        yield Target("tone", ["none", "positive", "negative"], tone)
        yield Target("positive", ["other", "positive"], (tone == 1).astype(int))


def _modifier(written: str) -> int:
    def plain(name: str) -> str:
        return re.sub(r"\W|_", "", name).lower()

    known, name = list(map(plain, MODIFIERS)), plain(written)
    if name in ("", "na", "nan", "null", "normal"):
        return 0
    if name not in known:
        raise UpdraftError(f"The modifier {written[:40]!r} is none of {', '.join(MODIFIERS)}.")
    return known.index(name)


def _cross_validate(
    comments: pl.DataFrame, asked: list[Target], progress: Progress
) -> dict[str, dict[tuple[str, str], Array]]:
    """Return the out-of-fold predictions for each target, by model and set of features."""
    stem = cache(PorterStemmer().stem)
    documents = [list(map(stem, words(body))) for body in comments["body"]]
    counts, meta = Vocabulary(documents, minimum=2).count(documents), comments["meta"].to_numpy()
    predictions = {t.name: {way: np.empty_like(t.truth) for way in product(MODELS, FEATURES)} for t in asked}
    folds = list(KFold(FOLDS, shuffle=True, random_state=SEED).split(meta))
    for train, test in track(progress, "Cross-validating", folds):
        weighted = csr_array(TfidfTransformer().fit(counts[train]).transform(counts))
        habits = _binned(meta, train)
        for model in MODELS:
            text, habit = (counts, habits) if model == "naive Bayes" else (weighted, normalize(habits))
            for features, inputs in zip(FEATURES, (text, habit, hstack([text, habit], "csr")), strict=True):
                known, unknown = inputs[train], inputs[test]
                for target in asked:
                    predictions[target.name][model, features][test] = _classify(
                        model, known, target.truth[train], unknown
                    )
    return predictions


def _binned(meta: Array, train: Array) -> csr_array:
    """One-hot encode each meta-feature's decile, which puts it on the scale of a word count."""
    tenths = np.quantile(meta[train], np.arange(1, 10) / 10, axis=0)
    bands = (meta[:, None, :] > tenths).sum(axis=1)
    return csr_array(OneHotEncoder(dtype=np.float32).fit_transform(bands))


def _classify(model: str, known: Any, truth: Array, unknown: Any) -> Any:
    classes = np.unique(truth)
    if model == "Rocchio" or len(classes) == 1:  # scikit-learn's NearestCentroid would make the counts dense.
        centroids = normalize((known.T @ (truth[:, None] == classes)).T)
        return classes[(unknown @ centroids.T).argmax(axis=1)]
    if model == "naive Bayes":
        return MultinomialNB().fit(known, truth).predict(unknown)
    svm = SGDClassifier(alpha=3 / len(truth), max_iter=6, tol=None, average=True, random_state=SEED)
    return svm.fit(known, truth).predict(unknown)


def _finding(target: Target, scored: dict[tuple[str, str], ClassMetrics]) -> Row:
    best = {features: max(scored[model, features].accuracy for model in MODELS) for features in FEATURES}
    majority, winner = scored[MODELS[0], FEATURES[0]].majority_accuracy, max(best, key=best.__getitem__)
    beats = best[winner] > majority + margin_of_error(majority, len(target.truth))
    return {
        "target": target.name,
        **{f"{features}_accuracy": accuracy for features, accuracy in best.items()},
        "majority_accuracy": majority,
        "best": winner if beats else "majority",
    }
