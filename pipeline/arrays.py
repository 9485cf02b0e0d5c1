"""Feature columns, and their conversion to and from matrices."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A column is named "cause.detail". Reasons are given by cause. NaN means unknown.
Columns = dict[str, Array]


def columns_of(names: Sequence[str], rows: Iterable[Iterable[float]]) -> Columns:
    matrix = np.fromiter(chain.from_iterable(rows), np.float32).reshape(-1, len(names))
    return dict(zip(names, matrix.T, strict=True))


def matrix_of(columns: Columns, names: Sequence[str]) -> Array:
    """The named columns side by side. One that was not logged reads as unknown."""
    unknown = np.full(len(next(iter(columns.values()))), np.nan)
    return np.array([columns.get(name, unknown) for name in names], dtype="<f4").T
