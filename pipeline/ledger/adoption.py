"""The scratch ledger in which a replay runs, and copying its communities into the operator's ledger."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.items import Item
from pipeline.ledger import communities, meta
from pipeline.ledger.connection import Ledger, as_list

_CACHE_KIB = 150_000  # Holds the indexes of half a million items, and keeps a replay under 1 GB.

# A file may not say which site its ids belong to, so two communities can claim one name. A replayed
# community then gives way: it becomes a forum of its own, whose name prefixes those of its items.
_OWN_FORUM = "'file:' || community"
_PREFIXED = {
    "forum": _OWN_FORUM,
    **{
        column: f"iif({column} = '', '', {_OWN_FORUM} || '/' || {column})"
        for column in ("name", "post", "parent")
    },
}


@contextmanager
def scratch_ledger(folder: Path, hash_key: bytes) -> Iterator[Ledger]:
    """Make a ledger that is fast but does not survive a crash. On exit its items are marked as replayed."""
    with Ledger(folder) as ledger:
        for pragma in ("journal_mode", "synchronous", "secure_delete", "foreign_keys"):
            ledger.run(f"PRAGMA {pragma} = OFF")
        ledger.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        with ledger.transaction():
            meta.put(ledger, "hash_key", hash_key)
            yield ledger
            communities.mark_replayed(ledger)


def adopt(ledger: Ledger, source: Path, names: Iterable[str]) -> list[str]:
    """Replace communities with those of another ledger, except any followed live. Return those replaced."""
    ledger.run("ATTACH ? AS source", [str(source)])
    try:
        with ledger.transaction():
            adopted = [name for name in names if not communities.is_live(ledger, name)]
            for name in adopted:
                communities.erase(ledger, name, keep=communities.MODERATORS_TABLES)
            _copy(ledger, adopted)
            return adopted
    finally:
        ledger.run("DETACH source")


def release_names(ledger: Ledger, arrived: Collection[Item]) -> None:
    """Rename the replayed items of any other community that holds the name of one of these items.

    Call it before looking the names up. Otherwise the new item would be taken for one already recorded.
    """
    if not ledger.value("SELECT 1 FROM replays"):
        return
    community_of = {item.name: item.community for item in arrived}
    holders = ledger.rows(
        """SELECT i.name, r.community, r.until FROM json_each(?) j CROSS JOIN items i ON i.name = j.value
           CROSS JOIN replays r ON r.community = i.community AND i.created <= r.until""",
        [as_list(community_of)],
    )
    clashing = {(community, until) for name, community, until in holders if community != community_of[name]}
    assignments = ", ".join(f"{column} = {value}" for column, value in _PREFIXED.items())
    ledger.run_many(f"UPDATE items SET {assignments} WHERE community = ? AND created <= ?", clashing)


def _copy(ledger: Ledger, adopted: list[str]) -> None:
    """Copy every row that belongs to the communities from the attached ledger."""
    clashing = ledger.rows(
        "SELECT DISTINCT s.community FROM main.items m CROSS JOIN source.items s ON s.name = m.name"
    )
    parameters = {
        "adopted": as_list(adopted),
        "clashing": as_list(community for (community,) in clashing),
        "last_item": ledger.value("SELECT ifnull(max(id), 0) FROM main.items"),
        "last_block": ledger.value("SELECT ifnull(max(block), 0) FROM main.features"),
    }
    ledger.run("INSERT OR IGNORE INTO layouts SELECT * FROM source.layouts")
    for table, columns in communities.tables(ledger).items():
        if table in communities.MODERATORS_TABLES:
            continue
        if "community" in columns:
            rows = f"source.{table} t"
        elif "item" in columns:
            rows = f"source.{table} t CROSS JOIN source.items i ON i.id = t.item"
        else:
            continue
        values = ", ".join(_copied_value(table, column) for column in columns)
        # The plus keeps SQLite from using an index, so that rows are copied in their stored order.
        ledger.run(
            f"""INSERT INTO main.{table} SELECT {values} FROM {rows}
                WHERE +community IN (SELECT value FROM json_each(:adopted))""",
            parameters,
        )


def _copied_value(table: str, column: str) -> str:
    """Return the SQL for a column's copy. Ids continue from the highest that the ledger has."""
    if column == "item" or (table, column) == ("items", "id"):
        return f"t.{column} + :last_item"
    if column == "block":
        return "t.block + :last_block"
    if column == "id":
        return "NULL"
    if table == "items" and column in _PREFIXED:
        return f"iif(community IN (SELECT value FROM json_each(:clashing)), {_PREFIXED[column]}, {column})"
    return f"t.{column}"
