"""Which communities were forgotten, and when. A running daemon learns of it here."""

import zlib

from pipeline.ledger.connection import Ledger


def record(ledger: Ledger, community: str, now: float) -> None:
    ledger.run("INSERT INTO erasures (mark, erased_at) VALUES (?, ?)", [_mark(community), now])


def count(ledger: Ledger) -> int:
    number: int = ledger.value("SELECT ifnull(max(id), 0) FROM erasures")
    return number


def happened(ledger: Ledger, community: str, *, after_count: int) -> bool:
    query = "SELECT 1 FROM erasures WHERE id > ? AND mark = ?"
    return bool(ledger.value(query, [after_count, _mark(community)]))


def latest(ledger: Ledger, community: str) -> float | None:
    at: float | None = ledger.value("SELECT max(erased_at) FROM erasures WHERE mark = ?", [_mark(community)])
    return at


def _mark(community: str) -> int:
    return zlib.crc32(community.encode())
