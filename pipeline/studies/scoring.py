"""The product's metrics, for any number of classes, and the checks that come before any fitting."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from sklearn.metrics import confusion_matrix

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.metrics import Decisions, decisions


class Verdicts(Struct, frozen=True):
    accuracy: float
    majority_accuracy: float
    macro_f1: float  # The mean over the classes that occur, so ignoring a rare one costs as much as any.
    confusion: list[list[int]]


def verdicts(truth: Array, answers: Array, classes: int) -> Verdicts:
    """Classes are numbered from 0."""
    counts = confusion_matrix(truth, answers, labels=range(classes))
    return Verdicts(
        accuracy=float(counts.trace() / len(truth)),
        majority_accuracy=float(counts.sum(axis=1).max() / len(truth)),
        macro_f1=float(np.mean([decisions(truth == c, answers == c).f1 or 0 for c in np.unique(truth)])),
        confusion=counts.tolist(),
    )


def accuracies(scored: Decisions | Verdicts) -> dict[str, float | None]:
    """An accuracy never stands without its baseline."""
    return {"accuracy": scored.accuracy, "majority_accuracy": scored.majority_accuracy}


def margin(accuracy: float, n: int) -> float:
    """Half the width of an accuracy's 95% interval."""
    return float(1.96 * np.sqrt(accuracy * (1 - accuracy) / n))


def require_classes(truth: Array, names: Sequence[str], fewest: int, advice: str) -> None:
    sizes = np.bincount(truth, minlength=len(names))
    if sizes.min() < fewest:
        found = " and ".join(f"{size:,} {name}" for name, size in zip(names, sizes, strict=True))
        raise UpdraftError(f"The study needs {fewest} of each class, and there are {found}. {advice}")
