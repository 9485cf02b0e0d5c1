"""What a training learns from: the features logged at forecast time, beside how each item settled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.features.group import Array, Columns, matrix_of
from pipeline.items import Stage, kind_for
from pipeline.ledger import Ledger, features

MOST_ROWS = 150_000

_OUTCOME = np.dtype(
    [(name, float) for name in ("created", "score", "comments", "standing", "popular", "breakout")]
)
_SETTLED = """
    FROM items i CROSS JOIN features x ON x.item = i.id
    WHERE i.community = :community AND i.kind = :kind AND i.score NOTNULL AND i.popular NOTNULL
          AND (x.age_s > 0) = :reading
"""


@dataclass(frozen=True)
class Examples:
    """Oldest first. Indexing takes a slice or a mask."""

    names: list[str]
    matrix: Array
    outcomes: Array

    @classmethod
    def latest(cls, ledger: Ledger, community: str, stage: Stage, most: int) -> Self:
        cursor = ledger.db.execute(
            f"""SELECT i.created, i.score, i.comments, i.standing, i.popular, i.breakout, x.layout, x.row
                {_SETTLED} ORDER BY i.created DESC LIMIT :most""",
            {"community": community, "kind": kind_for(stage), "reading": stage == "reading", "most": most},
        )
        names: list[str] = []
        matrices, outcomes = [], [np.empty(0, _OUTCOME)]
        while chunk := cursor.fetchmany(features.CHUNK_ROWS):
            columns = features.decode(ledger, [row[6] for row in chunk], [row[7] for row in chunk])
            names = names or list(columns)
            matrices.append(matrix_of(columns, names)[::-1])
            outcomes.append(np.array([row[:6] for row in chunk], _OUTCOME)[::-1])
        matrix = np.concatenate(matrices[::-1]) if matrices else np.empty((0, 0), np.float32)
        return cls(names, matrix, np.concatenate(outcomes[::-1]))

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
        f"SELECT count(*) FROM (SELECT DISTINCT i.created {_SETTLED} AND i.created > :since LIMIT :most)",
        {
            "community": community,
            "kind": kind_for(stage),
            "reading": stage == "reading",
            "since": since,
            "most": most,
        },
    )
    return count
