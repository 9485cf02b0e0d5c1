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


def row_bytes(matrix: Array) -> list[bytes]:
    """Return the bytes of each row. Viewing a row as one opaque value converts them all in one call."""
    opaque = np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}")
    rows: list[bytes] = opaque.ravel().tolist()
    return rows


def packed_rows(columns: Columns, names: Sequence[str]) -> list[bytes]:
    """Return each row of the named columns as bytes, which take a fifth of the memory of a tuple."""
    return row_bytes(matrix_of(columns, names))


def unpacked_rows(names: Sequence[str], rows: Iterable[bytes]) -> Columns:
    """Undo `packed_rows`. An empty row reads as unknown."""
    unknown = np.full(len(names), np.nan, "<f4").tobytes()
    matrix = np.frombuffer(b"".join([row or unknown for row in rows]), "<f4").reshape(-1, len(names))
    return dict(zip(names, matrix.T, strict=True))


def matrix_of(columns: Columns, names: Sequence[str]) -> Array:
    """The named columns side by side. One that was not logged reads as unknown."""
    unknown = np.full(len(next(iter(columns.values()))), np.nan)
    return np.array([columns.get(name, unknown) for name in names], dtype="<f4").T
