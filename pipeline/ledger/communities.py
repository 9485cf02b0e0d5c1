"""Whole communities: which are held, which came from a replay, and erasing one."""

import io
import zipfile
from collections.abc import Collection

from pipeline.ledger import erasures, rechecks, registry
from pipeline.ledger.connection import Ledger

# What a community's moderators decided. A replay does not replace it.
MODERATORS_TABLES = ("pauses", "setting_overrides", "setting_changes")


def erase(ledger: Ledger, community: str, *, keep: Collection[str] = ("pauses",)) -> None:
    """Delete all that is held about a community, except in the tables `keep`.

    By default a pause stays, since only moderators may lift it.
    """
    with ledger.transaction():
        for table, columns in tables(ledger).items():
            if "community" in columns and table not in keep:  # Rows that refer to items go by cascade.
                ledger.run(f"DELETE FROM {table} WHERE community = ?", [community])
        rechecks.trim(ledger)


def forget(ledger: Ledger, community: str, now: float) -> int:
    """Erase a community for good, with other communities' models that borrowed from it. Return how many."""
    with ledger.transaction():
        erase(ledger, community)
        erasures.record(ledger, community, now)
        return registry.discard_borrowers(ledger, community)


def held(ledger: Ledger) -> set[str]:
    """Return every community of which anything is held."""
    owned = [table for table, columns in tables(ledger).items() if "community" in columns]
    return {name for table in owned for (name,) in ledger.rows(f"SELECT DISTINCT community FROM {table}")}


def drop_damaged_weights(ledger: Ledger) -> list[str]:
    """Delete unreadable weights, which would fail every forecast. Return the communities affected."""
    rows = ledger.db.execute("SELECT community, kind, arrays FROM weights")
    damaged = [(community, kind) for community, kind, archive in rows if not _is_readable(archive)]
    ledger.run_many("DELETE FROM weights WHERE community = ? AND kind = ?", damaged)
    return [community for community, _ in damaged]


def _is_readable(archive: bytes) -> bool:
    try:
        return zipfile.ZipFile(io.BytesIO(archive)).testzip() is None
    except Exception:  # noqa: BLE001 (what zipfile raises depends on which bytes are damaged)
        return False


def is_live(ledger: Ledger, community: str) -> bool:
    """Whether the ledger holds items of the community that no replay put there."""
    return bool(
        ledger.value(
            """SELECT total(ingested) > ifnull((SELECT items FROM replays WHERE community = :community), 0)
               FROM tallies WHERE community = :community""",
            {"community": community},
        )
    )


def mark_replayed(ledger: Ledger) -> None:
    """Note that every item now in the ledger came from a replay."""
    ledger.run(
        """INSERT INTO replays
           SELECT community, (SELECT sum(ingested) FROM tallies WHERE community = i.community), max(created)
           FROM items i GROUP BY community"""
    )


def replay_end(ledger: Ledger, community: str) -> float:
    """Return when the last replayed item was posted, or 0 if there was no replay."""
    until: float | None = ledger.value("SELECT until FROM replays WHERE community = ?", [community])
    return until or 0


def tables(ledger: Ledger) -> dict[str, list[str]]:
    """Return each table's columns, oldest table first, so that `items` precedes what refers to it."""
    names = ledger.rows("SELECT name FROM main.sqlite_schema WHERE type = 'table' ORDER BY rowid")
    query = "SELECT name FROM pragma_table_info(?, 'main')"
    return {name: [column for (column,) in ledger.rows(query, [name])] for (name,) in names}
