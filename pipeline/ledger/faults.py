"""What is broken now, kept where other processes can read it."""

from pipeline.ledger.connection import Ledger


def current(ledger: Ledger) -> dict[str, str]:
    return dict(ledger.rows("SELECT part, why FROM faults ORDER BY since"))


def record(ledger: Ledger, part: str, why: str, now: float) -> None:
    query = "INSERT INTO faults VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET why = excluded.why"
    ledger.run(query, [part, why, now])


def clear(ledger: Ledger, part: str | None = None) -> None:
    ledger.run("DELETE FROM faults WHERE part = ifnull(?, part)", [part])
