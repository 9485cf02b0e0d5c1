"""The pauses that moderators have put on the bot."""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline.ledger import meta
from pipeline.ledger.connection import Ledger

EVERYTHING = ""
_KNOWN_AT = "pauses_known_at"  # The pauses allow for any restore or takeover up to this time.


class Pause(NamedTuple):
    scope: str  # EVERYTHING, a channel, a signal, "alerts" or "digest".
    since: float
    until: float | None  # None if it lasts until a moderator resumes.
    precaution: bool  # No moderator asked for it: see `pause_if_unknown`.


def in_force(ledger: Ledger, community: str, now: float) -> list[Pause]:
    rows = ledger.rows(
        "SELECT scope, since, until, precaution FROM pauses WHERE community = ? AND ifnull(until > ?, 1)",
        [community, now],
    )
    return list(map(Pause._make, rows))


def pause(
    ledger: Ledger, community: str, now: float, *, scope: str = EVERYTHING, until: float | None = None
) -> None:
    """Begin a pause, in place of any that has the same scope."""
    ledger.run("REPLACE INTO pauses VALUES (?, ?, ?, ?, 0)", [community, scope, now, until])


def resume(ledger: Ledger, community: str, scope: str = EVERYTHING) -> None:
    """End the pause with this scope or, by default, all of the community's."""
    ledger.run("DELETE FROM pauses WHERE community = ?1 AND ?2 IN ('', scope)", [community, scope])


def delete_ended(ledger: Ledger, now: float) -> None:
    if ledger.value("SELECT 1 FROM pauses WHERE until <= ?", [now]):  # Otherwise take no write lock.
        ledger.run("DELETE FROM pauses WHERE until <= ?", [now])


def pause_if_unknown(ledger: Ledger, communities: Iterable[str], now: float) -> bool:
    """Pause these communities once after a restore or takeover, since the lost ledger may hold a pause.

    Return whether that was needed.
    """
    if _are_known(ledger):
        return False
    with ledger.transaction():
        ledger.run_many(
            """INSERT INTO pauses VALUES (?, '', ?, NULL, 1)
               ON CONFLICT (community, scope) DO UPDATE
               SET until = NULL, precaution = 1 WHERE until NOTNULL""",
            ([community, now] for community in communities),
        )
        meta.put(ledger, _KNOWN_AT, meta.get(ledger, "restored_at"))
    return True


def take_over(restored: Ledger, replaced: Ledger, now: float) -> None:
    """Give a restored ledger the pauses of the one that it replaces, if that is a later state of itself."""
    if restored.hash_key != replaced.hash_key or not _are_known(replaced):
        return
    rows = replaced.rows("SELECT * FROM pauses")
    with restored.transaction():
        restored.run("DELETE FROM pauses")
        restored.run_many("INSERT INTO pauses VALUES (?, ?, ?, ?, ?)", rows)
        meta.put(restored, _KNOWN_AT, now)


def _are_known(ledger: Ledger) -> bool:
    return bool((meta.get(ledger, "restored_at") or 0) <= (meta.get(ledger, _KNOWN_AT) or 0))
