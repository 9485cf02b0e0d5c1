"""What a training learns from: the features logged at forecast time, beside how each item settled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.items import Stage, kind_for
from pipeline.ledger import Ledger, features

MOST_ROWS = 100_000

_OUTCOME = np.dtype(
    [
        (name, float)
        for name in ("created", "score", "comments", "percentile", "popular", "breakout", "block", "place")
    ]
)


def _settled(stage: Stage, columns: str) -> str:
    """A query of a community's examples. `{logged}` in the columns is the table that points to features."""
    logged, join = ("r", "CROSS JOIN readings r ON r.item = i.id") if stage == "reading" else ("i", "")
    return f"""SELECT {columns.format(logged=logged)} FROM items i {join}
               WHERE i.community = :community AND i.kind = '{kind_for(stage)}' AND i.popular NOTNULL"""


@dataclass(frozen=True)
class Examples:
    """Oldest first. Indexing takes a slice or a mask."""

    names: list[str]
    matrix: Array
    outcomes: Array

    @classmethod
    def latest(cls, ledger: Ledger, community: str, stage: Stage, most: int) -> Self:
        wanted = "created, i.score, i.comments, percentile, popular, breakout, {logged}.block, {logged}.place"
        query = f"{_settled(stage, wanted)} ORDER BY created DESC LIMIT :most"
        newest_first = ledger.db.execute(query, {"community": community, "most": most})
        outcomes = np.fromiter(newest_first, _OUTCOME)[::-1]
        return cls(*features.read_matrix(ledger, outcomes["block"], outcomes["place"]), outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.names, self.matrix[rows], self.outcomes[rows])

    def since(self, created: float) -> Self:
        return self[int(np.searchsorted(self.outcomes["created"], created)) :]

    def after(self, earlier: Self) -> Self:
        """These examples, preceded by others."""
        matrix = np.concatenate([matrix_of(earlier.columns, self.names), self.matrix])
        return type(self)(self.names, matrix, np.concatenate([earlier.outcomes, self.outcomes]))

    @cached_property
    def times(self) -> Array:
        """When each item was posted. A post may have several rows, but has one time."""
        return np.unique(self.outcomes["created"])

    @property
    def columns(self) -> Columns:
        return dict(zip(self.names, self.matrix.T, strict=True))


def count_since(ledger: Ledger, community: str, stage: Stage, since: float, most: int) -> int:
    """How many of the items posted after a time have examples, counting no further than `most`."""
    count: int = ledger.value(
        f"SELECT count(*) FROM ({_settled(stage, 'DISTINCT created')} AND created > :since LIMIT :most)",
        {"community": community, "since": since, "most": most},
    )
    return count
