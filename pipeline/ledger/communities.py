"""Whole communities: erasing one, and taking some over from a replay's ledger."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

from pipeline.ledger import rechecks
from pipeline.ledger.connection import Ledger, as_list


def erase(ledger: Ledger, community: str) -> None:
    """Delete all that is held about a community, its models included."""
    with ledger.transaction():
        for table, columns in _tables(ledger).items():
            # What hangs from its items goes with them. A pause stays, since only moderators may lift it.
            if "community" in columns and table != "pauses":
                ledger.run(f"DELETE FROM {table} WHERE community = ?", [community])
        rechecks.trim(ledger)


def held(ledger: Ledger) -> set[str]:
    """Every community of which anything is held."""
    tables = [table for table, columns in _tables(ledger).items() if "community" in columns]
    return {name for table in tables for (name,) in ledger.rows(f"SELECT DISTINCT community FROM {table}")}


def drop_damaged_weights(ledger: Ledger) -> list[str]:
    """They would fail every item of their community, and can be learned again. Returns whose they were."""
    rows = ledger.db.execute("SELECT community, kind, arrays FROM weights")
    damaged = [(community, kind) for community, kind, archive in rows if not _is_whole(archive)]
    ledger.run_many("DELETE FROM weights WHERE community = ? AND kind = ?", damaged)
    return [community for community, _ in damaged]


def _is_whole(archive: bytes) -> bool:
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
    ledger.run("INSERT INTO replays SELECT community, count(*), max(created) FROM items GROUP BY community")


def replay_end(ledger: Ledger, community: str) -> float:
    """When the last replayed item was posted. 0 if there was no replay."""
    until: float | None = ledger.value("SELECT until FROM replays WHERE community = ?", [community])
    return until or 0


def adopt(ledger: Ledger, source: Path, names: Iterable[str]) -> list[str]:
    """Replace communities with another ledger's, but none that is followed live. Returns those replaced."""
    ledger.run("ATTACH ? AS source", [str(source)])
    try:
        with ledger.transaction():
            taken = [name for name in names if not is_live(ledger, name)]
            for name in taken:
                erase(ledger, name)
            # Numbers that would clash go on from the highest here.
            parameters = {
                "taken": as_list(taken),
                "item": ledger.value("SELECT ifnull(max(id), 0) FROM items"),
                "block": ledger.value("SELECT ifnull(max(block), 0) FROM features"),
            }
            shifted = {"id": "t.id + :item", "item": "t.item + :item", "block": "t.block + :block"}
            ledger.run("INSERT OR IGNORE INTO layouts SELECT * FROM source.layouts")
            for table, columns in _tables(ledger).items():
                if "community" in columns or "item" in columns:
                    join = "" if "community" in columns else "CROSS JOIN source.items i ON i.id = t.item"
                    values = ", ".join(shifted.get(name, f"t.{name}") for name in columns)
                    ledger.run(
                        f"""INSERT INTO main.{table} SELECT {values} FROM source.{table} t {join}
                            WHERE +community IN (SELECT value FROM json_each(:taken))""",  # In stored order.
                        parameters,
                    )
            return taken
    finally:
        ledger.run("DETACH source")


def _tables(ledger: Ledger) -> dict[str, list[str]]:
    """Each table's columns, in the order of the schema, so that `items` precedes what refers to it."""
    names = ledger.rows("SELECT name FROM main.sqlite_schema WHERE type = 'table' ORDER BY rowid")
    query = "SELECT name FROM pragma_table_info(?, 'main')"
    return {name: [column for (column,) in ledger.rows(query, [name])] for (name,) in names}
