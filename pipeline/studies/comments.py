"""Jones, Ma and Vasudevan (2008): do a comment's words or its writer's habits predict its rating?"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from gensim.parsing.porter import PorterStemmer
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import OneHotEncoder, normalize

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Item, Record
from pipeline.studies import comment_effects
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, no_progress, track
from pipeline.studies.scoring import ClassMetrics, accuracies, beats_majority, class_metrics
from pipeline.studies.texts import SEED, Vocabulary, of_kind, scored_once, scores_of, words

FOLDS = 10
MIN_COMMENTS = 50
FEATURES, MODELS = ("words", "meta", "both"), ("naive Bayes", "linear SVM", "Rocchio")
LEVELS = ("-1", "0", "1", "2", "3", "4", "5")
BANDS = {"< 0": -np.inf, "0": 0, "1": 1, "2": 2, "3-5": 3, "6-20": 6, "> 20": 21}  # Each from this score up.
GOOD_FROM = (2, 3)
POSITIVE = ("Insightful", "Interesting", "Informative", "Funny")
MODIFIERS = ("none", *POSITIVE, "Redundant", "Off-Topic", "Troll", "Flamebait")
# Each repeat is bounded, so that a comment of nothing but brackets or stars cannot take quadratic time.
MARKUP = re.compile(
    r"</?[a-zA-Z][^<>]{0,300}>|\[[^\]]{0,300}\]\([^)]{0,300}\)|\*{1,3}[^*\s][^*\n]{0,300}\*{1,3}"
    r"|~~[^~]+~~|`[^`]+`|(?m:^ *(?:>|#+ ))"
)
PARAGRAPH_BREAK = re.compile(r"(?i)(?:\n\s*\n|<p>|(?:<br ?/?>\s*){2})\s*\S")


class Target(NamedTuple):
    name: str
    classes: list[str]
    truth: Array


def study(
    records: Sequence[Record], *, modifiers: Mapping[str, str] | None = None, progress: Progress = no_progress
) -> Result:
    """Find what matters to a comment's score, and compare classifiers. `modifiers` is by comment name."""
    every = of_kind(records, "comment")
    meta_of = dict(zip((c.item.name for c in every), meta_features([c.item for c in every]), strict=True))
    comments = scored_once(every)
    if len(comments) < MIN_COMMENTS:
        raise UpdraftError(
            f"The study needs {MIN_COMMENTS} different scored comments, and there are {len(comments)}."
        )
    meta = np.array([meta_of[comment.item.name] for comment in comments])
    asked = list(targets(comments, modifiers))
    usable = [target for target in asked if np.sort(np.bincount(target.truth, minlength=2))[-2] >= FOLDS]
    if not usable:
        raise UpdraftError(f"The scores are nearly all alike: no target has two classes of {FOLDS} comments.")
    predictions = _cross_validate(comments, meta, usable, progress)

    notes = [
        f"{len(comments):,} comments were studied. Classifiers are tested by {FOLDS}-fold cross-validation."
    ]
    notes += [
        f"{target.name.capitalize()} was left out: nearly all comments are of one class."
        for target in asked
        if target.name not in predictions
    ]
    if modifiers is None:
        notes.append("There is no modifier column, so the three targets that need one were left out.")

    findings: list[Row] = []
    rows: list[Row] = []
    confusions = []
    for target in usable:
        scored = {
            way: class_metrics(target.truth, predicted, len(target.classes))
            for way, predicted in predictions[target.name].items()
        }
        findings.append(_finding(target, scored))
        rows += [
            {
                "target": target.name,
                "name": model,
                "features": features,
                **accuracies(each),
                "f1": each.macro_f1,
            }
            for (model, features), each in scored.items()
        ]
        confusions.append(_best_confusion(target, scored))

    summary, effects = comment_effects.describe(comments, earlier_comments=meta[:, -1])
    winners = [finding["best"] for finding in findings]
    return Result(
        study="comments",
        title="What words and habits say about a comment's score",
        summary=[*summary, _classifier_summary(winners)],
        notes=notes,
        facts={"comments": len(comments), "meta_alone_best": set(winners) == {"meta"}},
        sections=[
            *effects,
            Table(key="findings", title="The best accuracy of each set of features", rows=findings),
            Table(key="models", title="Every model (F1 is the mean over the classes)", rows=rows),
            *confusions,
        ],
    )


def meta_features(comments: Sequence[Item]) -> Array:
    """Return each comment's share of capitals, characters, paragraphs, markup and author's earlier comments.

    The comments must be in time order.
    """
    rows, written = [], Counter[str]()
    for comment in comments:
        body, author = comment.body.strip(), comment.author.lower()
        capitals = sum(map(str.isupper, body)) / max(len(body), 1)
        paragraphs = len(PARAGRAPH_BREAK.findall(body)) + 1
        rows.append([capitals, len(body), paragraphs, len(MARKUP.findall(body)), written[author]])
        if author:
            written[author] += 1
    return np.array(rows)


def targets(comments: Sequence[Record], modifiers: Mapping[str, str] | None) -> Iterator[Target]:
    scores = scores_of(comments)
    if scores.min() >= -1 and scores.max() <= 5:
        yield Target("score level", list(LEVELS), scores + 1)
    else:
        yield Target("score band", list(BANDS), np.searchsorted(list(BANDS.values()), scores, "right") - 1)
    for cut in GOOD_FROM:
        yield Target(f"good from {cut}", ["bad", "good"], (scores >= cut).astype(int))
    if modifiers is not None:
        modifier = np.array([_modifier(modifiers[comment.item.name] or "") for comment in comments])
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
    comments: Sequence[Record], meta: Array, asked: list[Target], progress: Progress
) -> dict[str, dict[tuple[str, str], Array]]:
    """Return the out-of-fold predictions for each target, by model and set of features."""
    stem = cache(PorterStemmer().stem)
    documents = [list(map(stem, words(comment.item.body))) for comment in comments]
    counts = Vocabulary(documents, minimum=2).count(documents)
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
    beats = beats_majority(best[winner], majority, len(target.truth), tries=len(scored))
    return {
        "target": target.name,
        **{f"{features}_accuracy": accuracy for features, accuracy in best.items()},
        "majority_accuracy": majority,
        "best": winner if beats else "majority",
    }


def _best_confusion(target: Target, scored: dict[tuple[str, str], ClassMetrics]) -> Confusion:
    model, features = max(scored, key=lambda way: scored[way].macro_f1)
    return Confusion(
        key="confusions",
        title=f"{target.name.capitalize()}, best by macro F1: {model} on {features}",
        about={"target": target.name, "name": model, "features": features},
        classes=target.classes,
        counts=scored[model, features].confusion,
    )


def _classifier_summary(winners: list[str]) -> str:
    skilled = len(winners) - winners.count("majority")
    if not skilled:
        return "No classifier predicts a single comment's rating better than always giving the commonest one."
    return (
        f"A classifier beats always giving the commonest rating on {skilled} of {len(winners)} targets. "
        f"Habits alone, which the paper found best, are best on {winners.count('meta')}."
    )
