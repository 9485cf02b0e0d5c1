"""Warncke-Wang's (2017) way to classify a table: screen features with a forest, confirm with a tuned SVM."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ParameterGrid, StratifiedKFold, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.files.study_tables import as_text, coded, column, numbers
from pipeline.files.tables import MAX_CLASSES
from pipeline.files.values import column_name
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, in_words, no_progress, track
from pipeline.studies.scoring import accuracies, beats_majority, class_metrics, require_classes
from pipeline.studies.texts import SEED

MIN_PER_CLASS = 10
MAX_FEATURES = 20
MIN_DISTINCT_ROWS = 30  # With fewer, the columns have so few values that rows repeat by chance.
TUNING_ROWS, FITTING_ROWS = 3000, 10_000  # An SVM's cost grows with the square of its rows.
GRID = ParameterGrid({"C": [0.25, 1, 4, 16], "gamma": [0.25, 1, 4]})  # gamma is over the number of features.
IS_TRAINING = dict.fromkeys(["1", "true", "yes", "train", "training"], True) | dict.fromkeys(
    ["0", "false", "no", "test", "testing"], False
)


def study(
    table: pl.DataFrame,
    *,
    label: str,
    features: Sequence[str] = (),
    split: str | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Predict the `label` column from numeric ones, and test the prediction on held-out rows."""
    classes, truth = _classes(table, label)
    names = _features(table, features, [label, split or label])
    rows_used = _distinct_rows(table, split)
    train, test = _split(table, rows_used, split, truth, classes)
    matrix = np.column_stack([numbers(table, name) for name in names])
    logged = np.sign(matrix) * np.log1p(np.abs(matrix))  # Counts have long tails.
    inputs = StandardScaler().fit(logged[train]).transform(logged)
    sample, tuning = train[:FITTING_ROWS], train[:TUNING_ROWS]

    screened: list[Row] = []
    forests = {}
    for chosen in track(progress, "Screening feature sets", _feature_sets(len(names))):
        forest = RandomForestClassifier(
            100,
            min_samples_leaf=max(len(sample) // 200, 1),
            max_samples=0.5,
            oob_score=True,
            random_state=SEED,
        )
        forests[chosen] = forest.fit(inputs[sample][:, chosen], truth[sample])
        screened.append(
            {
                "features": [names[n] for n in chosen],
                "accuracy": float(forest.oob_score_),
                "majority_accuracy": float(np.bincount(truth[sample]).max() / len(sample)),
            }
        )
    best = max(forests, key=lambda chosen: forests[chosen].oob_score_)
    inputs, folds = inputs[:, best], StratifiedKFold(3)

    def svm(setting: Row) -> SVC:
        return SVC(C=setting["C"], gamma=setting["gamma"] / len(best))

    tuned = svm(
        max(
            track(progress, "Tuning the SVM", list(GRID)),
            key=lambda setting: cross_val_score(svm(setting), inputs[tuning], truth[tuning], cv=folds).mean(),
        )
    )
    progress("Confirming", 0)
    models = {"random forest": forests[best], "tuned SVM": tuned.fit(inputs[sample], truth[sample])}
    scored = {
        name: class_metrics(truth[test], model.predict(inputs[test]), len(classes))
        for name, model in models.items()
    }
    progress("Confirming", 1)

    final, used = scored["tuned SVM"], [names[n] for n in best]
    low, high = binomtest(int(np.trace(final.confusion)), len(test)).proportion_ci()
    rows = [{"name": name, **accuracies(v), "f1": v.macro_f1} for name, v in scored.items()]
    if beats_majority(final.accuracy, final.majority_accuracy, len(test)):
        finding = f"{column_name(label)} can be predicted from {in_words(used)}"
    else:
        finding = f"These columns do not predict {column_name(label)} better than chance"
    notes = [
        f"The forest chose {in_words(used)}, on {len(sample):,} of {len(train):,} training rows.",
        f"The SVM (C {tuned.C:g}, gamma {tuned.gamma:.3g}) was tested on {len(test):,} rows. "
        f"Its accuracy's 95% interval is {low:.1%} to {high:.1%}.",
    ]
    if len(rows_used) < len(table):
        notes.append(f"Repeated rows left out: {len(table) - len(rows_used):,}.")
    return Result(
        study="trends",
        title=f"Classifying {column_name(label)}",
        summary=[
            f"{finding}: {final.accuracy:.2%} of the test rows are right, "
            f"against {final.majority_accuracy:.2%} by always giving the commonest class."
        ],
        notes=notes,
        facts={"accuracy": final.accuracy, "majority_accuracy": final.majority_accuracy, "features": used},
        sections=[
            Table(
                key="screening",
                title="Feature sets, by the forest's out-of-bag accuracy",
                rows=sorted(screened, key=lambda row: -row["accuracy"]),
                shown=15,
                bars="accuracy",
            ),
            Table(key="models", title="On the test rows", rows=rows),
            Confusion(key="confusions", title="Tuned SVM", classes=classes, counts=final.confusion),
        ],
    )


def _classes(table: pl.DataFrame, label: str) -> tuple[list[str], Array]:
    labels = as_text(column(table, label))
    classes = labels.unique(maintain_order=True).to_list()
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise UpdraftError(
            f"{labels.name} must hold 2 to {MAX_CLASSES} classes, and it holds {len(classes):,}."
        )
    return classes, labels.replace_strict(classes, range(len(classes))).to_numpy()


def _distinct_rows(table: pl.DataFrame, split: str | None) -> Array:
    """Return the numbers of the rows that are no copy of an earlier one. A copy would leak its answer."""
    compared = table.drop(column_name(split)) if split else table
    first = np.flatnonzero(compared.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    return first if len(first) >= MIN_DISTINCT_ROWS else np.arange(len(table))


def _features(table: pl.DataFrame, given: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Return the feature columns: those given, or else the numeric ones that are not ids."""
    names, taken = list(dict.fromkeys(map(column_name, given))), list(map(column_name, taken))
    if clash := set(names) & set(taken):
        raise UpdraftError(f"{clash.pop()} is the label or the split, so it cannot be a feature.")
    names = names or [
        name
        for name, dtype in table.schema.items()
        if dtype.is_numeric() and name not in taken and name.rpartition("_")[2] != "id"
    ]
    if not 1 <= len(names) <= MAX_FEATURES:
        raise UpdraftError(
            f"The study takes 1 to {MAX_FEATURES} columns of numbers, and there are {len(names)}. "
            "Name them with --features."
        )
    return names


def _split(
    table: pl.DataFrame, used: Array, split: str | None, truth: Array, classes: list[str]
) -> tuple[Array, Array]:
    """Return the training and test rows. Training rows are shuffled, with some of every class first."""
    names, advice = [repr(name[:40]) for name in classes], "Merge or remove the rare classes."
    if split is None:
        require_classes(truth[used], names, MIN_PER_CLASS, advice)
        train, test = train_test_split(used, test_size=0.2, stratify=truth[used], random_state=SEED)
    else:
        training = coded(column(table, split), IS_TRAINING).to_numpy()[used]
        train, test = used[training], used[~training]
        if not len(test):
            raise UpdraftError(f"{split} marks no row for testing.")
        require_classes(
            truth[train], names, MIN_PER_CLASS, f"Those are the rows that {split} marks for training."
        )
    rows = pl.DataFrame({"row": np.random.default_rng(SEED).permutation(train)})
    late = pl.int_range(pl.len()).over(pl.Series(truth[rows["row"]])) >= MIN_PER_CLASS
    return rows.sort(late, maintain_order=True)["row"].to_numpy(), test


def _feature_sets(count: int) -> list[tuple[int, ...]]:
    """Return the sets of columns to try: each alone, all but each, and all."""
    return [
        chosen for size in sorted({1, count - 1, count} - {0}) for chosen in combinations(range(count), size)
    ]
