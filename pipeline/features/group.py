"""The contract that every group of features keeps."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.features.terms import Terms
from pipeline.items import Item

Array = NDArray[Any]

# A column is named "cause.detail". Reasons are given by cause; NaN means unknown.
Columns = dict[str, Array]


@dataclass
class Batch:
    """Items of one community and kind, oldest first, with the columns that earlier groups have made."""

    items: Sequence[Item]
    keys: Array  # A row of keyed hashes for each item; see `subjects.py`.
    columns: Columns = field(default_factory=dict)

    @cached_property
    def created(self) -> Array:
        return np.array([item.created for item in self.items])

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.items)


@dataclass
class Settled:
    """Items of one community and kind whose outcome has just become known."""

    names: Sequence[str]
    now: float
    terms: Terms
    keys: Array
    columns: Columns  # As logged at posting.
    standing: Array
    merit: Array  # See `labels.merit`.
    side: (
        Array  # A second outcome from 0 to 1: how much a post was discussed, or whether a comment was buried.
    )


class Group:
    """Describes items from what came before them. Votes reach a group through `learn` alone."""

    def describe(self, batch: Batch) -> Columns:
        raise NotImplementedError

    def recall(self, batch: Batch) -> None:
        """Remember items that were described before a restart. The batch holds their logged columns."""

    def learn(self, settled: Settled) -> None:
        """Take in outcomes."""

    def scratch(self) -> Self:
        """A stand-in that can describe a draft post without this group remembering it."""
        return copy(self)

    def expire(self, before: float) -> None:
        """Forget items posted before a time."""

    def weights(self) -> dict[str, Array]:
        """The arrays that outlive the process. They are saved, and restored in place."""
        return {}


def columns_of(names: Sequence[str], rows: Iterable[Iterable[float]]) -> Columns:
    matrix = np.fromiter(chain.from_iterable(rows), np.float32).reshape(-1, len(names))
    return dict(zip(names, matrix.T, strict=True))


def matrix_of(columns: Columns, names: Sequence[str]) -> Array:
    """The named columns side by side. One that was not logged reads as unknown."""
    unknown = np.full(len(next(iter(columns.values()))), np.nan)
    return np.array([columns.get(name, unknown) for name in names], dtype="<f4").T
