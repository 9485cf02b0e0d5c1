"""The ledger's kept text, as the table that `read_texts` makes of files."""

from collections.abc import Sequence

import polars as pl

from pipeline.files.tables import MAX_TEXTS
from pipeline.items import Item, Kind
from pipeline.ledger import Ledger
from pipeline.ledger.connection import as_list
from pipeline.ledger.items import ITEM_COLUMNS
from pipeline.names import community_name

_SCHEMA = {
    **{name: pl.Float64 if name == "created" else pl.String for name in Item.__struct_fields__},
    "score": pl.Int64,
}


def kept_texts(
    ledger: Ledger, communities: Sequence[str] = (), *, kind: Kind | None = None, most: int = MAX_TEXTS
) -> pl.DataFrame:
    """The newest items whose text is kept, oldest first. One that has not settled has no score."""
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS}, iif(i.state = 'settled', i.score, NULL)
            FROM texts t CROSS JOIN items i ON i.id = t.item
            WHERE (:names = '[]' OR i.community IN (SELECT value FROM json_each(:names)))
              AND i.kind = ifnull(:kind, i.kind) AND i.state != 'deleted'
            ORDER BY t.created DESC LIMIT :most""",
        {"names": as_list(map(community_name, communities)), "kind": kind, "most": most},
    )
    return pl.DataFrame(rows, _SCHEMA, orient="row").sort("created", "name")
