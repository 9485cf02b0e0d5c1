"""Purging an item, an account or a community before its retention window ends."""

from collections.abc import Iterable, Mapping

from pipeline.features.keys import SUBJECTS, keys_for
from pipeline.items import Item
from pipeline.ledger import Ledger, communities, items, learned, moderators, purging
from pipeline.ledger.tally import tally
from pipeline.quotes import QuoteFinder


def forget_texts(ledger: Ledger, names: Iterable[str]) -> None:
    """Purge the items' text and authors. Their numbers stay, and a pending item will still settle."""
    with ledger.transaction():
        purging.delete_texts(ledger, names)


def reconcile(ledger: Ledger, shown: Mapping[str, Item | None]) -> None:
    """Purge whatever the forum no longer shows of these items. None stands for an item that is gone."""
    gone, edited, authorless = [], [], []
    for name, stored in items.find(ledger, shown).items():
        current = shown[name]
        if current is None:
            gone.append(stored)
            continue
        if stored.body and stored.body != current.body:
            edited.append(name)  # The new body is not stored, since it may give away the outcome.
        if stored.author and not current.author:
            authorless.append(stored)
    with ledger.transaction():
        if gone:
            purging.delete_texts(ledger, (item.name for item in gone))
            links = [SUBJECTS["post"]["link"](item) for item in gone if item.kind == "post"]
            _delete_counters(ledger, "link", links)
        if edited:
            purging.delete_bodies(ledger, edited)
        if authorless:
            purging.delete_authors(ledger, (item.name for item in authorless))
            _delete_counters(ledger, "author", [item.author.lower() for item in authorless])


def forget_user(ledger: Ledger, user: str) -> dict[str, int]:
    """Purge a user from every community, and return how many things of each sort held something of theirs.

    `texts` are their own items, `quotes` other people's that name or quote them, and `records` their
    counters, dashboard sign-ins and changes of settings.
    """
    finder = QuoteFinder(user, purging.written_by(ledger, user))
    # This reads every kept text, so it is done before the transaction, which would hold up the daemon.
    quoting = [item.name for item in purging.written_by_others(ledger, user) if finder.matches(item)]
    with ledger.transaction():
        own = [item.name for item in purging.written_by(ledger, user)]
        reconcile(ledger, dict.fromkeys(own + quoting))
        learned.merge_updates(ledger)  # A stored update of the weights can show one item's terms.
        records = _delete_counters(ledger, "author", [user.lower()]) + moderators.forget(ledger, user)
    return {"texts": len(own), "quotes": len(quoting), "records": records}


def forget_community(ledger: Ledger, community: str, now: float) -> dict[str, int]:
    """Erase a community, and the models of others that learned from it. Return how many there were."""
    with ledger.transaction():
        counts = tally(ledger, community)
        borrowers = communities.forget(ledger, community, now)
    return {"items": counts.ingested, "models": counts.trainings, "borrowing_models": borrowers}


def _delete_counters(ledger: Ledger, subject: str, values: list[str]) -> int:
    """Delete the counters of these authors or links in every community. Return how many there were."""
    secret = ledger.hash_key
    keys = (
        key
        for community in items.communities(ledger)
        for kind in SUBJECTS
        for key in keys_for(secret, community, kind, subject, values).tolist()
    )
    return purging.delete_counters(ledger, keys)
