"""Opening the ledger: one SQLite file in WAL mode, migrated to the current format."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pipeline.errors import UpdraftError

FILE_NAME = "ledger.sqlite3"
FORMAT = 2
_SCHEMA = Path(__file__).with_name("schema")  # Folder vN holds the scripts that lead from format N-1 to N.
_OUTAGES = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CORRUPT")
_AT_ONCE = 24

Parameters = Sequence[Any] | Mapping[str, Any]


class Ledger:
    """One connection, for one thread. Other threads and processes open their own."""

    def __init__(self, data_dir: Path, *, create: bool = True) -> None:
        self.data_dir = data_dir
        self.path = data_dir / FILE_NAME
        if not create and not self.path.exists():
            raise UpdraftError(f"There is no ledger in {data_dir}. Run or replay first, or pass --data-dir.")
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.db = sqlite3.connect(self.path, isolation_level=None, timeout=60)
            self._prepare()
        except (OSError, sqlite3.DatabaseError) as error:
            raise UpdraftError(f"Cannot open the ledger {self.path}: {error}") from error

    def _prepare(self) -> None:
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            self.close()
            raise UpdraftError(
                f"The ledger {self.path} has format {found}, and this Updraft knows formats up to {FORMAT}. "
                "It was left untouched: upgrade Updraft."
            )
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;"
            "PRAGMA journal_size_limit = 67108864;"  # Or the log stays at the largest it has ever been.
        )
        for version in range(found + 1, FORMAT + 1):
            steps = "".join(path.read_text() for path in sorted((_SCHEMA / f"v{version}").glob("*.sql")))
            try:
                self.db.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {version}; COMMIT;")
            except sqlite3.OperationalError:
                self.db.rollback()
                if self.value("PRAGMA user_version") < version:  # Otherwise another process got there first.
                    raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one. Never await inside."""
        if self.db.in_transaction:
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
        """Run a statement that ends just before VALUES. Taking rows in dozens nearly halves its cost."""
        if rows := list(rows):
            marks, whole = f"({', '.join('?' * len(rows[0]))})", len(rows) - len(rows) % _AT_ONCE
            dozens = zip(*[chain.from_iterable(rows[:whole])] * (_AT_ONCE * len(rows[0])), strict=True)
            self.run_many(f"{head} VALUES {', '.join([marks] * _AT_ONCE)}", dozens)
            self.run_many(f"{head} VALUES {marks}", rows[whole:])

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return self.db.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None if there is no row."""
        row = self.db.execute(sql, parameters).fetchone()
        return row[0] if row else None

    @property
    def hash_key(self) -> bytes:
        """The secret under which names are hashed. It is drawn when the ledger is made."""
        key: bytes = self.value("SELECT value FROM meta WHERE key = 'hash_key'")
        return key

    def has_room(self) -> bool:
        """Whether a sizeable write succeeds now."""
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


def is_outage(error: BaseException) -> bool:
    """True if the storage failed, as when the disk is full, and not the query or its data."""
    return str(getattr(error, "sqlite_errorname", "")).startswith(_OUTAGES)


def as_list(values: Iterable[str | int]) -> str:
    """Any number of values as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))
