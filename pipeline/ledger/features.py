"""The feature rows that were logged at forecast time."""

import json
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pipeline.arrays import Array, Columns, matrix_of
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
    names, matrix = read_matrix(ledger, blocks, places)
    return dict(zip(names, matrix.T, strict=True))


def read_matrix(ledger: Ledger, blocks: ArrayLike, places: ArrayLike) -> tuple[list[str], Array]:
    """Logged rows, with the features of the latest. One that a row was logged without is unknown."""
    blocks, places = np.asarray(blocks, np.intp), np.asarray(places, np.intp)
    query = "SELECT layout FROM features WHERE block = ?"
    names = _names(ledger, ledger.value(query, [int(blocks.max())])) if len(blocks) else []
    matrix = np.empty((len(blocks), len(names)), np.float32)
    for start in range(0, len(blocks), CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        wanted, owners = np.unique(blocks[chunk], return_inverse=True)
        stored = ledger.rows(
            "SELECT layout, rows FROM json_each(?) CROSS JOIN features ON block = value",
            [as_list(wanted.tolist())],
        )
        layouts = {layout: _names(ledger, layout) for layout in {layout for layout, _ in stored}}
        parts = [_arranged(rows, layouts[layout], names) for layout, rows in stored]
        firsts = np.cumsum([0, *map(len, parts)])
        matrix[chunk] = np.concatenate(parts)[firsts[owners] + places[chunk]]
    return names, matrix


def _names(ledger: Ledger, layout: int) -> list[str]:
    names: list[str] = json.loads(ledger.value("SELECT names FROM layouts WHERE id = ?", [layout]))
    return names


def _arranged(rows: bytes, logged: list[str], wanted: list[str]) -> Array:
    matrix = np.frombuffer(rows, "<f4").reshape(-1, len(logged))
    return matrix if logged == wanted else matrix_of(dict(zip(logged, matrix.T, strict=True)), wanted)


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
    """The last items, oldest first, with any text that is kept and their features, forecast and outcome."""
    cursor = ledger.db.execute(
        f"""WITH last AS (
                SELECT id, created FROM items WHERE community = :community AND kind = :kind AND created >= (
                    SELECT max(created) FROM items WHERE community = :community AND kind = :kind
                ) - :span_s ORDER BY created DESC LIMIT :most
            )
            SELECT i.block, i.place, f.p_popular, i.percentile, {ITEM_COLUMNS}
            FROM last CROSS JOIN items i USING (id) LEFT JOIN texts t ON t.item = i.id
            LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0
            ORDER BY i.created, i.id""",
        {"community": community, "kind": kind, "span_s": span_s, "most": most},
    )
    while chunk := cursor.fetchmany(CHUNK_ROWS):
        blocks, places, chances, standings = zip(*(row[:4] for row in chunk), strict=True)
        after: dict[str, Array] = {
            "forecast.popular": np.array(chances, float),
            "outcome.percentile": np.array(standings, float),
        }
        yield [Item(*row[4:]) for row in chunk], read(ledger, blocks, places) | after
