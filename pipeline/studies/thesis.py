"""Rohlin (2016), Popularity Prediction of Reddit Texts: six models of popularity, beside Updraft's."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind
from pipeline.metrics import Decisions, decisions
from pipeline.studies import learner
from pipeline.studies.baselines import Baselines
from pipeline.studies.corpus import CLASSES, Corpus, prepare
from pipeline.studies.result import Confusion, DisplayName, Progress, Result, Row, Table, no_progress
from pipeline.studies.scoring import accuracies, margin_of_error
from pipeline.studies.texts import SEED, communities, of_kind

MAX_COMMUNITIES = 12
PUBLISHED = "60-75%"


def study(
    table: pl.DataFrame,
    *,
    kind: Kind | None = None,
    thresholds: Mapping[str, float] = {},
    seed: int = SEED,
    display_name: DisplayName = str,
    progress: Progress = no_progress,
) -> Result:
    """Compare the models in each community. `thresholds` is by community, with "" for all the others."""
    parts = communities(of_kind(table, kind, usual="post"))
    if unknown := set(thresholds) - {"", *parts}:
        raise UpdraftError(f"--threshold names {display_name(min(unknown))}, which has no posts here.")
    result = Result(study="thesis", title="Predicting popularity from text", notes=[], sections=[])
    corpora = {}
    for name, part in parts.items():
        try:
            corpora[name] = prepare(part, thresholds.get(name, thresholds.get("")), seed)
        except UpdraftError as error:
            result.notes.append(f"{display_name(name)}: {error}")
    if not corpora:
        raise UpdraftError(" ".join(result.notes[:5]))
    if len(corpora) > MAX_COMMUNITIES:
        raise UpdraftError(
            f"There are {len(corpora):,} subreddits. Choose up to {MAX_COMMUNITIES} with --subreddit."
        )
    across = []
    for name, corpus in corpora.items():
        baselines = Baselines(corpus, progress, f"Tuning on {display_name(name)}")
        progress(f"Updraft's learner on {display_name(name)}", 0)
        _compare(name, corpus, baselines, result, display_name)
        progress(f"Updraft's learner on {display_name(name)}", 1)
        across.append(_across(name, baselines, corpora, display_name))
    if len(corpora) > 1:
        title = "Accuracy when trained on one subreddit and tested on another"
        result.sections.append(
            Table(
                key="across",
                title=title,
                rows=across,
                percentages=tuple(display_name(name) for name in corpora),
            )
        )
    result.notes.append(f"The thesis reports accuracies of {PUBLISHED} over six subreddits.")
    result.facts = {"seed": seed, "published_accuracy": PUBLISHED}
    return result


def _compare(
    name: str, corpus: Corpus, baselines: Baselines, result: Result, display_name: DisplayName
) -> None:
    outcomes = [
        (m.name, m.setting, m.validation_accuracy, baselines.predict(m, corpus.test))
        for m in baselines.models.values()
    ]
    about, where, ours = {"community": name}, f"{display_name(name)}: ", _updraft_results(corpus)
    updraft = ("updraft", "text and circumstances", *ours[learner.BOTH])
    rows: list[Row] = []
    confusions = []
    for model, setting, validated, answers in [*outcomes, updraft]:
        scored = decisions(corpus.test.popular, answers)
        rows.append(
            {"name": model, "setting": setting, "validation_accuracy": validated}
            | accuracies(scored)
            | {"f1": scored.f1}
        )
        confusions.append(
            Confusion(
                key="confusions",
                title=where + model,
                about=about | {"name": model},
                classes=CLASSES,
                counts=scored.confusion,
            )
        )
    parts = {seen: decisions(corpus.test.popular, answers) for seen, (_, answers) in ours.items()}
    result.notes += [where + _finding(corpus, rows), where + _caveat(parts)]
    result.sections += [
        Table(key="models", title=where + "on the test part", about=about, rows=rows, bars="accuracy"),
        Table(
            key="updraft_inputs",
            title=where + "Updraft by what it sees (the six see text alone)",
            about=about,
            rows=[{"sees": seen, **accuracies(scored), "f1": scored.f1} for seen, scored in parts.items()],
            bars="accuracy",
        ),
        *confusions,
        Table(key="top_words", title=where + "top TF-IDF words", about=about, rows=baselines.top_words()),
        Table(
            key="topics",
            title=where + "largest topics",
            about=about,
            rows=baselines.topics(),
            shown=10,
            percentages=("share", "popular"),
        ),
    ]


def _updraft_results(corpus: Corpus) -> dict[str, tuple[float, Array]]:
    """Return, for each set of inputs, Updraft's validation accuracy and its predictions on the test part."""
    train, others, size = corpus.train, corpus.validation.items + corpus.test.items, len(corpus.validation)
    return {
        seen: (float(np.mean((odds[:size] > 0) == corpus.validation.popular)), odds[size:] > 0)
        for seen, odds in learner.log_odds(train.items, train.scores, train.popular, others).items()
    }


def _across(name: str, baselines: Baselines, corpora: Mapping[str, Corpus], display_name: DisplayName) -> Row:
    """Return the accuracy of one community's best model on the test part of every community."""
    model = max(baselines.models.values(), key=lambda model: model.validation_accuracy)
    scored = {
        other: decisions(c.test.popular, baselines.predict(model, c.test)) for other, c in corpora.items()
    }
    tested = {display_name(other): each.accuracy for other, each in scored.items()}
    return {
        "trained_on": display_name(name),
        "model": model.name,
        **tested,
        "majority_accuracy": scored[name].majority_accuracy,
    }


def _finding(corpus: Corpus, rows: list[Row]) -> str:
    *six, ours = rows
    best, n = max(six, key=lambda row: row["accuracy"]), len(corpus.test)
    return (
        f"popular is above {corpus.threshold:g}, with {len(corpus.train):,} texts to train on, "
        f"{len(corpus.validation):,} to tune on and {n:,} to test on. Updraft scores {ours['accuracy']:.1%}, "
        f"the best of the six ({best['name']}) {best['accuracy']:.1%} and the majority "
        f"{best['majority_accuracy']:.1%}. "
        f"Chance moves each by up to {100 * margin_of_error(0.5, n):.1f} points."
    )


def _caveat(parts: Mapping[str, Decisions]) -> str:
    return (
        "Updraft sees more than the six: the hour and weekday, and how training posts over a day older "
        "fared in the subreddit, by the same author and from the same site. On text alone, like the six, "
        f"it scores {parts[learner.TEXT].accuracy:.1%}, and with no text "
        f"{parts[learner.CIRCUMSTANCES].accuracy:.1%}."
    )
