"""Which communities were forgotten, and when. A running daemon learns of it here."""

import zlib

from pipeline.ledger.connection import Ledger


def record(ledger: Ledger, community: str, now: float) -> None:
    ledger.run("INSERT INTO erasures (checksum, erased_at) VALUES (?, ?)", [_checksum(community), now])


def count(ledger: Ledger) -> int:
    """Return how many erasures there have ever been."""
    number: int = ledger.value("SELECT ifnull(max(id), 0) FROM erasures")
    return number


def happened(ledger: Ledger, community: str, *, after_count: int) -> bool:
    """Whether the community has been erased since `count` returned `after_count`."""
    query = "SELECT 1 FROM erasures WHERE id > ? AND checksum = ?"
    return bool(ledger.value(query, [after_count, _checksum(community)]))


def latest(ledger: Ledger, community: str) -> float | None:
    """Return when the community was last erased, or None."""
    at: float | None = ledger.value(
        "SELECT max(erased_at) FROM erasures WHERE checksum = ?", [_checksum(community)]
    )
    return at


def _checksum(community: str) -> int:
    """Stand in for the community's name, which is erased with the rest."""
    return zlib.crc32(community.encode())
