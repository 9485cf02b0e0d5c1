"""What is deleted with age: first users' text and names, and later what no training can read."""

from collections.abc import Collection, Iterator

from pipeline.clock import DAY
from pipeline.items import STAGES
from pipeline.ledger import Ledger, archive, items, moderators, purging
from pipeline.ledger.examples import MAX_ROWS

# The margin is for a training that chose its rows just before more items settled.
KEPT_EXAMPLES = MAX_ROWS + MAX_ROWS // 20
_KEPT_MODELS = 10  # Of each stage's latest trainings, even those that never served.


def expire(
    ledger: Ledger, now: float, retention_s: float, communities: Collection[str] | None = None
) -> None:
    """Delete the text and names that are past the retention window, in some communities or in all."""
    purging.expire_texts(ledger, now - retention_s, communities)
    purging.expire_author_counters(ledger, now - retention_s, communities)
    purging.expire_idle_counters(ledger, now, communities)
    moderators.expire(ledger, now, retention_s)


def compact(
    ledger: Ledger, now: float, retention_s: float, communities: Collection[str] | None = None
) -> Iterator[None]:
    """Drop the features, and archive the items, that are past both the retention window and any training.

    Old models that never served go too. It yields after each short step, so that other work can go on.
    """
    for community in communities or items.communities(ledger):
        purging.delete_unused_models(ledger, community, now - retention_s, keep_latest=_KEPT_MODELS)
        for stage in STAGES:
            trained_from = archive.start_of_newest(ledger, community, stage, KEPT_EXAMPLES)
            yield
            if trained_from is None:
                continue
            before = min(trained_from, now - retention_s) // DAY * DAY  # Whole days compress better.
            while stage != "reading" and archive.archive_items(ledger, community, stage, before):
                yield
            while archive.drop_features(ledger, community, stage, before):
                yield
