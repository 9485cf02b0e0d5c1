"""The feature rows that were logged at forecast time.

Each batch is stored as one block: a float32 matrix, and a layout that names its columns. An item or a
reading refers to its features by block and row.
"""

import json
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.items import Item, Kind
from pipeline.ledger.connection import Ledger, as_list
from pipeline.ledger.items import ITEM_COLUMNS

CHUNK_ROWS = 2000  # Reading so many at a time bounds the memory that the blocks take.


def log(ledger: Ledger, community: str, columns: Columns) -> int:
    """Store a batch's features as one block, and return the block's number."""
    names = json.dumps(list(columns))
    layout = zlib.crc32(names.encode())
    ledger.run("INSERT OR IGNORE INTO layouts VALUES (?, ?)", [layout, names])
    values = [community, layout, matrix_of(columns, list(columns)).tobytes()]
    block: int = ledger.value(
        "INSERT INTO features (community, layout, rows) VALUES (?, ?, ?) RETURNING block", values
    )
    return block


def read(ledger: Ledger, blocks: ArrayLike, rows: ArrayLike) -> Columns:
    """Return logged rows as columns. See `read_matrix`."""
    names, matrix = read_matrix(ledger, blocks, rows)
    return dict(zip(names, matrix.T, strict=True))


def read_matrix(ledger: Ledger, blocks: ArrayLike, rows: ArrayLike) -> tuple[list[str], Array]:
    """Return the newest block's column names, and the rows. A feature that a row lacks is NaN."""
    blocks, rows = np.asarray(blocks, np.intp), np.asarray(rows, np.intp)
    if not len(blocks):
        return [], np.empty((0, 0), np.float32)
    newest_layout = ledger.value("SELECT layout FROM features WHERE block = ?", [int(blocks.max())])
    layouts = {newest_layout: _column_names(ledger, newest_layout)}
    names = layouts[newest_layout]
    matrix = np.empty((len(blocks), len(names)), np.float32)
    for start in range(0, len(blocks), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        wanted, block_indexes = np.unique(blocks[chunk], return_inverse=True)
        stored = ledger.rows(
            "SELECT layout, rows FROM json_each(?) CROSS JOIN features ON block = value",
            [as_list(wanted.tolist())],
        )
        for layout in {layout for layout, _ in stored} - layouts.keys():
            layouts[layout] = _column_names(ledger, layout)
        parts = [_decode(blob, layouts[layout], names) for layout, blob in stored]
        offsets = np.cumsum([0, *map(len, parts)])
        matrix[chunk] = np.concatenate(parts)[offsets[block_indexes] + rows[chunk]]
    return names, matrix


def of_item(ledger: Ledger, name: str, age_s: float) -> Columns:
    """Return the one row logged for an item at posting (age 0) or at a reading. Empty if none is kept."""
    found = ledger.rows(
        """SELECT block, place FROM (
               SELECT block, place FROM items WHERE name = ?1 AND ?2 = 0 UNION ALL
               SELECT r.block, r.place FROM items i JOIN readings r ON r.item = i.id
               WHERE name = ?1 AND age_s = ?2
           ) CROSS JOIN features USING (block)""",
        [name, age_s],
    )
    return read(ledger, *zip(*found, strict=True)) if found else {}


def recent(
    ledger: Ledger, community: str, kind: Kind, span_s: float, limit: int
) -> Iterator[tuple[list[Item], Columns]]:
    """Yield, in chunks and oldest first, the items posted within `span_s` of the newest.

    Beside their logged features, the columns hold "forecast.popular" and "outcome.percentile".
    """
    cursor = ledger.db.execute(
        f"""WITH last AS (
                SELECT id, created FROM items WHERE community = :community AND kind = :kind AND created >= (
                    SELECT max(created) FROM items WHERE community = :community AND kind = :kind
                ) - :span_s ORDER BY created DESC LIMIT :limit
            )
            SELECT i.block, i.place, f.p_popular, i.percentile, {ITEM_COLUMNS}
            FROM last CROSS JOIN items i USING (id) LEFT JOIN texts t ON t.item = i.id
            LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0
            ORDER BY i.created, i.id""",
        {"community": community, "kind": kind, "span_s": span_s, "limit": limit},
    )
    while chunk := cursor.fetchmany(CHUNK_ROWS):
        blocks, rows, chances, percentiles = zip(*(found[:4] for found in chunk), strict=True)
        columns = read(ledger, blocks, rows)
        columns["forecast.popular"] = np.array(chances, float)
        columns["outcome.percentile"] = np.array(percentiles, float)
        yield [Item(*found[4:]) for found in chunk], columns


def _column_names(ledger: Ledger, layout: int) -> list[str]:
    names: list[str] = json.loads(ledger.value("SELECT names FROM layouts WHERE id = ?", [layout]))
    return names


def _decode(blob: bytes, logged: list[str], wanted: list[str]) -> Array:
    """Return a block as a matrix with the wanted columns."""
    matrix = np.frombuffer(blob, "<f4").reshape(-1, len(logged))
    if logged == wanted:
        return matrix
    return matrix_of(dict(zip(logged, matrix.T, strict=True)), wanted)
