import numpy as np
import pytest

from pipeline.clock import DAY, HOUR
from pipeline.ledger import actions
from pipeline.ledger.signals import reaching
from pipeline.signals.comparison import compare
from pipeline.signals.definitions import BREAKOUT, BUSY, OVERLOOKED, TROUBLE
from pipeline.signals.history import _ROW, SignalHistory
from pipeline.signals.thresholds import find_threshold


def history(seed, items=2000, skill=1.0):
    """A hundred items a day, each right as often as `skill` times its strength."""
    random, rows = np.random.default_rng(seed), np.zeros(items, _ROW)
    rows["item"], rows["created"] = np.arange(items), np.arange(items) * DAY / 100
    rows["chance"] = random.random(items) ** 3
    rows["right"] = random.random(items) < skill * rows["chance"]
    return SignalHistory(BREAKOUT, rows)


def test_a_promised_precision_holds_on_later_items_even_from_a_small_record():
    later = history(0, items=20_000)
    found = [find_threshold(history(seed, items=400), precision=0.7).value for seed in range(1, 60)]
    got = [later.what_if(value).precision for value in found if value is not None]
    assert len(got) > 40
    assert min(got) > 0.63
    assert np.median(got) < 0.85


def test_luck_is_not_taken_for_a_precision_that_no_threshold_has():
    found = [find_threshold(history(seed, skill=0.6), precision=0.7) for seed in range(60)]
    assert {(threshold.status, threshold.value) for threshold in found} == {("out of reach", None)}


def test_a_daily_number_is_kept_with_room_to_spare_and_the_stricter_setting_wins():
    by_rate = find_threshold(history(1), per_day=8).value
    assert 5 < history(2).what_if(by_rate).per_day < 8
    assert find_threshold(history(1), per_day=8, precision=0.5).value == by_rate
    assert find_threshold(history(1), per_day=1000).value == BREAKOUT.floor


@pytest.mark.parametrize(
    ("right", "alerts", "value", "note"),
    [
        (2, 10, 0.7, "2 of 10 would have been right"),
        (22, 40, 0.7, "22 of 40 would have been right"),
        (15, 40, None, "50% is wanted"),
    ],
)
def test_busy_alerts_need_no_proof_but_stop_if_their_record_is_poor(right, alerts, value, note):
    rows = history(1).rows
    rows["chance"], rows["right"] = 0, 0
    rows["chance"][:alerts], rows["right"][:right] = 0.9, 1
    threshold = find_threshold(SignalHistory(BUSY, rows), precision=0.5)
    assert threshold.value == value
    assert note in threshold.note


def test_a_busy_threshold_that_no_history_vouches_for_still_keeps_the_daily_number():
    unproven = SignalHistory(BUSY, history(1, skill=0.2).rows)
    threshold = find_threshold(unproven, precision=0.5, per_day=0.1)
    assert threshold.value > 0.9


def test_more_certain_forecasts_than_the_daily_number_do_not_silence_a_signal():
    certain = history(1)
    certain.rows["chance"][::10] = 1
    assert find_threshold(certain, per_day=2).value == 1


@pytest.mark.parametrize("items", [0, 99])
def test_a_short_record_sets_no_threshold(items):
    assert find_threshold(history(1, items), per_day=5).status == "learning"


def test_an_item_counts_once_from_its_first_forecast_past_the_threshold():
    rows = [(1, 0, 0, 0.2, 1, 5 * HOUR), (1, 0, HOUR, 0.6, 1, 5 * HOUR), (1, 0, 2 * HOUR, 0.9, 1, 5 * HOUR)]
    rows += [(2, DAY, 0, 0.7, 0, 0), (3, 2 * DAY, 0, 0.1, 1, DAY)]
    got = SignalHistory(BREAKOUT, np.array(rows, _ROW)).what_if(0.5)
    assert (got.alerts, got.per_day, got.precision, got.recall) == (2, 1, 0.5, 0.5)
    assert (got.age_s, got.lead_s) == (HOUR, 4 * HOUR)


@pytest.mark.parametrize("signal", [BREAKOUT, TROUBLE, OVERLOOKED], ids=lambda signal: signal.name)
def test_the_record_and_the_live_rule_pick_the_same_items(seasoned, signal):
    ledger, query = seasoned.ledger, "SELECT name, id FROM items WHERE kind = ? AND popular NOTNULL"
    ids = dict(ledger.rows(query, [signal.kind]))
    live = {ids[name] for name, _ in reaching(ledger, signal.name, ids, 0.15)}
    assert live
    assert live == set(SignalHistory.load(ledger, "sandbox", signal).alerts(0.15)["item"])


def test_a_post_whose_final_comments_are_unknown_is_left_out_of_the_busy_history(seasoned):
    seasoned.ledger.run("INSERT INTO busy_chances SELECT id, 0, 0.5 FROM items WHERE kind = 'post'")
    seasoned.ledger.run("UPDATE items SET busy = NULL WHERE id % 2")
    rows = SignalHistory.load(seasoned.ledger, "sandbox", BUSY).rows
    assert set(rows["right"]) == {0, 1}


def test_a_record_holds_only_what_had_settled_by_then(seasoned):
    moment = seasoned.ledger.value("SELECT max(created) FROM items") - 3 * DAY
    assert (
        SignalHistory.load(seasoned.ledger, "sandbox", BREAKOUT, until=moment).rows["created"].max()
        <= moment - DAY
    )


@pytest.mark.parametrize(
    ("order", "verdict"), [("percentile", "Shown posts do better"), ("id % 10", "No clear effect")]
)
def test_the_comparison_finds_a_planted_effect_and_no_other(seasoned, order, verdict):
    ledger = seasoned.ledger
    assert compare(ledger, "sandbox").verdict.startswith("Too early")
    posts = ledger.rows(f"SELECT name FROM items WHERE kind = 'post' AND popular NOTNULL ORDER BY {order}")
    for place, (name,) in enumerate(posts):
        for channel in ("flair", "reply"):
            arm = "unshown" if place < 60 else "shown"
            intent = actions.Intent(
                community="sandbox", name=name, channel=channel, purpose="public", cause="", arm=arm
            )
            actions.record(ledger, intent, None, 0)
    comparison = compare(ledger, "sandbox")
    assert (comparison.shown.posts, comparison.unshown.posts) == (len(posts) - 60, 60)
    assert comparison.verdict.startswith(verdict)
