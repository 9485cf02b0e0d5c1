"""Settled items beside the forecasts that were made for them."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.items import Stage, kind_for
from pipeline.ledger.connection import Ledger

_COLUMNS = {
    "popular": "i.popular",
    "breakout": "i.breakout",
    "score": "i.score",
    "comments": "i.comments",
    "p_popular": "f.p_popular",
    "p_breakout": "f.p_breakout",
    "p_buried": "f.p_buried",
    "median": "f.score",
    "low": "f.score_low",
    "high": "f.score_high",
    "expected_comments": "f.comments",
}


def compared(
    ledger: Ledger,
    community: str,
    stage: Stage,
    *,
    since: float = 0,
    latest: int = -1,
    model: str | None = None,
    fields: Collection[str] = _COLUMNS.keys(),
) -> NDArray[Any]:
    """Return a record array with a row for each forecast of a settled item, newest first.

    It covers the items posted after `since`, and at most `latest` rows. An unknown value is NaN.
    """
    rows = ledger.db.execute(
        f"""SELECT {", ".join(_COLUMNS[field] for field in fields)}
            FROM items i CROSS JOIN forecasts f ON f.item = i.id
            WHERE i.community = ? AND i.kind = ? AND i.created > ? AND i.popular NOTNULL
                  AND (f.age_s > 0) = ? AND f.model = ifnull(?, f.model)
            ORDER BY i.created DESC LIMIT ?""",
        [community, kind_for(stage), since, stage == "reading", model, latest],
    )
    return np.fromiter(rows, [(field, float) for field in fields])
