"""Training examples: the features logged at forecast time, beside how each item settled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.items import Stage, kind_for
from pipeline.ledger import features
from pipeline.ledger.connection import Ledger

MAX_ROWS = 100_000  # The most examples that a training reads.

_OUTCOME_COLUMNS = ("created", "score", "comments", "percentile", "popular", "breakout")


@dataclass(frozen=True)
class Examples:
    """A row for each forecast, oldest item first. Indexing takes a slice or a mask."""

    names: list[str]  # Of the matrix's columns.
    matrix: Array
    outcomes: Array  # A structured array with the fields in `_OUTCOME_COLUMNS`.

    def __len__(self) -> int:
        return len(self.outcomes)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.names, self.matrix[rows], self.outcomes[rows])

    def since(self, created: float) -> Self:
        """Return the examples of items posted at or after a time."""
        return self[int(np.searchsorted(self.outcomes["created"], created)) :]

    def preceded_by(self, earlier: Self) -> Self:
        """Return `earlier` and then these examples, with the columns of these."""
        matrix = np.concatenate([matrix_of(earlier.columns, self.names), self.matrix])
        return type(self)(self.names, matrix, np.concatenate([earlier.outcomes, self.outcomes]))

    @cached_property
    def times(self) -> Array:
        """The distinct posting times. They stand for items, since a post has a row for each reading."""
        return np.unique(self.outcomes["created"])

    @property
    def columns(self) -> Columns:
        return dict(zip(self.names, self.matrix.T, strict=True))

    @classmethod
    def latest(cls, ledger: Ledger, community: str, stage: Stage, limit: int) -> Self:
        """Read a community's newest examples."""
        logged = "r" if stage == "reading" else "i"
        selected = ", ".join(f"i.{name}" for name in _OUTCOME_COLUMNS)
        newest_first = ledger.db.execute(
            f"""SELECT {selected}, {logged}.block, {logged}.place {_source(stage)}
                ORDER BY i.created DESC LIMIT :limit""",
            {"community": community, "limit": limit},
        )
        fields = [(name, float) for name in (*_OUTCOME_COLUMNS, "block", "row")]
        outcomes = np.fromiter(newest_first, fields)[::-1]
        return cls(*features.read_matrix(ledger, outcomes["block"], outcomes["row"]), outcomes)


def count_since(ledger: Ledger, community: str, stage: Stage, since: float, limit: int) -> int:
    """Return how many items posted after a time have examples, counting no further than `limit`."""
    count: int = ledger.value(
        f"SELECT count(*) FROM (SELECT DISTINCT created {_source(stage)} AND created > :since LIMIT :limit)",
        {"community": community, "since": since, "limit": limit},
    )
    return count


def _source(stage: Stage) -> str:
    """Return the FROM and WHERE clauses that select the labelled rows of `:community`."""
    join = "CROSS JOIN readings r ON r.item = i.id" if stage == "reading" else ""
    return f"""FROM items i {join}
               WHERE i.community = :community AND i.kind = '{kind_for(stage)}' AND i.popular NOTNULL"""
