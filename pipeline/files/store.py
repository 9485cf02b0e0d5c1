"""A temporary SQLite table of records, so that sorting and de-duplicating them takes little memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.files.clashes import Origin, move_to_forum, separate_forums
from pipeline.files.hindsight import apply_flags
from pipeline.items import Record

SCHEMA = """
PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE records (
    name TEXT, community TEXT, created REAL, is_comment INTEGER,
    file INTEGER, read_at REAL, flags INTEGER, record BLOB
);
"""
ORDER = "created, is_comment, name"

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Record).decode


class Span(NamedTuple):
    """How many items a community has, and the times of its first and last."""

    community: str
    items: int
    first: float
    last: float


class _Row(NamedTuple):
    rowid: int
    origin: Origin
    read_at: float
    record: Record


class RecordStore:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._db.executescript(SCHEMA)

    def add(self, file: int, records: Iterable[tuple[Record, float, int]]) -> None:
        """Insert one file's records, each with the time when it was read and its suspected flags."""
        # sqlite3 binds a bytearray directly, but looks for an adapter for bytes.
        rows = (
            (i.name, i.community, i.created, int(i.kind == "comment"), file, at, flags, bytearray(_encode(r)))
            for r, at, flags in records
            for i in [r.item]
        )
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def keep_flags(self, file: int, confirmed: int) -> None:
        """Clear all flags but the confirmed ones from a file's records."""
        self._db.execute(
            "UPDATE records SET flags = flags & :kept WHERE file = :file AND flags & ~:kept",
            {"kept": confirmed, "file": file},
        )

    def drop_duplicates(self) -> int:
        """Rename items whose ids clash, keep the best copy of each item, and return how many copies went."""
        self._db.execute("CREATE INDEX by_name ON records (name)")
        if not any(self._namesakes()):
            return 0
        self._separate_forums()
        copies = [row.rowid for group in self._namesakes() for row in sorted(group, key=_preference)[:-1]]
        self._db.executemany("DELETE FROM records WHERE rowid = ?", zip(copies))
        return len(copies)

    def sort(self) -> list[Span]:
        """Index the records by time, and return each community's span."""
        self._db.execute(f"CREATE INDEX by_community ON records (community, {ORDER})")
        query = "SELECT community, count(*), min(created), max(created) FROM records GROUP BY community"
        spans = [Span(*row) for row in self._db.execute(query)]
        if len(spans) > 1:
            self._db.execute(f"CREATE INDEX by_time ON records ({ORDER})")
        self._db.commit()
        return spans

    def close(self) -> None:
        self._db.close()

    def _namesakes(self) -> Iterator[list[_Row]]:
        """Yield each group of rows that share a name."""
        rows = self._db.execute("""
            SELECT name, rowid, community, file, read_at, flags, record FROM records
            WHERE name IN (SELECT name FROM records GROUP BY name HAVING count(*) > 1) ORDER BY name""")
        for _, group in groupby(rows, itemgetter(0)):
            yield [
                _Row(rowid, Origin(community, file), read_at, apply_flags(_decode(packed), flags))
                for _, rowid, community, file, read_at, flags, packed in group
            ]

    def _separate_forums(self) -> None:
        # Reddit's ids have letters, so ids that end in one have the first claim to Reddit's names.
        query = """SELECT community, file FROM records GROUP BY community, file
                   ORDER BY max(name GLOB '*[a-z]') DESC, community, file"""
        origins = [Origin(*row) for row in self._db.execute(query)]
        namesakes = ([(row.origin, row.record.item) for row in group] for group in self._namesakes())
        for origin, forum in separate_forums(namesakes, origins).items():
            query = "SELECT rowid FROM records WHERE community = ? AND file = ?"
            for (rowid,) in self._db.execute(query, origin).fetchall():
                (packed,) = self._db.execute("SELECT record FROM records WHERE rowid = ?", [rowid]).fetchone()
                record = move_to_forum(_decode(packed), forum)
                self._db.execute(
                    "UPDATE records SET name = ?, record = ? WHERE rowid = ?",
                    [record.item.name, _encode(record), rowid],
                )


def read_records(path: Path, community: str | None) -> Iterator[Record]:
    """Yield a sorted store's records in order, of one community or of all."""
    where, parameters = ("", []) if community is None else ("WHERE community = ?", [community])
    with closing(
        sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True, check_same_thread=False)
    ) as db:
        for record, flags in db.execute(
            f"SELECT record, flags FROM records {where} ORDER BY {ORDER}", parameters
        ):
            yield apply_flags(_decode(record), flags) if flags else _decode(record)


def _preference(row: _Row) -> tuple[object, ...]:
    """Sort key of an item's copies: the best was read last, then knows most. Content breaks ties."""
    record = row.record
    known = (record.score is not None, len(record.readings), record.comments or 0, record.score or 0)
    return row.read_at, *known, _encode(record)
