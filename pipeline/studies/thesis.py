"""Rohlin (2016), Popularity Prediction of Reddit Texts: six models of popularity, beside Updraft's."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB

from pipeline.errors import UpdraftError
from pipeline.features.group import Array
from pipeline.items import Kind
from pipeline.metrics import decisions
from pipeline.studies import learner
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, quiet, steps
from pipeline.studies.scoring import margin, require_classes
from pipeline.studies.texts import SEED, WHOLE_TEXT, Vocabulary, communities, items_of, of_kind, words
from pipeline.studies.topics import TopicModel

LEAST_SCORE, FEWEST_WORDS, FIRST_POSTS = 2, 20, 1000
FEWEST_OF_A_CLASS = 25
MOST_COMMUNITIES = 12
TOPIC_COUNTS = (10, 25, 50, 100)
ALPHAS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
CLASSES = ["unpopular", "popular"]
PUBLISHED = "60-75%"


@dataclass
class Corpus:
    """One community's posts, balanced and split."""

    threshold: float
    train: pl.DataFrame
    validation: pl.DataFrame
    test: pl.DataFrame


@dataclass
class Tuned:
    name: str
    setting: str
    validation_accuracy: float
    classifier: Any
    represent: Callable[[Any], Any]  # From counts of words to the classifier's input.
    topics: TopicModel | None


def study(
    table: pl.DataFrame,
    *,
    kind: Kind | None = None,
    thresholds: Mapping[str, float] = {},
    seed: int = SEED,
    progress: Progress = quiet,
) -> Result:
    """`thresholds` is by community, with "" for all the others."""
    parts = communities(of_kind(table, kind, usual="post"))
    if unknown := set(thresholds) - {"", *parts}:
        raise UpdraftError(f"--threshold names r/{min(unknown)}, which has no posts here.")
    result = Result(study="thesis", title="Predicting popularity from text", notes=[], sections=[])
    corpora = {}
    for name, part in parts.items():
        try:
            corpora[name] = prepare(part, thresholds.get(name, thresholds.get("")), seed)
        except UpdraftError as error:
            result.notes.append(f"r/{name}: {error}")
    if not corpora:
        raise UpdraftError(" ".join(result.notes[:5]))
    if len(corpora) > MOST_COMMUNITIES:
        raise UpdraftError(
            f"There are {len(corpora):,} subreddits. Choose up to {MOST_COMMUNITIES} with --subreddit."
        )
    across = [_compare(name, corpora, result, progress) for name in corpora]
    if len(corpora) > 1:
        title = "Accuracy when trained on one subreddit and tested on another"
        result.sections.append(
            Table(key="across", title=title, rows=across, shares=tuple(f"r/{name}" for name in corpora))
        )
    result.notes.append(f"The thesis reports accuracies of {PUBLISHED} over six subreddits.")
    result.facts = {"seed": seed, "published_accuracy": PUBLISHED}
    return result


def prepare(posts: pl.DataFrame, threshold: float | None, seed: int) -> Corpus:
    kept = posts.filter(pl.col("score") >= LEAST_SCORE, WHOLE_TEXT.str.count_matches(r"\S+") >= FEWEST_WORDS)
    rule = f"a score of {LEAST_SCORE} or more and at least {FEWEST_WORDS} words"
    if len(kept) < 2 * FEWEST_OF_A_CLASS:
        raise UpdraftError(
            f"Only {len(kept)} texts have {rule}, and the study needs {2 * FEWEST_OF_A_CLASS}."
        )
    scores = kept["score"].to_numpy()
    threshold = float(np.percentile(scores[:FIRST_POSTS], 75) if threshold is None else threshold)
    popular = scores > threshold
    require_classes(
        popular, CLASSES, FEWEST_OF_A_CLASS, f"Give more texts, or a --threshold other than {threshold:g}."
    )
    random, size = np.random.default_rng(seed), np.bincount(popular).min()
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:size] for side in (popular, ~popular)])
    train, rest = train_test_split(rows, train_size=0.6, stratify=popular[rows], random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=popular[rest], random_state=seed)
    kept = kept.with_columns(popular=popular)
    return Corpus(threshold, kept[train], kept[validation], kept[test])


def _compare(name: str, corpora: Mapping[str, Corpus], result: Result, progress: Progress) -> Row:
    """Add one community's findings to the result, and return its row of the matrix across communities."""
    corpus, about = corpora[name], {"community": name}
    vocabulary = Vocabulary(_documents(corpus.train), fewest=3)
    train, validation, test = (
        vocabulary.count(_documents(part)) for part in (corpus.train, corpus.validation, corpus.test)
    )
    six: dict[str, Tuned] = {}
    for tried in _candidates(train, validation, corpus, partial(steps, progress, f"Tuning on r/{name}")):
        if tried.name not in six or tried.validation_accuracy > six[tried.name].validation_accuracy:
            six[tried.name] = tried
    outcomes = [
        (m.name, m.setting, m.validation_accuracy, m.classifier.predict(m.represent(test)))
        for m in six.values()
    ]
    progress(f"Updraft's learner on r/{name}", 0)
    outcomes.append(("updraft", "", *_ours(corpus)))
    progress(f"Updraft's learner on r/{name}", 1)

    rows: list[Row] = []
    confusions = []
    for model, setting, validated, answers in outcomes:
        calls = decisions(_truth(corpus.test), answers)
        rows.append(
            {
                "name": model,
                "setting": setting,
                "validation_accuracy": validated,
                "accuracy": calls.accuracy,
                "majority_accuracy": calls.majority_accuracy,
                "f1": calls.f1,
            }
        )
        confusions.append(
            Confusion(
                key="confusions",
                title=f"r/{name}: {model}",
                about=about | {"name": model},
                classes=CLASSES,
                counts=calls.confusion,
            )
        )
    result.notes.append(_finding(name, corpus, rows))
    result.sections += [
        Table(key="models", title=f"r/{name}: on the test part", about=about, rows=rows, bars="accuracy"),
        *confusions,
        Table(
            key="top_words",
            title=f"r/{name}: top TF-IDF words",
            about=about,
            rows=_top_words(train, _truth(corpus.train), vocabulary.words),
        ),
        Table(
            key="topics",
            title=f"r/{name}: largest topics",
            about=about,
            rows=_topics(six, train, _truth(corpus.train), vocabulary.words),
            shown=10,
            shares=("share", "popular"),
        ),
    ]

    chosen = max(six.values(), key=lambda model: model.validation_accuracy)
    across: Row = {"trained_on": f"r/{name}", "model": chosen.name}
    for other, theirs in corpora.items():
        answers = chosen.classifier.predict(chosen.represent(vocabulary.count(_documents(theirs.test))))
        across[f"r/{other}"] = decisions(_truth(theirs.test), answers).accuracy
    return across | {"majority_accuracy": rows[0]["majority_accuracy"]}


def _candidates(
    train: Any, validation: Any, corpus: Corpus, track: Callable[[Any], Iterator[Any]]
) -> Iterator[Tuned]:
    for features, count in track([("bow", 0), ("tfidf", 0), *(("lda", count) for count in TOPIC_COUNTS)]):
        topics = TopicModel(train, count) if count else None
        represent = (
            topics.mixtures
            if topics
            else TfidfTransformer().fit(train).transform
            if features == "tfidf"
            else csr_array
        )
        inputs, held_out = represent(train), represent(validation)
        classifiers = [("nb", "", MultinomialNB(alpha=1))] + [
            ("svm", f"alpha {alpha:g}", SGDClassifier(alpha=alpha, max_iter=30, tol=None, random_state=SEED))
            for alpha in ALPHAS
        ]
        for method, setting, classifier in classifiers:
            accuracy = classifier.fit(inputs, _truth(corpus.train)).score(held_out, _truth(corpus.validation))
            described = ", ".join(filter(None, [f"{count} topics" if count else "", setting]))
            yield Tuned(f"{features}+{method}", described, float(accuracy), classifier, represent, topics)


def _ours(corpus: Corpus) -> tuple[float | None, Array]:
    """Its accuracy on the validation part, and its answers on the test part."""
    train, others = corpus.train, items_of(pl.concat([corpus.validation, corpus.test]))
    odds = learner.log_odds(items_of(train), train["score"].to_numpy(), _truth(train), others)
    validation, test = np.split(odds > 0, [len(corpus.validation)])
    return decisions(_truth(corpus.validation), validation).accuracy, test


def _finding(name: str, corpus: Corpus, rows: list[Row]) -> str:
    *six, ours = rows
    best, n = max(six, key=lambda row: row["accuracy"]), len(corpus.test)
    return (
        f"r/{name}: popular is above {corpus.threshold:g}, with {len(corpus.train):,} texts to train on, "
        f"{len(corpus.validation):,} to tune on and {n:,} to test on. Updraft scores {ours['accuracy']:.1%}, "
        f"the best of the six ({best['name']}) {best['accuracy']:.1%} and the majority {best['majority_accuracy']:.1%}, "
        f"each within about {100 * margin(0.5, n):.1f} points."
    )


def _top_words(counts: Any, popular: Array, names: Array) -> list[Row]:
    weights = TfidfTransformer().fit_transform(counts)
    low, high = (np.asarray(weights[rows].mean(axis=0)).ravel() for rows in (~popular, popular))
    rankings = {
        "popular": high,
        "unpopular": low,
        "more when popular": high - low,
        "more when unpopular": low - high,
    }
    return [{"posts": posts, "words": names[np.argsort(-by)[:15]].tolist()} for posts, by in rankings.items()]


def _topics(six: Mapping[str, Tuned], counts: Any, popular: Array, names: Array) -> list[Row]:
    """Those of the better LDA model, each with its share of the text and how much of that is popular."""
    _, _, model = max((m.validation_accuracy, m.name, m.topics) for m in six.values() if m.topics)
    shares, top = model.mixtures(counts), model.top_words(names, 8)
    sizes, liked = shares.mean(axis=0), shares[popular].sum(axis=0) / shares.sum(axis=0)
    return [
        {"words": top[t], "share": float(sizes[t]), "popular": float(liked[t])} for t in np.argsort(-sizes)
    ]


def _documents(part: pl.DataFrame) -> list[list[str]]:
    return [words(text) for text in part.select(WHOLE_TEXT).to_series()]


def _truth(part: pl.DataFrame) -> Array:
    return part["popular"].to_numpy()
