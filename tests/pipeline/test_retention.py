from collections import Counter

import pytest
from msgspec import to_builtins

from pipeline import retention
from pipeline.clock import DAY
from pipeline.evaluation import evaluate
from pipeline.features.keys import keys_for
from pipeline.generated import START
from pipeline.items import STAGES, Item
from pipeline.ledger import actions, registry, results
from pipeline.ledger.examples import Examples
from pipeline.ledger.tally import tally
from pipeline.workload import workload

KEPT = 200
LATER = START + 400 * DAY


@pytest.fixture
def ledger(seasoned, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_EXAMPLES", KEPT)
    monkeypatch.setattr("pipeline.ledger.archive._SLICE_ITEMS", 150)
    return seasoned.ledger


def compact(ledger, now=LATER):
    list(retention.compact(ledger, now, 30 * DAY))


def count(ledger, table):
    return ledger.value(f"SELECT count(*) FROM {table}")


def forecasts(ledger):
    tables = (
        table for kind in ("post", "comment") for table in results.forecast_tables(ledger, "sandbox", kind)
    )
    return Counter(row for table in tables for row in zip(*table.values(), strict=True))


def test_compacting_keeps_every_forecast_score_and_training_example(ledger):
    def record():
        period = {"since": START + 12.5 * DAY, "until": START + 20.5 * DAY}
        return (
            forecasts(ledger),
            tally(ledger),
            [to_builtins(evaluate(ledger, "sandbox", s, **p)) for s in STAGES for p in ({}, period)],
            [Examples.latest(ledger, "sandbox", stage, KEPT).matrix.tobytes() for stage in STAGES],
        )

    retention.expire(ledger, LATER, 30 * DAY)
    before, items, blocks = record(), count(ledger, "items"), count(ledger, "features")
    compact(ledger)
    assert count(ledger, "items") < items / 3
    assert count(ledger, "features") < blocks / 3
    assert record() == before
    compact(ledger)
    assert record() == before


def test_archived_weeks_are_not_taken_for_quiet_ones(ledger):
    def items_a_week():
        return sum(map(sum, workload(ledger, "sandbox", "UTC", START + 24 * DAY).week))

    oldest = ledger.value("SELECT name FROM items WHERE kind = 'comment' ORDER BY created")
    alert = actions.Intent(community="sandbox", name=oldest, channel="report", purpose="trouble", cause="")
    actions.record(ledger, alert, None, START)
    before = items_a_week()
    compact(ledger)
    assert items_a_week() == pytest.approx(before, rel=0.4)


def test_nothing_within_the_retention_window_is_compacted(ledger):
    before = count(ledger, "items"), count(ledger, "features")
    compact(ledger, START + 29 * DAY)
    assert (count(ledger, "items"), count(ledger, "features")) == before


def test_an_old_item_that_was_acted_on_keeps_its_action_and_can_be_opened(ledger, seasoned):
    name = ledger.value("SELECT name FROM items WHERE id = (SELECT min(item) FROM forecasts)")
    intent = actions.Intent(community="sandbox", name=name, channel="modmail", purpose="breakout", cause="")
    actions.record(ledger, intent, None, START)
    compact(ledger)
    assert len(actions.of_items(ledger, [name])) == 1
    assert seasoned.explain(Item(name, "reddit", "sandbox", "post", START)).recorded


def test_old_refused_models_go_and_are_still_counted(ledger):
    served = count(ledger, "models WHERE artefact NOTNULL")
    for _ in range(25):
        registry.record_failure(ledger, registry.TrainingJob("sandbox", "post", START, "request"), "failed")
    trainings = tally(ledger).trainings
    compact(ledger)
    assert count(ledger, "models WHERE status = 'failed'") == 10
    assert count(ledger, "models WHERE artefact NOTNULL") == served
    assert tally(ledger).trainings == trainings


def test_an_authors_counter_goes_with_their_last_text(ledger):
    def confirmed():
        keys = {
            author: keys_for(ledger.hash_key, "sandbox", "post", "author", [author]).item()
            for author in authors
        }
        return {author for author, key in keys.items() if count(ledger, f"counters WHERE key = {key}")}

    def named():
        return {name for (name,) in ledger.rows("SELECT author FROM texts WHERE title != ''")}

    authors = named()
    before = confirmed()
    retention.expire(ledger, START + 52 * DAY, 30 * DAY)
    assert set() < confirmed() == named() < before
