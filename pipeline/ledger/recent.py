"""The latest forecasts at posting, for the demo's live view."""

from msgspec import Struct

from pipeline.ledger.connection import Ledger

_LOOK_BACK = 3000  # Items, which bounds the cost where few have a forecast.


class RecentForecast(Struct, frozen=True):
    text: str  # The title, or the start of a comment.
    p_popular: float
    expected: int
    score: int | None
    popular: bool | None
    channels: str  # Those that acted on it, joined by commas.


def forecasts(ledger: Ledger, limit: int, *, settled: bool) -> list[RecentForecast]:
    """Return the latest forecasts, newest first and posts before comments."""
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
    return [RecentForecast(*row) for row in rows]
