"""The communities whose moderators have paused the bot."""

from pipeline.ledger.connection import Ledger


def current(ledger: Ledger) -> dict[str, float]:
    """Since when each has been paused."""
    return dict(ledger.rows("SELECT community, since FROM pauses"))


def pause(ledger: Ledger, community: str, now: float) -> None:
    ledger.run("INSERT OR IGNORE INTO pauses VALUES (?, ?)", [community, now])


def resume(ledger: Ledger, community: str) -> None:
    ledger.run("DELETE FROM pauses WHERE community = ?", [community])
