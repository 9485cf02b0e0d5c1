"""A copy of the ledger as of one moment, and putting one back."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.errors import UpdraftError
from pipeline.ledger.connection import FILE_NAME, Ledger
from pipeline.ledger.migrations import FORMAT

_LEFT_OUT = {"texts", "rechecks", "faults"}
_THINNED = {
    "pending": "SELECT item, x'', zeroblob(length(keys)) FROM source.pending",
    "meta": "SELECT * FROM source.meta WHERE key != 'heartbeat'",
}


def back_up(ledger: Ledger, target: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it.

    No purge can reach it, so users' text and names are never written there, even for a moment.
    """
    if target.exists():
        raise UpdraftError(f"{target} exists already. Name a new file.")
    try:
        with TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
            with Ledger(Path(folder)) as draft:
                _fill(draft, ledger.path)
            draft.path.chmod(0o600)
            draft.path.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise UpdraftError(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None


def _fill(draft: Ledger, source: Path) -> None:
    draft.db.executescript("PRAGMA journal_mode = DELETE; PRAGMA foreign_keys = OFF; DELETE FROM meta;")
    tables = draft.rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    draft.run("ATTACH ? AS source", [str(source)])
    draft.run("BEGIN")  # Not `transaction`, which would shut out the source's writers too.
    for (table,) in tables:
        if table not in _LEFT_OUT:
            rows = _THINNED.get(table, f"SELECT * FROM source.{table}")
            draft.run(f"INSERT INTO main.{table} {rows}")
    draft.run("COMMIT")


def restore(source: Path, data_dir: Path, now: float) -> None:
    """Replace the ledger, which may be damaged. Nothing else may have it open."""
    with TemporaryDirectory(prefix=".restore-", dir=data_dir) as folder:
        _copy_checked(source, Path(folder, FILE_NAME))
        with Ledger(Path(folder)) as draft:
            mark_restored(draft, now, "restored from a backup")
        for suffix in ("-wal", "-shm"):  # The old log would be played into the new file.
            (data_dir / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        draft.path.replace(data_dir / FILE_NAME)


def mark_restored(ledger: Ledger, now: float, why: str) -> None:
    """Until now, another ledger was the record, and it may have acted.

    So that none of that is done again, open intents are dropped, and no item posted before now is acted on.
    """
    with ledger.transaction():
        ledger.run("REPLACE INTO meta VALUES ('restored_at', ?)", [now])
        ledger.run(
            "UPDATE actions SET status = 'withheld', why = ?, closed_at = ? WHERE status = 'intended'",
            [why, now],
        )
        ledger.run("UPDATE actions SET awaiting = 0 WHERE awaiting")


def restored_at(ledger: Ledger) -> float | None:
    at: float | None = ledger.value("SELECT value FROM meta WHERE key = 'restored_at'")
    return at


def _copy_checked(source: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
            if (found := backup.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise UpdraftError(f"{source} has format {found}, which needs a newer Updraft.")
            backup.execute("SELECT value FROM meta WHERE key = 'hash_key'")
            if backup.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise UpdraftError(f"{source} is damaged. Nothing was changed.")
            backup.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise UpdraftError(f"Cannot restore from {source}: {error}. Nothing was changed.") from None
