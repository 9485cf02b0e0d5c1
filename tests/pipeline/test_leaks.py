"""A forecast uses only what was known at that moment. Logged features are compared as well as forecasts,
so a leak shows even in a feature that the model happens to ignore."""

import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.clock import DAY, HOUR
from pipeline.generated import START
from pipeline.ledger import Ledger, features
from pipeline.ledger.examples import Examples
from pipeline.settings import ForecastSettings
from tests.support.encoder import ENCODER
from tests.support.history import month, played

MOMENT = START + 18 * DAY + 8.5 * HOUR  # In the middle of one of the replay's steps.


def known_before(data_dir, moment):
    with Ledger(data_dir) as ledger:
        rows = ledger.rows(
            """SELECT i.name, x.age_s, x.block, x.place, f.p_popular, f.p_breakout, f.p_buried, f.score,
                      f.score_low, f.score_high, f.comments, f.p_busy, f.sensitive, f.model
               FROM items i JOIN (
                   SELECT id AS item, 0 AS age_s, block, place FROM items
                   UNION ALL SELECT item, age_s, block, place FROM readings
               ) x ON x.item = i.id LEFT JOIN forecasts f USING (item, age_s)
               WHERE i.created + x.age_s < ? ORDER BY 1, 2""",
            [moment],
        )
        return [
            (name, age_s, np.ravel([*features.read(ledger, [block], [place]).values()]).tobytes(), *said)
            for name, age_s, block, place, *said in rows
        ]


def assert_same_until(moment, original, changed):
    before = known_before(original, moment)
    assert before == known_before(changed, moment)
    assert {row[-1].split("/")[1] for row in before if row[-1]} == {"post", "reading", "comment"}
    assert known_before(original, moment + DAY) != known_before(changed, moment + DAY)


def test_changing_final_scores_leaves_the_next_24_hours_of_forecasts_alone(month_played, tmp_path):
    changed = [
        replace(record, score=900 - record.score, comments=777) if record.item.created >= MOMENT else record
        for record in month()
    ]
    played(tmp_path, changed)
    assert_same_until(MOMENT + DAY, month_played[0], tmp_path)


def test_the_encoders_features_know_no_later_outcome_and_no_later_post(tmp_path):
    settings = ForecastSettings(encoder=ENCODER)
    records = [r for r in month() if r.item.kind == "post" and abs(r.item.created - MOMENT) < 3 * DAY]

    def change(record):
        if record.item.created >= MOMENT + DAY:
            return replace(record, item=replace(record.item, title="Something else altogether"))
        return replace(record, score=900 - record.score) if record.item.created >= MOMENT else record

    played(tmp_path / "original", records, settings)
    played(tmp_path / "changed", map(change, records), settings)
    logged = []
    for folder in ("original", "changed"):
        with Ledger(tmp_path / folder) as ledger:
            examples = Examples.latest(ledger, "sandbox", "post", len(records))
        meaning = examples.matrix[:, [name.startswith("meaning.") for name in examples.names]]
        logged.append(meaning[examples.outcomes["created"] < MOMENT + DAY])
    assert logged[0][-1].all()
    np.testing.assert_array_equal(*logged)


def test_changing_later_readings_leaves_earlier_forecasts_alone(month_played, tmp_path):
    def change(record):
        readings = tuple(
            replace(reading, score=5000, comments=400)
            if record.item.created + reading.age_s >= MOMENT
            else reading
            for reading in record.readings
        )
        return replace(record, readings=readings)

    played(tmp_path, map(change, month()))
    assert_same_until(MOMENT, month_played[0], tmp_path)


@pytest.mark.parametrize("readings", [True, False], ids=["read from the file", "counted from comments"])
def test_items_that_come_later_leave_earlier_features_alone(tmp_path, monkeypatch, readings):
    monkeypatch.setattr("pipeline.replay.STEP_ITEMS", 40)  # As on a busy day.
    records = [
        r if readings else replace(r, readings=()) for r in month() if r.item.created > MOMENT - 4 * DAY
    ]
    played(tmp_path / "all", [r for r in records if r.item.created < MOMENT + DAY])
    played(tmp_path / "cut", [r for r in records if r.item.created < MOMENT])
    before = known_before(tmp_path / "all", MOMENT)
    assert any(age_s for _, age_s, *_ in before)
    for whole, cut in zip(before, known_before(tmp_path / "cut", MOMENT), strict=True):
        # A batch of another size rounds its sums differently.
        np.testing.assert_allclose(
            *(np.frombuffer(row[2], "<f4") for row in (whole, cut)), rtol=1e-5, atol=1e-6
        )


def test_on_a_busy_day_no_outcome_comes_early_and_no_reading_misses_a_comment(tmp_path, monkeypatch):
    records, counted = [replace(record, readings=()) for record in month()[:500]], []
    for step_items in (7, 10_000):
        monkeypatch.setattr("pipeline.replay.STEP_ITEMS", step_items)
        played(tmp_path / str(step_items), records)
        with Ledger(tmp_path / str(step_items)) as ledger:
            assert ledger.value("SELECT min(settled_at - created) FROM items") >= DAY
            assert ledger.value("SELECT max(seen_at - created) FROM items") == 0
            read = ledger.rows(
                "SELECT r.block, r.place FROM readings r JOIN items ON id = item ORDER BY name, age_s"
            )
            counted.append(features.read(ledger, *zip(*read, strict=True))["discussion.comments"].tolist())
    assert counted[0] == counted[1]
    assert any(counted[0])
