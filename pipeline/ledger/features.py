"""The feature rows that were logged at forecast time."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pipeline.features.group import Array, Columns, matrix_of
from pipeline.items import Item, Kind
from pipeline.ledger.connection import Ledger, as_list
from pipeline.ledger.items import ITEM_COLUMNS

CHUNK_ROWS = 2000


def log(ledger: Ledger, community: str, columns: Columns) -> int:
    """Store a batch's rows as one block, and return its number. A row's place is that in its batch."""
    names = json.dumps(list(columns))
    layout = zlib.crc32(names.encode())
    ledger.run("INSERT OR IGNORE INTO layouts VALUES (?, ?)", [layout, names])
    values = [community, layout, matrix_of(columns, list(columns)).tobytes()]
    block: int = ledger.value("INSERT INTO features VALUES (NULL, ?, ?, ?) RETURNING block", values)
    return block


def read(ledger: Ledger, blocks: ArrayLike, places: ArrayLike) -> Columns:
    """Logged rows as columns. A feature that did not exist when a row was logged reads as unknown."""
    blocks, places = np.asarray(blocks, np.intp), np.asarray(places, np.intp)
    by_layout: dict[int, dict[int, bytes]] = defaultdict(dict)
    for layout, block, rows in ledger.db.execute(
        "SELECT layout, block, rows FROM features WHERE block IN (SELECT value FROM json_each(?)) ORDER BY 2",
        [as_list(np.unique(blocks).tolist())],
    ):
        by_layout[layout][block] = rows
    columns: Columns = {}
    for layout, stored in by_layout.items():
        names = json.loads(ledger.value("SELECT names FROM layouts WHERE id = ?", [layout]))
        matrix = np.frombuffer(b"".join(stored.values()), "<f4").reshape(-1, len(names))
        firsts = np.cumsum([0, *map(len, stored.values())]) // matrix[0].nbytes
        own = np.isin(blocks, list(stored)) if len(by_layout) > 1 else slice(None)
        found = matrix[firsts[np.searchsorted(list(stored), blocks[own])] + places[own]]
        if len(by_layout) == 1:
            return dict(zip(names, found.T, strict=True))
        for name, values in zip(names, found.T, strict=True):
            columns.setdefault(name, np.full(len(blocks), np.nan, np.float32))[own] = values
    return columns


def of_item(ledger: Ledger, name: str, age_s: float) -> Columns:
    found = ledger.rows(
        """SELECT block, place FROM items WHERE name = ?1 AND ?2 = 0 UNION ALL
           SELECT r.block, r.place FROM items i JOIN readings r ON r.item = i.id
           WHERE name = ?1 AND age_s = ?2""",
        [name, age_s],
    )
    return read(ledger, *zip(*found, strict=True)) if found else {}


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
            SELECT i.block, i.place, f.p_popular, i.standing, {ITEM_COLUMNS}
            FROM last CROSS JOIN items i USING (id) JOIN texts t ON t.item = i.id
            LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0
            ORDER BY i.created, i.id""",
        {"community": community, "kind": kind, "span_s": span_s, "most": most},
    )
    while chunk := cursor.fetchmany(CHUNK_ROWS):
        blocks, places, chances, standings = zip(*(row[:4] for row in chunk), strict=True)
        after: dict[str, Array] = {
            "forecast.popular": np.array(chances, float),
            "outcome.standing": np.array(standings, float),
        }
        yield [Item(*row[4:]) for row in chunk], read(ledger, blocks, places) | after
