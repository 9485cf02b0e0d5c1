"""Getting deleted rows out of the ledger's files.

`secure_delete` zeroes a row where it lies. That leaves its copies in the write-ahead log, and the odd
stale copy that SQLite left behind when it once moved the row to balance two pages.
"""

from pathlib import Path

import stamina

from pipeline.errors import UpdraftError
from pipeline.ledger.connection import Ledger

_PERSONAL = ("texts", "pending", "counters")
_WRITERS_WAIT_MS = 200


class LogInUseError(UpdraftError):
    pass


def scrub(data_dir: Path, *, most_rows: int | None = None) -> None:
    """Write the personal tables afresh, and empty the log. Writers wait, so a table may be too large."""
    with Ledger(data_dir) as ledger:
        ledger.run("PRAGMA foreign_keys = OFF")  # Then a table is emptied page by page, not row by row.
        for table in _PERSONAL:
            beyond = f"SELECT 1 FROM {table} LIMIT 1 OFFSET ?"
            if most_rows is None or not ledger.value(beyond, [most_rows]):
                _rewrite(ledger, table)
        ledger.run(f"PRAGMA busy_timeout = {_WRITERS_WAIT_MS}")
        _empty_log(ledger)


def _rewrite(ledger: Ledger, table: str) -> None:
    with ledger.transaction():
        ledger.run(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
        ledger.run(f"DELETE FROM {table}")
        ledger.run(f"INSERT INTO {table} SELECT * FROM kept")
        ledger.run("DROP TABLE kept")


@stamina.retry(on=LogInUseError, attempts=6)
def _empty_log(ledger: Ledger) -> None:
    ledger.rows("PRAGMA wal_checkpoint(PASSIVE)")  # The bulk of it, which holds up no writer.
    if ledger.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise LogInUseError(f"Another program is reading {ledger.path}, so its log still holds old rows.")
