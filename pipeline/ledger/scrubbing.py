"""Getting deleted rows out of the ledger's files.

`secure_delete` zeroes a row where it lies, and a page when it is freed. That leaves the row's copies in the
write-ahead log, and the odd stale copy that SQLite left behind when it once moved the row between pages.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import stamina

from pipeline.errors import UpdraftError
from pipeline.ledger.connection import Ledger

_PERSONAL_TABLES = ("texts", "pending", "counters", "setting_changes", "sign_ins")
_SLICE_ROWS = 3000
_OVERLAP_ROWS = 500  # Several pages, even of the shortest rows.
_WRITERS_WAIT_MS = 200


class LogInUseError(UpdraftError):
    """A reader is keeping the write-ahead log from being emptied."""


def scrub(data_dir: Path) -> None:
    """Remove every copy of a deleted personal row from the ledger and its log."""
    with Ledger(data_dir) as ledger:
        for rest_s in rewrite(ledger):
            time.sleep(rest_s)
    empty_log(data_dir)


def rewrite(ledger: Ledger) -> Iterator[float]:
    """Write the personal tables afresh, in slices. After each, yield the seconds to wait for others.

    Deleting a slice frees all its pages but a few at its low end. So the slices go down from the highest
    key, and each overlaps the last.
    """
    for table in _PERSONAL_TABLES:
        top = ledger.value(f"SELECT max(rowid) FROM {table}")
        while top is not None:
            began = time.monotonic()
            top = _rewrite_slice(ledger, table, top)
            yield time.monotonic() - began


def _rewrite_slice(ledger: Ledger, table: str, top: int) -> int | None:
    """Rewrite the rows from the key `top` down. Return the next slice's top, or None at the end."""
    with ledger.transaction():
        query = f"SELECT rowid FROM {table} WHERE rowid <= ? ORDER BY rowid DESC LIMIT {_SLICE_ROWS}"
        keys = [key for (key,) in ledger.rows(query, [top])]
        if keys:
            rows = f"FROM {table} WHERE rowid BETWEEN {keys[-1]} AND {top}"
            ledger.run(f"CREATE TEMP TABLE kept AS SELECT * {rows}")
            ledger.run(f"DELETE {rows}")
            ledger.run(f"INSERT INTO {table} SELECT * FROM kept")
            ledger.run("DROP TABLE kept")
    return keys[-_OVERLAP_ROWS] if len(keys) == _SLICE_ROWS else None


@stamina.retry(on=LogInUseError, attempts=6)
def empty_log(data_dir: Path) -> None:
    """Truncate the write-ahead log. Raise LogInUseError if a reader prevents it on every attempt."""
    with Ledger(data_dir) as ledger:
        ledger.run(f"PRAGMA busy_timeout = {_WRITERS_WAIT_MS}")
        ledger.rows("PRAGMA wal_checkpoint(PASSIVE)")  # The bulk of it, which holds up no writer.
        if ledger.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise LogInUseError(f"Another program is reading {ledger.path}, so its log still holds old rows.")
