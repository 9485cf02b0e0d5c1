"""A temporary SQLite table of records, so that sorting and de-duplicating them takes little memory."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from pipeline.files.clashes import Origin, distinct_items, move_to_forum, separate_forums, with_suffix
from pipeline.files.hindsight import ESCAPED, MISLEADING, apply_flags
from pipeline.items import Kind, Record

SCHEMA = """
PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE records (
    name TEXT, community TEXT, created REAL, is_comment INTEGER, score INTEGER,
    file INTEGER, read_at REAL, flags INTEGER, record BLOB
);
"""
ORDER = "created, is_comment, name"
HAS_SCORE = f"score IS NOT NULL AND NOT flags & ~{ESCAPED}"
# Without the plus, SQLite sorts the rows again instead of taking their order from the index.
SCORED = f"FROM records WHERE community = ? AND +is_comment = ? AND {HAS_SCORE} ORDER BY {ORDER}"
SHARED_NAMES = "SELECT name FROM records GROUP BY name HAVING count(*) > 1"
ROW = "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
ROWS_PER_INSERT = 100  # One statement for many rows is quicker than one for each.
BATCH = 200  # Few enough records to stay in the processor's cache.

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Record).decode


class Span(NamedTuple):
    """How many items a community has, and the times of its first and last."""

    community: str
    items: int
    comments: int
    first: float
    last: float

    def kinds(self) -> list[Kind]:
        counts: dict[Kind, int] = {"post": self.items - self.comments, "comment": self.comments}
        return [kind for kind, count in counts.items() if count]


class _Row(NamedTuple):
    rowid: int
    origin: Origin
    read_at: float
    record: Record


class RecordStore:
    def __init__(self) -> None:
        # SQLite unlinks a nameless database as it creates it, so not even a killed process leaves it behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(SCHEMA)
        self._confirmed_rows = 0
        self._only_community: str | None = None

    def add(self, file: int, records: Iterable[tuple[Record, float, int]]) -> None:
        """Insert one file's records, each with the time when it was read and its suspected flags."""
        cells: list[object] = []
        for record, read_at, flags in records:
            item = record.item
            # sqlite3 binds an int or a bytearray directly, but looks for an adapter for a bool or bytes.
            is_comment, packed = 1 if item.kind == "comment" else 0, bytearray(_encode(record))
            cells += (
                item.name,
                item.community,
                item.created,
                is_comment,
                record.score,
                file,
                read_at,
                flags,
                packed,
            )
        step = ROWS_PER_INSERT * ROW.count("?")
        for start in range(0, len(cells), step):
            chunk = cells[start : start + step]
            rows = ", ".join([ROW] * (len(chunk) // ROW.count("?")))
            self._db.execute(f"INSERT INTO records VALUES {rows}", chunk)

    def keep_flags(self, confirmed: int) -> None:
        """Clear all flags but the confirmed ones from the records added since the last call."""
        self._db.execute(
            "UPDATE records SET flags = flags & :kept WHERE rowid > :start AND flags & ~:kept",
            {"kept": confirmed, "start": self._confirmed_rows},
        )
        (self._confirmed_rows,) = self._db.execute("SELECT ifnull(max(rowid), 0) FROM records").fetchone()

    def drop_scores_of_file(self, file: int, community: str, *, comments_only: bool) -> None:
        self._drop_scores("file = ? AND community = ? AND is_comment >= ?", file, community, comments_only)

    def drop_scores_between(self, community: str, kind: Kind, first: float, last: float) -> None:
        where = "community = ? AND is_comment = ? AND created BETWEEN ? AND ?"
        self._drop_scores(where, community, kind == "comment", first, last)

    def has_scores(self) -> bool:
        return bool(self._db.execute(f"SELECT 1 FROM records WHERE {HAS_SCORE} LIMIT 1").fetchall())

    def which_score_one(self, community: str, kind: Kind) -> str:
        """Return "1" for each item that scores 1 and "0" for each with another usable score, oldest first."""
        query = f"SELECT group_concat(one, '') FROM (SELECT iif(score = 1, '1', '0') AS one {SCORED})"
        return str(self._db.execute(query, [community, kind == "comment"]).fetchone()[0] or "")

    def time_of_scored(self, community: str, kind: Kind, index: int) -> float:
        """Return when the item at an index of `which_score_one` was posted."""
        query = f"SELECT created {SCORED} LIMIT 1 OFFSET ?"
        return float(self._db.execute(query, [community, kind == "comment", index]).fetchone()[0])

    def drop_duplicates(self) -> int:
        """Rename items whose ids clash, keep the best copy of each item, and return how many copies went."""
        if not self._db.execute(f"{SHARED_NAMES} LIMIT 1").fetchall():
            return 0
        self._db.execute("CREATE INDEX by_name ON records (name)")
        self._separate_forums()
        copies, clashing = [], []
        for group in self._namesakes():
            for number, rows in enumerate(distinct_items(group, lambda row: row.record.item), 1):
                *worse, best = sorted(rows, key=_preference)
                copies += [row.rowid for row in worse]
                if number > 1:
                    clashing.append((best.rowid, number))
        for rowid, number in clashing:
            self._rename(rowid, with_suffix, number)
        self._db.executemany("DELETE FROM records WHERE rowid = ?", zip(copies))
        return len(copies)

    def sort(self) -> list[Span]:
        """Index the records by time, and return each community's span."""
        self._db.execute(f"CREATE INDEX by_community ON records (community, {ORDER}, score, flags)")
        query = """SELECT community, count(*), sum(is_comment), min(created), max(created)
                   FROM records GROUP BY community"""
        spans = [Span(*row) for row in self._db.execute(query)]
        if len(spans) == 1:
            self._only_community = spans[0].community  # Its index serves for all the records.
        else:
            self._db.execute(f"CREATE INDEX by_time ON records ({ORDER})")
        self._db.commit()
        return spans

    def batches(self, community: str | None) -> Iterator[list[tuple[bytes, int]]]:
        """Yield the packed records and flags of one community or of all, in order. Call `sort` first."""
        community = community or self._only_community
        where, parameters = ("WHERE community = ?", [community]) if community else ("", [])
        rows = self._db.execute(f"SELECT record, flags FROM records {where} ORDER BY {ORDER}", parameters)
        while batch := rows.fetchmany(BATCH):
            yield batch

    def close(self) -> None:
        self._db.close()

    def _drop_scores(self, where: str, *parameters: object) -> None:
        self._db.execute(f"UPDATE records SET flags = flags | {MISLEADING} WHERE {where}", parameters)

    def _namesakes(self) -> Iterator[list[_Row]]:
        """Yield each group of rows that share a name."""
        rows = self._db.execute(f"""
            SELECT name, rowid, community, file, read_at, flags, record FROM records
            WHERE name IN ({SHARED_NAMES}) ORDER BY name""")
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
        forums = separate_forums(namesakes, origins)
        if forums:
            for rowid, *origin in self._db.execute("SELECT rowid, community, file FROM records").fetchall():
                if forum := forums.get(Origin(*origin)):
                    self._rename(rowid, move_to_forum, forum)

    def _rename(self, rowid: int, rename: Callable[[Record, Any], Record], argument: object) -> None:
        (packed,) = self._db.execute("SELECT record FROM records WHERE rowid = ?", [rowid]).fetchone()
        record = rename(_decode(packed), argument)
        self._db.execute(
            "UPDATE records SET name = ?, record = ? WHERE rowid = ?",
            [record.item.name, _encode(record), rowid],
        )


class Selection:
    """A sorted store's records, of one community or of all.

    No other process can open the store, so a selection is sent to one as its compressed records.
    """

    def __init__(self, store: RecordStore, community: str | None) -> None:
        self._store = store
        self._community = community

    def __iter__(self) -> Iterator[Record]:
        return _unpacked(self._store.batches(self._community))

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        batches = self._store.batches(self._community)
        return _CompressedRecords, ([zlib.compress(_encode(batch), level=1) for batch in batches],)


class _CompressedRecords:
    def __init__(self, batches: list[bytes]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[Record]:
        return _unpacked(msgspec.msgpack.decode(zlib.decompress(batch)) for batch in self._batches)


def _unpacked(batches: Iterable[list[tuple[bytes, int]]]) -> Iterator[Record]:
    for batch in batches:
        yield from [
            apply_flags(_decode(packed), flags) if flags else _decode(packed) for packed, flags in batch
        ]


def _preference(row: _Row) -> tuple[object, ...]:
    """Sort key of an item's copies: the best was read last, then knows most. Content breaks ties."""
    record = row.record
    known = (record.score is not None, len(record.readings), record.comments or 0, record.score or 0)
    return row.read_at, *known, _encode(record)
