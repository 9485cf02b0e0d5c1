"""The feature rows that were logged at forecast time."""

import json
import zlib
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from pipeline.features.group import Array, Columns, matrix_of
from pipeline.items import Item, Kind
from pipeline.ledger.connection import Ledger
from pipeline.ledger.items import ITEM_COLUMNS

CHUNK_ROWS = 2000


def log(ledger: Ledger, ids: Sequence[int], ages_s: Sequence[float], columns: Columns) -> None:
    names = json.dumps(list(columns))
    layout = zlib.crc32(names.encode())
    ledger.run("INSERT OR IGNORE INTO layouts VALUES (?, ?)", [layout, names])
    rows = map(
        bytes, np.ascontiguousarray(matrix_of(columns, list(columns))).view(f"V{4 * len(columns)}").ravel()
    )
    ledger.run_many("INSERT INTO features VALUES (?, ?, ?, ?)", zip(ids, ages_s, repeat(layout), rows))


def decode(ledger: Ledger, layouts: Sequence[int], rows: Sequence[bytes]) -> Columns:
    """Logged rows as columns. A feature that did not exist when a row was logged reads as unknown."""
    parts = []
    for layout in dict.fromkeys(layouts):
        names = json.loads(ledger.value("SELECT names FROM layouts WHERE id = ?", [layout]))
        places = [place for place, each in enumerate(layouts) if each == layout]
        matrix = np.frombuffer(b"".join([rows[place] for place in places]), "<f4").reshape(len(places), -1)
        parts.append((places, dict(zip(names, matrix.T, strict=True))))
    if len(parts) == 1:
        return parts[0][1]
    columns: Columns = {}
    for places, part in parts:
        for name, values in part.items():
            columns.setdefault(name, np.full(len(rows), np.nan, np.float32))[places] = values
    return columns


def of_item(ledger: Ledger, name: str, age_s: float) -> Columns:
    found = ledger.rows(
        "SELECT layout, row FROM features WHERE item = (SELECT id FROM items WHERE name = ?) AND age_s = ?",
        [name, age_s],
    )
    return decode(ledger, *zip(*found, strict=True)) if found else {}


def recent(
    ledger: Ledger, community: str, kind: Kind, span_s: float, most: int
) -> Iterator[tuple[list[Item], Columns]]:
    """The last items whose text is kept, oldest first, with their features, forecast and outcome."""
    cursor = ledger.db.execute(
        f"""WITH last AS (
                SELECT id, created FROM items WHERE community = :community AND kind = :kind AND created >= (
                    SELECT max(created) FROM items WHERE community = :community AND kind = :kind
                ) - :span_s ORDER BY created DESC LIMIT :most
            )
            SELECT x.layout, x.row, f.p_popular, i.standing, {ITEM_COLUMNS}
            FROM last CROSS JOIN items i USING (id) JOIN texts t ON t.item = i.id
            JOIN features x ON x.item = i.id AND x.age_s = 0
            LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0
            ORDER BY i.created, i.id""",
        {"community": community, "kind": kind, "span_s": span_s, "most": most},
    )
    while chunk := cursor.fetchmany(CHUNK_ROWS):
        layouts, rows, chances, standings = zip(*(row[:4] for row in chunk), strict=True)
        after: dict[str, Array] = {
            "forecast.popular": np.array(chances, float),
            "outcome.standing": np.array(standings, float),
        }
        yield [Item(*row[4:]) for row in chunk], decode(ledger, layouts, rows) | after
