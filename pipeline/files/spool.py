"""Records on disk, so that sorting and de-duplicating them takes little memory however many there are."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from pipeline.files.hindsight import amend
from pipeline.items import Record

SCHEMA = """
PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE records (name TEXT, community TEXT, created REAL, read_at REAL, doubts INTEGER, record BLOB);
"""
ORDER = "created, name < 't3', name"  # Posts (t3) before comments (t1).

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Record).decode


class Spool:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._db.executescript(SCHEMA)
        self._confirmed_rows = 0

    def add(self, records: Iterable[tuple[Record, float, int]]) -> None:
        """Takes records with when each was read and its doubts."""
        # sqlite3 binds a bytearray directly, but looks for an adapter for bytes.
        rows = (
            (r.item.name, r.item.community, r.item.created, read_at, doubts, bytearray(_encode(r)))
            for r, read_at, doubts in records
        )
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", rows)

    def confirm(self, doubts: int) -> None:
        """Clears all other doubts about the records added since the last call."""
        self._db.execute(
            "UPDATE records SET doubts = doubts & :kept WHERE rowid > :start AND doubts & ~:kept",
            {"kept": doubts, "start": self._confirmed_rows},
        )
        (self._confirmed_rows,) = self._db.execute("SELECT coalesce(max(rowid), 0) FROM records").fetchone()

    def drop_duplicates(self) -> int:
        """Keeps the best copy of each item, judged by content alone. Returns how many copies went."""
        self._db.create_function("worth", 3, _worth, deterministic=True)
        self._db.execute(
            "CREATE TEMP TABLE repeated AS SELECT name FROM records GROUP BY name HAVING count(*) > 1"
        )
        if not self._db.execute("SELECT 1 FROM repeated LIMIT 1").fetchall():
            return 0
        return self._db.execute("""
            DELETE FROM records WHERE rowid IN (
                SELECT id FROM (
                    SELECT rowid AS id, row_number()
                        OVER (PARTITION BY name ORDER BY worth(record, read_at, doubts) DESC) AS place
                    FROM records WHERE name IN repeated
                ) WHERE place > 1
            )""").rowcount

    def finish(self) -> list[tuple[str, int, float, float]]:
        """Sorts the records. Returns each community with its count, first time and last time."""
        self._db.execute(f"CREATE INDEX by_community ON records (community, {ORDER})")
        spans = self._db.execute(
            "SELECT community, count(*), min(created), max(created) FROM records GROUP BY community"
        ).fetchall()
        if len(spans) > 1:
            self._db.execute(f"CREATE INDEX by_time ON records ({ORDER})")
        self._db.commit()
        return spans

    def close(self) -> None:
        self._db.close()


def read_spool(path: Path, community: str | None) -> Iterator[Record]:
    where, parameters = ("", []) if community is None else ("WHERE community = ?", [community])
    with closing(
        sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True, check_same_thread=False)
    ) as db:
        for record, doubts in db.execute(
            f"SELECT record, doubts FROM records {where} ORDER BY {ORDER}", parameters
        ):
            yield amend(_decode(record), doubts) if doubts else _decode(record)


def _worth(packed: bytes, read_at: float, doubts: int) -> bytes:
    """Sorts higher for the copy read later, then for the one that knows more, then by content."""
    record = amend(_decode(packed), doubts)
    known = (record.score is not None, len(record.readings), record.comments or 0, record.score or 0)
    return b"".join((int(part) + 2**32).to_bytes(5) for part in (read_at, *known)) + _encode(record)
