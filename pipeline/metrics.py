"""Measures of how good predictions were. A figure that the sample cannot give is None."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.stats import spearmanr
from sklearn import metrics


class Decisions(Struct, frozen=True):
    """Yes-or-no answers against the truth. `majority_accuracy` is what one fixed answer would score."""

    n: int
    accuracy: float | None
    majority_accuracy: float | None
    precision: float | None
    recall: float | None  # Also the true positive rate.
    f1: float | None
    false_positive_rate: float | None
    confusion: list[list[int]]  # Rows are the truth and columns the answer, "no" first.


class CalibrationBin(Struct, frozen=True):
    """A tenth of the sample: its mean forecast chance, and how often the outcome occurred."""

    n: int
    forecast: float
    observed: float


class Probabilities(Struct, frozen=True):
    """Probabilities against the truth. Always giving `base_rate` has AUC 0.5 and that average precision."""

    n: int
    base_rate: float | None
    auc: float | None
    average_precision: float | None
    brier: float | None
    baseline_brier: float | None
    calibration_error: float | None
    calibration: list[CalibrationBin]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def decisions(truth: ArrayLike, answers: ArrayLike) -> Decisions:
    cells = 2 * np.asarray(truth, np.intp) + np.asarray(answers, np.intp)
    true_no, false_yes, false_no, true_yes = np.bincount(cells, minlength=4).tolist()
    n, yes = len(cells), true_yes + false_no
    return Decisions(
        n=n,
        accuracy=_share(true_yes + true_no, n),
        majority_accuracy=_share(max(yes, n - yes), n),
        precision=_share(true_yes, true_yes + false_yes),
        recall=_share(true_yes, yes),
        f1=_share(2 * true_yes, true_yes + false_yes + yes),
        false_positive_rate=_share(false_yes, n - yes),
        confusion=[[true_no, false_yes], [false_no, true_yes]],
    )


def auc(truth: ArrayLike, scores: ArrayLike) -> float | None:
    """Return the area under the ROC curve, or None unless both outcomes occur."""
    truth = np.asarray(truth, bool)
    if truth.all() or not truth.any():
        return None
    # The share of pairs that are ranked rightly, with half for a tie. On the small samples that monitor
    # each model, `roc_auc_score` spends a millisecond on checking its input.
    yes, no = np.asarray(scores, float)[truth], np.sort(np.asarray(scores, float)[~truth])
    beaten = (no.searchsorted(yes, "left") + no.searchsorted(yes, "right")) / 2
    return float(beaten.sum() / (len(yes) * len(no)))


def auc_error(truth: ArrayLike) -> float:
    """Return the standard error of the AUC of a random guess on this sample."""
    truth = np.asarray(truth, bool)
    yes = int(truth.sum())
    return float(np.sqrt((len(truth) + 1) / (12 * max(yes * (len(truth) - yes), 1))))


def probabilities(truth: ArrayLike, chances: ArrayLike) -> Probabilities:
    truth, chances = np.asarray(truth, bool), np.asarray(chances, float)
    if not len(truth):
        return Probabilities(0, None, None, None, None, None, None, [])
    rate = float(truth.mean())
    bins = [
        CalibrationBin(len(rows), float(chances[rows].mean()), float(truth[rows].mean()))
        for rows in np.array_split(np.argsort(chances, kind="stable"), min(10, len(truth)))
    ]
    return Probabilities(
        n=len(truth),
        base_rate=rate,
        auc=auc(truth, chances),
        average_precision=float(metrics.average_precision_score(truth, chances)) if rate else None,
        brier=float(np.mean((chances - truth) ** 2)),
        baseline_brier=rate * (1 - rate),
        calibration_error=float(np.mean([abs(each.forecast - each.observed) for each in bins])),
        calibration=bins,
    )


def spearman(actual: ArrayLike, expected: ArrayLike) -> float | None:
    """Return the rank correlation, or None if either side is constant."""
    if len(np.unique(actual)) < 2 or len(np.unique(expected)) < 2:
        return None
    return float(spearmanr(actual, expected).statistic)
