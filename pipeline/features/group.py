"""The interface of a group of features, and the batches that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.arrays import Array, Columns
from pipeline.features.terms import Terms
from pipeline.items import Item


@dataclass
class Batch:
    """Items of one community and kind, oldest first, with the columns that earlier groups have made."""

    items: Sequence[Item]
    keys: Array  # A row of keyed hashes for each item. See `keys.py`.
    columns: Columns = field(default_factory=dict)
    vectors: Array | None = None  # From the encoder, for posts.

    @cached_property
    def created(self) -> Array:
        return np.array([item.created for item in self.items])

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.items)


@dataclass
class SettledBatch:
    """Items of one community and kind whose outcome has just become known."""

    names: Sequence[str]
    now: float
    terms: Terms
    keys: Array
    columns: Columns  # As logged at posting.
    percentile: Array  # Of the final score, from 0 to 1.
    soft_label: Array  # See `labels.soft_label`.
    secondary: Array  # From 0 to 1: how much a post was discussed, or whether a comment was buried.
    created: Array = field(default_factory=lambda: np.zeros(1))
    soft_busy: Array | None = None  # For posts. See `labels.soft_busy`.
    vectors: Array | None = None  # A row is NaN for a post that has no vector.


class FeatureGroup:
    """Computes related features from what preceded each item. Outcomes reach it through `learn` alone."""

    def describe(self, batch: Batch) -> Columns:
        """Return this group's columns for new items, and remember the items if later ones need them."""
        raise NotImplementedError

    def restore(self, batch: Batch) -> None:
        """Remember items that were described before a restart. The batch holds their logged columns."""

    def learn(self, settled: SettledBatch) -> None:
        """Learn from outcomes."""

    def for_draft(self) -> Self:
        """Return a group that can describe a draft post without this one remembering it."""
        return self

    def expire(self, before: float) -> None:
        """Forget items posted before a time."""

    def weights(self) -> dict[str, Array]:
        """Return, by name, the arrays that outlive the process. They are saved, and restored in place."""
        return {}
