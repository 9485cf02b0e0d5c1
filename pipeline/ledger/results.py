"""Forecasts beside the outcomes of their items, archived ones included."""

import math
from collections.abc import Collection, Iterator
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.items import Kind, Stage, kind_for
from pipeline.ledger import archive
from pipeline.ledger.archive import COLUMNS, Table
from pipeline.ledger.connection import Ledger
from pipeline.ledger.signals import ACTION_WAS_RIGHT

_TABLE_ROWS = 5000


def compared(
    ledger: Ledger,
    community: str,
    stage: Stage,
    *,
    since: float = 0,
    until: float = math.inf,
    latest: int = -1,
    model: str | None = None,
    fields: Collection[str] = ("popular", "p_popular"),
) -> NDArray[Any]:
    """Return a record array with a row for each forecast of a settled item, newest first.

    It covers the items posted after `since` and up to `until`. `fields` are numeric `archive.COLUMNS`, and
    an unknown value is NaN. `latest` and `model` select among recent rows, so they leave out the archive.
    """
    kind, is_later = kind_for(stage), stage == "reading"
    dtype = [(field, float) for field in fields]
    cursor = ledger.db.execute(
        f"""SELECT {", ".join(COLUMNS[field] for field in fields)} FROM items i {archive.JOINS}
            WHERE i.community = ? AND i.kind = ? AND i.created > ? AND i.created <= ? AND i.popular NOTNULL
                  AND (f.age_s > 0) = ? AND f.model = ifnull(?, f.model)
            ORDER BY i.created DESC LIMIT ?""",
        [community, kind, since, until, is_later, model, latest],
    )
    recent = np.fromiter(cursor, dtype)
    if latest >= 0 or model:
        return recent
    parts = []
    for table in archive.tables(ledger, community, kind, since, until):
        created, age_s, popular = (np.array(table[name], float) for name in ("created", "age_s", "popular"))
        in_stage = age_s > 0 if is_later else age_s == 0
        wanted = in_stage & ~np.isnan(popular) & (since < created) & (created <= until)
        parts.append(np.rec.fromarrays([np.array(table[name], float)[wanted] for name in fields], dtype))
    return np.concatenate([recent, *(part[::-1] for part in reversed(parts))])


def forecast_tables(ledger: Ledger, community: str, kind: Kind) -> Iterator[Table]:
    """Yield every forecast, settled or not, in tables of `archive.COLUMNS` and the post's kept `title`."""
    for table in archive.tables(ledger, community, kind, 0, math.inf):
        is_forecast = [age_s is not None for age_s in table["age_s"]]
        forecasts: Table = {name: list(compress(values, is_forecast)) for name, values in table.items()}
        yield forecasts | {"title": [None] * sum(is_forecast)}
    yield from _in_tables(
        ledger,
        COLUMNS | {"title": "nullif(t.title, '')"},
        f"""items i {archive.JOINS} LEFT JOIN texts t ON t.item = i.id
            WHERE i.community = ? AND i.kind = ? AND f.age_s NOTNULL ORDER BY i.created, i.id, f.age_s""",
        [community, kind],
    )


def action_tables(ledger: Ledger, community: str) -> Iterator[Table]:
    """Yield every action, oldest first, with its item's kept title and outcome."""
    of_action = ("decided_at", "channel", "purpose", "status", "why", "cause", "label", "text")
    of_item = (
        "name",
        "forum",
        "post",
        "created",
        "final_score",
        "final_comments",
        "popular",
        "breakout",
        "busy",
    )
    return _in_tables(
        ledger,
        {name: f"a.{name}" for name in of_action}
        | {name: COLUMNS[name] for name in of_item}
        | {"right": ACTION_WAS_RIGHT, "kind": "i.kind", "title": "nullif(t.title, '')"},
        """actions a LEFT JOIN items i ON i.id = a.item LEFT JOIN texts t ON t.item = a.item
           WHERE a.community = ? ORDER BY a.decided_at, a.id""",
        [community],
    )


def _in_tables(
    ledger: Ledger, columns: dict[str, str], source: str, parameters: list[str]
) -> Iterator[Table]:
    cursor = ledger.db.execute(f"SELECT {', '.join(columns.values())} FROM {source}", parameters)
    while rows := cursor.fetchmany(_TABLE_ROWS):
        yield dict(zip(columns, zip(*rows, strict=True), strict=True))
