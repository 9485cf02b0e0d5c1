"""The trainings that the daemon has run."""

from typing import NamedTuple

from pipeline.ledger.connection import Ledger


class Training(NamedTuple):
    trained_at: float
    model: str
    cause: str
    status: str  # As it was when the training ended.


def listed(ledger: Ledger) -> list[Training]:
    """Return every training, oldest first."""
    rows = ledger.rows(
        """SELECT trained_at, name, json_extract(CAST(card AS TEXT), '$.cause'),
                  json_extract(CAST(card AS TEXT), '$.status')
           FROM models ORDER BY rowid"""
    )
    return [Training(*row) for row in rows]


def discard(ledger: Ledger, model: str) -> None:
    """Delete a training's model and every record of it."""
    ledger.run("DELETE FROM models WHERE name = ?", [model])
