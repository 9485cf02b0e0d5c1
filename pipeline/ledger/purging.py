"""The statements that delete users' text, their names, and what was derived from them."""

from collections.abc import Collection, Iterable, Iterator

from pipeline.clock import DAY
from pipeline.items import Item
from pipeline.ledger.connection import Ledger, as_list
from pipeline.ledger.items import ITEM_COLUMNS

# Reading every counter would hold up the daemon, so each day's expiry reads one slice of the keys.
_COUNTER_SLICES = 16
# A counter that has been idle for this long is ignored. Its slice's turn then comes within the year.
COUNTER_LIFETIME_S = (365 - _COUNTER_SLICES) * DAY

_BLANKED = "terms = x'', keys = zeroblob(length(keys))"
_WITH_TEXT = f"SELECT {ITEM_COLUMNS} FROM texts t CROSS JOIN items i ON i.id = t.item"
_NAMED_ITEMS = "item IN (SELECT id FROM items WHERE name IN (SELECT value FROM json_each(?)))"


def expire_texts(ledger: Ledger, before: float, communities: Collection[str] | None) -> None:
    """Delete the text, authors, hashed terms and counter keys of the items posted before a time."""
    community = "(SELECT community FROM items WHERE id = texts.item)"
    expired = f"FROM texts WHERE created < ? AND {_among(community, communities)}"
    parameters = [before, as_list(communities or ())]
    ledger.run(f"UPDATE pending SET {_BLANKED} WHERE item IN (SELECT item {expired})", parameters)
    ledger.run(f"DELETE {expired}", parameters)


def expire_author_counters(ledger: Ledger, before: float, communities: Collection[str] | None) -> None:
    """Delete the counters of authors who last posted before a time. Each could confirm a guessed name."""
    ledger.run(
        f"DELETE FROM counters WHERE author_seen_at < ? AND {_among('community', communities)}",
        [before, as_list(communities or ())],
    )


def expire_idle_counters(ledger: Ledger, now: float, communities: Collection[str] | None) -> None:
    """Delete the idle counters in today's slice of the keys."""
    width = 2**64 // _COUNTER_SLICES
    first_key = int(now // DAY) % _COUNTER_SLICES * width - 2**63
    ledger.run(
        f"""DELETE FROM counters
            WHERE key BETWEEN ? AND ? AND updated_at < ? AND {_among("community", communities)}""",
        [first_key, first_key + width - 1, now - COUNTER_LIFETIME_S, as_list(communities or ())],
    )


def _among(column: str, communities: Collection[str] | None) -> str:
    """Return a condition whose one parameter lists the communities. For None it is always true."""
    return "? NOTNULL" if communities is None else f"{column} IN (SELECT value FROM json_each(?))"


def delete_unused_models(ledger: Ledger, community: str, before: float, *, keep_latest: int) -> None:
    """Delete the models from before a time that cannot serve, except among each stage's latest."""
    ledger.run(
        """DELETE FROM models AS m
           WHERE community = ? AND status IN ('refused', 'failed', 'corrupt') AND trained_at < ?
                 AND version + ? <= (
                     SELECT max(version) FROM models WHERE community = m.community AND stage = m.stage
                 )""",
        [community, before, keep_latest],
    )


def delete_texts(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' text, authors, hashed terms and counter keys."""
    named = [as_list(names)]
    ledger.run(f"DELETE FROM texts WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET {_BLANKED} WHERE {_NAMED_ITEMS}", named)


def delete_bodies(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' bodies, and the hashed terms and vectors made from them."""
    named = [as_list(names)]
    ledger.run(f"UPDATE texts SET body = '', vector = NULL WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET terms = x'' WHERE {_NAMED_ITEMS}", named)


def delete_authors(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' authors and counter keys."""
    named = [as_list(names)]
    ledger.run(f"UPDATE texts SET author = '' WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET keys = zeroblob(length(keys)) WHERE {_NAMED_ITEMS}", named)


def delete_counters(ledger: Ledger, keys: Iterable[int]) -> int:
    """Delete counters, and return how many of them existed."""
    return ledger.run("DELETE FROM counters WHERE key IN (SELECT value FROM json_each(?))", [as_list(keys)])


def delete_sign_ins(ledger: Ledger) -> None:
    """Sign every moderator out of the dashboard."""
    ledger.run("DELETE FROM sign_ins WHERE person != ''")


def written_by(ledger: Ledger, user: str) -> list[Item]:
    """Return the user's items whose text is still kept."""
    return [Item(*row) for row in ledger.rows(f"{_WITH_TEXT} WHERE lower(t.author) = lower(?)", [user])]


def written_by_others(ledger: Ledger, user: str) -> Iterator[Item]:
    """Yield all other items whose text is still kept."""
    return (
        Item(*row) for row in ledger.db.execute(f"{_WITH_TEXT} WHERE lower(t.author) != lower(?)", [user])
    )
