"""Single values that are stored under a key, such as the daemon's heartbeat."""

from typing import Any

from pipeline.ledger.connection import Ledger


def get(ledger: Ledger, key: str) -> Any:
    """Return the value stored under the key, or None."""
    return ledger.value("SELECT value FROM meta WHERE key = ?", [key])


def put(ledger: Ledger, key: str, value: str | bytes | float) -> None:
    ledger.run("REPLACE INTO meta VALUES (?, ?)", [key, value])


def delete(ledger: Ledger, key: str) -> None:
    ledger.run("DELETE FROM meta WHERE key = ?", [key])
