"""Backing up the ledger, and restoring it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pipeline.errors import UpdraftError
from pipeline.ledger import communities, erasures, meta, pauses
from pipeline.ledger.connection import FILE_NAME, Ledger
from pipeline.ledger.migrations import FORMAT, format_of
from pipeline.ledger.overrides import EVERYONE, EXCLUDED_AUTHORS

_LEFT_OUT = {"texts", "setting_changes", "sign_ins", "weight_updates", "rechecks", "faults"}
_REDACTED = {
    "pending": "SELECT item, x'', zeroblob(length(keys)) FROM source.pending",
    "counters": "SELECT * FROM source.counters WHERE author_seen_at ISNULL",
    "meta": "SELECT * FROM source.meta WHERE key != 'heartbeat'",
    # Without the names, a restored bot can leave those people alone only by leaving everyone alone.
    "setting_overrides": f"""
        SELECT community, key, iif(key = '{EXCLUDED_AUTHORS}' AND value != '[]', '["{EVERYONE}"]', value)
        FROM source.setting_overrides""",
}


def back_up(ledger: Ledger, target: Path) -> None:
    """Copy the ledger to a new file, which appears whole or not at all and only its owner can read.

    No purge can reach a backup, so users' text, their names and their counters are never written there.
    """
    if target.exists():
        raise UpdraftError(f"{target} exists already. Name a new file.")
    try:
        with TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
            with Ledger(Path(folder)) as copy:
                _copy_redacted(copy, ledger.path)
            copy.path.chmod(0o600)
            copy.path.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise UpdraftError(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None


def _copy_redacted(copy: Ledger, source: Path) -> None:
    copy.db.executescript("PRAGMA journal_mode = DELETE; PRAGMA foreign_keys = OFF; DELETE FROM meta;")
    tables = copy.rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    copy.run("ATTACH ? AS source", [str(source)])
    copy.run("BEGIN")  # Not `transaction`, which would shut out the source's writers too.
    for (table,) in tables:
        if table not in _LEFT_OUT:
            rows = _REDACTED.get(table, f"SELECT * FROM source.{table}")
            copy.run(f"INSERT INTO main.{table} {rows}")
    copy.run("COMMIT")


class CarriedOver(NamedTuple):
    """What a restore took from the ledger that it replaced, besides moderators' pauses and settings."""

    forgotten: list[str]  # The backup's communities that were forgotten after it was made.


def restore(source: Path, data_dir: Path, now: float) -> CarriedOver | None:
    """Replace the ledger, which may be damaged. Nothing else may have it open.

    Return None if what was decided since the backup could not be carried over.
    """
    with TemporaryDirectory(prefix=".restore-", dir=data_dir) as folder:
        _copy_checked(source, Path(folder, FILE_NAME))
        with Ledger(Path(folder)) as copy:
            copy.run("DELETE FROM counters WHERE author_seen_at NOTNULL")  # A format 1 backup has them.
            mark_restored(copy, now, "restored from a backup")
            try:
                with Ledger(data_dir, create=False) as replaced, copy.transaction():
                    carried = _carry_over(copy, replaced, now)
            except (UpdraftError, sqlite3.Error):  # There is no ledger, or it is damaged.
                carried = None
        for suffix in ("-wal", "-shm"):  # The old log would be played into the new file.
            (data_dir / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        copy.path.replace(data_dir / FILE_NAME)
    return carried


def _carry_over(copy: Ledger, replaced: Ledger, now: float) -> CarriedOver | None:
    """Apply the erasures, pauses and settings of the replaced ledger, if it is a later state of the copy."""
    if replaced.hash_key != copy.hash_key:
        return None
    forgotten = []
    for community in sorted(communities.held(copy)):
        erased_at = erasures.latest(replaced, community)
        if erased_at and erased_at > (erasures.latest(copy, community) or 0):
            communities.forget(copy, community, erased_at)
            forgotten.append(community)
    pauses.take_over(copy, replaced, now)
    copy.run("DELETE FROM setting_overrides")
    copy.insert("INSERT INTO setting_overrides", replaced.rows("SELECT * FROM setting_overrides"))
    return CarriedOver(forgotten)


def mark_restored(ledger: Ledger, now: float, why: str) -> None:
    """Note that another ledger was in use until now, so that nothing it did is done again.

    Unsent actions are withheld with the reason `why`, and no item posted before now is acted on.
    """
    with ledger.transaction():
        meta.put(ledger, "restored_at", now)
        ledger.run(
            "UPDATE actions SET status = 'withheld', why = ?, closed_at = ? WHERE status = 'intended'",
            [why, now],
        )
        ledger.run("UPDATE actions SET awaiting = 0 WHERE awaiting")


def restored_at(ledger: Ledger) -> float | None:
    """Return the time of the last `mark_restored`, or None."""
    at: float | None = meta.get(ledger, "restored_at")
    return at


def _copy_checked(source: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
            found = format_of(backup)
            if found > FORMAT:
                raise UpdraftError(f"{source} has format {found}, which needs a newer Updraft.")
            backup.execute("SELECT value FROM meta WHERE key = 'hash_key'")  # Raises unless it is a ledger.
            if backup.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise UpdraftError(f"{source} is damaged. Nothing was changed.")
            backup.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise UpdraftError(f"Cannot restore from {source}: {error}. Nothing was changed.") from None
