"""The latest forecasts at posting and the latest trainings, for a live view."""

from msgspec import Struct

from pipeline.ledger.connection import Ledger

_LOOK_BACK = 3000  # Items, which bounds the cost where few have a forecast.


class Call(Struct, frozen=True):
    text: str  # The title, or the start of a comment.
    p_popular: float
    expected: int
    score: int | None
    popular: bool | None
    channels: str  # Those that acted on it, joined by commas.


def calls(ledger: Ledger, limit: int, *, settled: bool) -> list[Call]:
    """Newest first, and posts before comments."""
    rows = ledger.rows(
        """SELECT iif(t.title = '', substr(t.body, 1, 200), t.title), f.p_popular, f.score,
                  i.score, i.popular,
                  (SELECT ifnull(replace(group_concat(DISTINCT channel), ',', ', '), '') FROM actions
                   WHERE item = i.id AND status = 'done')
           FROM items i CROSS JOIN forecasts f ON f.item = i.id AND f.age_s = 0
                CROSS JOIN texts t ON t.item = i.id
           WHERE i.id > (SELECT max(id) FROM items) - ? AND (i.popular NOTNULL OR NOT ?)
           ORDER BY i.kind = 'post' DESC, i.id DESC LIMIT ?""",
        [_LOOK_BACK, settled, limit],
    )
    return [Call(*row) for row in rows]


def trainings(ledger: Ledger) -> list[tuple[float, str, str, str]]:
    """The time, model name, cause and verdict of each training, oldest first."""
    return ledger.rows(
        """SELECT trained_at, name, json_extract(CAST(card AS TEXT), '$.cause'),
                  json_extract(card, '$.status')
           FROM models ORDER BY rowid"""
    )
