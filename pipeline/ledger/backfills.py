"""When each community's history was read from its forum, and whether all of that was recorded."""

from pipeline.ledger.connection import Ledger


def begin(ledger: Ledger, community: str, read_at: float) -> None:
    ledger.run("REPLACE INTO backfills VALUES (?, ?, 0)", [community, read_at])


def finish(ledger: Ledger, community: str) -> None:
    ledger.run("UPDATE backfills SET finished = 1 WHERE community = ?", [community])


def is_unfinished(ledger: Ledger, community: str) -> bool:
    return bool(ledger.value("SELECT NOT finished FROM backfills WHERE community = ?", [community]))
