"""Purging what must go before its time: an item, an account or a community."""

from collections.abc import Iterable, Mapping

from pipeline.features.keys import SUBJECTS, keys_for
from pipeline.items import Item
from pipeline.ledger import Ledger, communities, erasures, items
from pipeline.ledger.connection import as_list
from pipeline.ledger.tally import tally

_NAMED = "item IN (SELECT id FROM items WHERE name IN (SELECT value FROM json_each(?)))"


def forget_texts(ledger: Ledger, names: Iterable[str]) -> None:
    """The items' words and authors go. Their numbers stay, and one that has yet to settle still will."""
    named = [as_list(names)]
    with ledger.transaction():
        ledger.run(f"DELETE FROM texts WHERE {_NAMED}", named)
        ledger.run(f"UPDATE pending SET terms = x'', keys = zeroblob(length(keys)) WHERE {_NAMED}", named)


def reconcile(ledger: Ledger, shown: Mapping[str, Item | None]) -> None:
    """Keep no more of these items than the forum now shows. None stands for one that is gone."""
    kept = items.find(ledger, shown)
    gone, edited, orphaned = [], [], []
    for name, old in kept.items():
        if (new := shown[name]) is None:
            gone.append(old)
            continue
        if old.body and old.body != new.body:  # The new words are not taken: they may know the outcome.
            edited.append(name)
        if old.author and not new.author:
            orphaned.append(old)
    with ledger.transaction():
        if gone:
            forget_texts(ledger, (item.name for item in gone))
            links = [SUBJECTS["post"]["link"](item) for item in gone if item.kind == "post"]
            _drop_counters(ledger, "link", links)
        if edited:
            ledger.run(f"UPDATE texts SET body = '' WHERE {_NAMED}", [as_list(edited)])
            ledger.run(f"UPDATE pending SET terms = x'' WHERE {_NAMED}", [as_list(edited)])
        if orphaned:
            named = [as_list(item.name for item in orphaned)]
            ledger.run(f"UPDATE texts SET author = '' WHERE {_NAMED}", named)
            ledger.run(f"UPDATE pending SET keys = zeroblob(length(keys)) WHERE {_NAMED}", named)
            _drop_counters(ledger, "author", [item.author.lower() for item in orphaned])


def forget_user(ledger: Ledger, user: str) -> dict[str, int]:
    """Purge a user's items and records in every community. Returns how many of each there were."""
    with ledger.transaction():
        rows = ledger.rows(
            "SELECT i.name FROM texts t CROSS JOIN items i ON i.id = t.item WHERE lower(t.author) = lower(?)",
            [user],
        )
        reconcile(ledger, dict.fromkeys(name for (name,) in rows))
        return {"texts": len(rows), "records": _drop_counters(ledger, "author", [user.lower()])}


def forget_community(ledger: Ledger, community: str, now: float) -> dict[str, int]:
    with ledger.transaction():
        counts = tally(ledger, community)
        communities.erase(ledger, community)
        erasures.record(ledger, community, now)
    return {"items": counts.ingested, "models": counts.trainings}


def _drop_counters(ledger: Ledger, subject: str, values: list[str]) -> int:
    """In every community."""
    secret = ledger.hash_key
    keys = (
        key
        for community in items.communities(ledger)
        for kind in SUBJECTS
        for key in keys_for(secret, community, kind, subject, values).tolist()
    )
    return ledger.run("DELETE FROM counters WHERE key IN (SELECT value FROM json_each(?))", [as_list(keys)])
