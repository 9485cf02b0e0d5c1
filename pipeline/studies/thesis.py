"""Rohlin (2016), Popularity Prediction of Reddit Texts: six models of popularity, beside Updraft's."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind, Record
from pipeline.metrics import Decisions, decisions
from pipeline.studies import learner
from pipeline.studies.baselines import Baselines
from pipeline.studies.corpus import CLASSES, Corpus, prepare
from pipeline.studies.result import (
    Confusion,
    DisplayName,
    Progress,
    Result,
    Row,
    Table,
    in_words,
    no_progress,
)
from pipeline.studies.scoring import accuracies, beats_majority, margin_of_error
from pipeline.studies.texts import SEED, by_community, of_kind

MAX_COMMUNITIES = 12
PUBLISHED = "60-75%"


def study(
    records: Sequence[Record],
    *,
    kind: Kind | None = None,
    thresholds: Mapping[str, float] = {},
    seed: int = SEED,
    display_name: DisplayName = str,
    progress: Progress = no_progress,
) -> Result:
    """Compare the models in each community. `thresholds` is by community, with "" for all the others."""
    parts = by_community(of_kind(records, kind, usual="post"))
    if unknown := set(thresholds) - {"", *parts}:
        raise UpdraftError(f"--threshold names {display_name(min(unknown))}, which has no posts here.")
    result = Result(
        study="thesis", title="Predicting popularity from text", summary=[], notes=[], sections=[]
    )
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
            f"There are {len(corpora):,} communities. Choose up to {MAX_COMMUNITIES} with --community."
        )
    across = []
    for name, corpus in corpora.items():
        baselines = Baselines(corpus, progress, f"Tuning on {display_name(name)}")
        progress(f"Updraft's learner on {display_name(name)}", 0)
        _compare(name, corpus, baselines, result, display_name)
        progress(f"Updraft's learner on {display_name(name)}", 1)
        across.append(_across(name, baselines, corpora, display_name))
    if len(corpora) > 1:
        title = "Accuracy when trained on one community and tested on another"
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
    updraft = ("updraft", learner.TEXT, *ours[learner.TEXT])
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
    top_words = baselines.top_words()
    best = max(rows, key=lambda row: row["accuracy"])
    if beats_majority(best["accuracy"], best["majority_accuracy"], len(corpus.test), tries=len(rows)):
        result.summary += [where + _comparison(rows, len(corpus.test)), where + _telling_words(top_words)]
    else:
        result.summary.append(where + _no_skill(best, len(corpus.test)))
        del top_words["more when popular"], top_words["more when unpopular"]
    result.notes += [where + _sample(corpus), where + _circumstances(parts)]
    word_rows = [{"posts": posts, "words": words} for posts, words in top_words.items()]
    result.sections += [
        Table(
            key="models",
            title=where + "text alone, on the test part",
            about=about,
            rows=rows,
            bars="accuracy",
        ),
        Table(
            key="updraft_inputs",
            title=where + "Updraft, by what it is shown",
            about=about,
            rows=[{"sees": seen, **accuracies(scored), "f1": scored.f1} for seen, scored in parts.items()],
            bars="accuracy",
        ),
        *confusions,
        Table(key="top_words", title=where + "top TF-IDF words", about=about, rows=word_rows),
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


def _comparison(rows: list[Row], tested: int) -> str:
    *six, ours = rows
    best = max(six, key=lambda row: row["accuracy"])
    return (
        f"from the text alone, Updraft tells popular from unpopular {ours['accuracy']:.1%} of the time. "
        f"The best of the thesis's six models ({best['name']}) scores {best['accuracy']:.1%}, and guessing "
        f"{best['majority_accuracy']:.1%}. {_margin(tested)}"
    )


def _no_skill(best: Row, tested: int) -> str:
    return (
        f"the text does not predict popularity better than chance. The best model scores "
        f"{best['accuracy']:.1%}, and guessing {best['majority_accuracy']:.1%}. {_margin(tested)}"
    )


def _margin(tested: int) -> str:
    return f"Chance moves each figure by up to {100 * margin_of_error(0.5, tested):.1f} points."


def _telling_words(top_words: Mapping[str, list[str]]) -> str:
    popular, unpopular = (
        in_words(f'"{word}"' for word in top_words[f"more when {side}"][:5])
        for side in ("popular", "unpopular")
    )
    return f"popular texts make more use of {popular}, and unpopular ones of {unpopular}."


def _sample(corpus: Corpus) -> str:
    return (
        f"popular is a score above {corpus.threshold:g}. There are {len(corpus.train):,} texts to train on, "
        f"{len(corpus.validation):,} to tune on and {len(corpus.test):,} to test on."
    )


def _circumstances(parts: Mapping[str, Decisions]) -> str:
    return (
        f"Updraft scores {parts[learner.BOTH].accuracy:.1%} if it also sees the circumstances, and "
        f"{parts[learner.CIRCUMSTANCES].accuracy:.1%} on those alone. They are the hour and weekday, and "
        "how earlier posts did in the community, by the same author and from the same site. "
        "The six do not see them, so these figures cannot be compared with theirs."
    )
