"""Metrics for any number of classes, and the tests that tell a finding from chance."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.stats import binom, false_discovery_control
from sklearn.metrics import confusion_matrix

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.metrics import Decisions, decisions

# A study reports a finding only if chance alone would give one this seldom.
SIGNIFICANCE = 0.02


class ClassMetrics(Struct, frozen=True):
    accuracy: float
    majority_accuracy: float
    macro_f1: float  # The mean over the classes that occur, so ignoring a rare one costs as much as any.
    confusion: list[list[int]]


def class_metrics(truth: Array, predicted: Array, classes: int) -> ClassMetrics:
    """Score predictions of classes that are numbered from 0."""
    counts = confusion_matrix(truth, predicted, labels=range(classes))
    return ClassMetrics(
        accuracy=float(counts.trace() / len(truth)),
        majority_accuracy=float(counts.sum(axis=1).max() / len(truth)),
        macro_f1=float(np.mean([decisions(truth == c, predicted == c).f1 or 0 for c in np.unique(truth)])),
        confusion=counts.tolist(),
    )


def accuracies(scored: Decisions | ClassMetrics) -> dict[str, float | None]:
    """Return the accuracy and that of always predicting the commonest class."""
    return {"accuracy": scored.accuracy, "majority_accuracy": scored.majority_accuracy}


def margin_of_error(accuracy: float, n: int) -> float:
    """Return half the width of an accuracy's 95% interval."""
    return float(1.96 * np.sqrt(accuracy * (1 - accuracy) / n))


def require_classes(truth: Array, names: Sequence[str], minimum: int, advice: str) -> None:
    sizes = np.bincount(truth, minlength=len(names))
    if sizes.min() < minimum:
        found = " and ".join(f"{size:,} {name}" for name, size in zip(names, sizes, strict=True))
        raise UpdraftError(f"The study needs {minimum} of each class, and there are {found}. {advice}")


def beats_majority(accuracy: float, majority_accuracy: float, n: int, *, tries: int = 1) -> bool:
    """Return whether an accuracy on `n` items is above the baseline by more than chance.

    `tries` is the number of models that this one was the best of.
    """
    p_value = binom.sf(round(accuracy * n) - 1, n, majority_accuracy)
    return bool(p_value * tries < SIGNIFICANCE)


def discoveries(p_values: ArrayLike) -> Array:
    """Return which of many tests pass, by Benjamini and Hochberg's control of the false discovery rate."""
    passed: Array = false_discovery_control(np.fmin(p_values, 1)) < SIGNIFICANCE
    return passed
