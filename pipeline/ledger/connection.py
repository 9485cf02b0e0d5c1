"""Opening the ledger: one SQLite file in WAL mode, migrated to the current format."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pipeline.errors import UpdraftError
from pipeline.ledger.migrations import FORMAT, format_of, migrate

FILE_NAME = "ledger.sqlite3"
_OLDEST_SQLITE = (3, 35)  # For RETURNING.
_STORAGE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CORRUPT")
_ROWS_PER_INSERT = 24  # Nearly halves the cost of one row a statement. More gains nothing.

Parameters = Sequence[Any] | Mapping[str, Any]


class Ledger:
    """One connection, for one thread. Other threads and processes open their own."""

    def __init__(self, data_dir: Path, *, create: bool = True) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise UpdraftError(
                f"Updraft needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
                "Install a newer Python."
            )
        self.data_dir = data_dir
        self.path = data_dir / FILE_NAME
        if not create and not self.path.exists():
            raise UpdraftError(f"There is no ledger in {data_dir}. Run or replay first, or pass --data-dir.")
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.db = sqlite3.connect(self.path, isolation_level=None, timeout=60)
            with ExitStack() as on_failure:
                on_failure.callback(self.close)
                self._prepare()
                on_failure.pop_all()
        except (OSError, sqlite3.DatabaseError) as error:
            raise UpdraftError(f"Cannot open the ledger {self.path}: {error}") from error

    def _prepare(self) -> None:
        found = format_of(self.db)
        if found > FORMAT:
            raise UpdraftError(
                f"The ledger {self.path} has format {found}, and this Updraft knows formats up to {FORMAT}. "
                "It was left untouched: upgrade Updraft."
            )
        if self.value("PRAGMA journal_mode") != "wal":
            self._switch_to_wal()
        self.db.executescript(
            "PRAGMA synchronous = NORMAL;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;"
            "PRAGMA journal_size_limit = 67108864;"  # Or the log stays at the largest it has ever been.
        )
        migrate(self.db)
        self.run("PRAGMA foreign_keys = ON")

    def _switch_to_wal(self) -> None:
        """SQLite does not wait for a lock here, so this retries while another program opens the file too."""
        import stamina  # Slow to load, and needed only for a new or restored ledger.

        for attempt in stamina.retry_context(on=_is_locked, attempts=None, timeout=60):
            with attempt:
                self.rows("PRAGMA journal_mode = WAL")

    @classmethod
    def snapshot(cls, data_dir: Path) -> Self:
        """Open an existing ledger read-only. Every query sees it as it was at the first, until `close`."""
        ledger = cls(data_dir, create=False)
        ledger.db.executescript("PRAGMA query_only = ON; PRAGMA cache_size = -2000; BEGIN;")
        return ledger

    @property
    def in_transaction(self) -> bool:
        return self.db.in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block, or roll it back. An inner transaction joins the outer one. Never await inside."""
        if self.in_transaction:
            yield
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def run(self, sql: str, parameters: Parameters = ()) -> int:
        """Run a statement, and return how many rows it changed."""
        return self.db.execute(sql, parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        self.db.executemany(sql, rows)

    def insert(self, head: str, rows: Iterable[Sequence[Any]]) -> None:
        """Insert many rows. `head` is the statement up to VALUES, such as "INSERT INTO readings"."""
        rows = list(rows)
        if not rows:
            return
        width = len(rows[0])
        one_row = f"({', '.join('?' * width)})"
        grouped = len(rows) - len(rows) % _ROWS_PER_INSERT
        values = chain.from_iterable(rows[:grouped])
        groups = zip(*[values] * (_ROWS_PER_INSERT * width), strict=True)
        self.run_many(f"{head} VALUES {', '.join([one_row] * _ROWS_PER_INSERT)}", groups)
        self.run_many(f"{head} VALUES {one_row}", rows[grouped:])

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return self.db.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        row = self.db.execute(sql, parameters).fetchone()
        return row[0] if row else None

    @property
    def hash_key(self) -> bytes:
        """The secret under which names are hashed. It is drawn when the ledger is made."""
        key: bytes = self.value("SELECT value FROM meta WHERE key = 'hash_key'")
        return key

    def is_intact(self) -> bool:
        """Whether SQLite's quick integrity check passes. It reads the whole file."""
        return bool(self.value("PRAGMA quick_check(1)") == "ok")

    def limit_waiting(self, seconds: int) -> None:
        """Wait no longer than this for another connection's lock."""
        self.run(f"PRAGMA busy_timeout = {1000 * seconds}")

    def has_room(self) -> bool:
        """Whether a write of 2 MB succeeds now."""
        try:
            self.rows("PRAGMA wal_checkpoint(PASSIVE)")
            self.run("REPLACE INTO meta VALUES ('room', zeroblob(2000000))")
            self.run("DELETE FROM meta WHERE key = 'room'")
        except sqlite3.DatabaseError:
            return False
        return True

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def stored_format(path: Path) -> int:
    """Return the format of a ledger's file, without migrating it."""
    with closing(sqlite3.connect(path)) as db:
        return format_of(db)


def _is_locked(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"


def is_outage(error: BaseException) -> bool:
    """True if the storage failed, as when the disk is full, and not the query or its data."""
    return str(getattr(error, "sqlite_errorname", "")).startswith(_STORAGE_ERRORS)


def as_list(values: Iterable[str | int]) -> str:
    """Encode any number of values as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))
