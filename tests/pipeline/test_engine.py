import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.files.reddit import hot_rank
from pipeline.generated import START, generate
from pipeline.items import Item, Reading
from pipeline.ledger import Ledger, features, forecasts, items, pending
from pipeline.ledger.tally import tally
from pipeline.models.training import train
from pipeline.replay import learn_settled
from pipeline.settings import ForecastSettings
from tests.support.history import SETTINGS, month, played

NOW = START + 25 * DAY
POST = Item(
    "t3_new", "reddit", "sandbox", "post", NOW, "user_001", "A title", "Some text", domain="self.sandbox"
)
REPLY = Item(
    "t1_new",
    "reddit",
    "sandbox",
    "comment",
    NOW + 60,
    "user_002",
    body="Nice",
    post=POST.name,
    parent=POST.name,
)


def test_every_forecast_is_coherent(month_played):
    made = month_played[1]
    assert len(made) > 2000
    for forecast in made:
        assert 0 <= forecast.p_breakout <= forecast.p_popular <= 1
        assert forecast.score_low <= forecast.score <= forecast.score_high
        if forecast.name.startswith("t1_"):
            assert forecast.comments is forecast.p_busy is forecast.sensitive is None
            assert 0 <= forecast.p_buried <= 1.00001 - forecast.p_popular
        else:
            assert forecast.p_buried is None
            assert forecast.comments >= 0
            assert 0 <= forecast.p_busy <= 1
            assert forecast.sensitive in (True, False)


def test_with_no_model_an_item_is_recorded_but_not_guessed_at(tmp_path):
    with Ledger(tmp_path) as ledger:
        assert Engine(ledger, SETTINGS).forecast([POST], NOW) == []
        assert items.find(ledger, [POST.name]) == {POST.name: POST}


def test_what_is_delivered_twice_counts_once(seasoned):
    before, early, final = tally(seasoned.ledger), Reading(POST.name, 600, 5), Reading(POST.name, DAY, 50)
    made = seasoned.forecast([POST, POST, early, early], NOW)
    assert [forecast.age_s for forecast in made] == [0, 600]
    assert seasoned.forecast([POST, early], NOW) == []
    assert [seasoned.settle([final], NOW + DAY) for _ in range(2)] == [1, 0]
    after = tally(seasoned.ledger)
    assert (after.ingested, after.judged) == (before.ingested + 1, before.judged + 1)
    assert forecasts.of_item(seasoned.ledger, POST.name) == made


def test_early_votes_sharpen_the_forecast(seasoned):
    twin = replace(POST, name="t3_twin")
    seasoned.forecast([POST, twin], NOW)
    made = seasoned.forecast([Reading(POST.name, HOUR, 60, 9), Reading(twin.name, HOUR, 1, 0)], NOW + HOUR)
    chances = {forecast.name: forecast.p_popular for forecast in made}
    assert chances[POST.name] > chances[twin.name] + 0.3


def test_a_post_beyond_all_precedent_is_not_forecast_to_fall(seasoned):
    _, forecast = seasoned.forecast([POST, Reading(POST.name, HOUR, 50_000)], NOW)
    assert 40_000 < forecast.score_low <= 50_000 <= forecast.score < forecast.score_high
    assert forecast.p_popular >= forecast.p_breakout >= 0.9


def test_expected_comments_are_never_below_the_count_so_far(seasoned):
    _, forecast = seasoned.forecast([POST, Reading(POST.name, 2 * HOUR, 3, comments=910)], NOW)
    assert (forecast.comments >= 910, forecast.p_busy) == (True, 1)


def test_a_busy_community_has_a_model_within_two_hours_of_its_first_few_hundred_items_settling(tmp_path):
    records = generate(days=1.3, posts_per_day=300, comments_per_post=10)
    with Ledger(tmp_path) as ledger:
        engine = Engine(ledger, SETTINGS)
        engine.forecast([record.item for record in records], START)
        comments = [record for record in records if record.item.kind == "comment"][:400]
        for start in range(0, len(comments), 20):
            now = comments[start + 19].item.created + DAY
            engine.settle([Reading(r.item.name, DAY, r.score) for r in comments[start : start + 20]], now)
        assert [train(ledger, job, SETTINGS).status for job in engine.trainings_due(now)] == ["champion"]
        (forecast,) = engine.forecast([replace(REPLY, created=now)], now)
    assert now < START + 2 * DAY
    assert forecast.score_high > forecast.score_low


def test_a_history_without_comment_counts_forecasts_none(tmp_path):
    records = generate(days=10, posts_per_day=60, comments_per_post=0)
    made = played(tmp_path, [replace(record, comments=None) for record in records])
    assert {(forecast.comments, forecast.p_busy) for forecast in made} == {(None, None)}


def test_the_front_page_is_remembered_after_a_restart(seasoned):
    twin = replace(POST, name="t3_twin")
    for events in ([POST, twin, Reading(twin.name, 600, 5000)], [Reading(POST.name, 700, 500)]):
        Engine(seasoned.ledger, SETTINGS, lambda _forum: hot_rank).forecast(events, NOW)
    assert features.of_item(seasoned.ledger, POST.name, 700)["front_page.rank"] == 1


def test_a_reading_without_a_score_does_not_settle_an_item(seasoned):
    seasoned.forecast([POST], NOW)
    assert seasoned.settle([Reading(POST.name, DAY, None)], NOW + DAY) == 0
    assert [item.name for item in pending.find(seasoned.ledger, [POST.name])] == [POST.name]


def test_a_deleted_item_loses_its_text_and_never_gets_a_score(seasoned):
    seasoned.forecast([POST], NOW)
    seasoned.abandon([POST.name], "deleted", NOW + DAY)
    assert seasoned.settle([Reading(POST.name, DAY, 0)], NOW + DAY) == 0
    assert items.find(seasoned.ledger, [POST.name]) == {
        POST.name: Item(POST.name, "reddit", "sandbox", "post", NOW)
    }


def test_a_failed_transaction_leaves_no_trace_in_the_ledger_or_in_memory(seasoned):
    def fail():
        with seasoned.transaction():
            seasoned.forecast([POST, REPLY], NOW)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    assert not items.known(seasoned.ledger, [POST.name])
    seasoned.forecast([POST, REPLY], NOW)
    assert features.of_item(seasoned.ledger, REPLY.name, 0)["thread_size.comments"] == 0


def test_a_restart_recalls_the_last_week_exactly(tmp_path):
    records = generate(days=6, posts_per_day=30)
    cut = START + 5 * DAY + 7 * HOUR
    earlier = [record for record in records if record.item.created < cut]
    later = [record.item for record in records[len(earlier) :]]
    logged = []
    for restart in (False, True):
        with Ledger(tmp_path / str(restart)) as ledger:
            engine = Engine(ledger, SETTINGS)
            learn_settled(engine, earlier, cut)
            engine.forecast([record.item for record in earlier], cut)
            (Engine(ledger, SETTINGS) if restart else engine).forecast(later, cut)
            logged.append([list(features.of_item(ledger, item.name, 0).values()) for item in later])
    for kept, recalled in zip(*logged, strict=True):
        np.testing.assert_allclose(kept, recalled, rtol=1e-4, atol=1e-6)


def test_a_preview_records_and_remembers_nothing(seasoned):
    before = seasoned.ledger.db.total_changes
    for item in (POST, REPLY):
        assert seasoned.explain(item) == seasoned.explain(item)
        assert seasoned.ledger.db.total_changes == before
    preview = seasoned.explain(POST)
    assert seasoned.forecast([POST], NOW) == [preview.forecast]
    assert seasoned.explain(POST) == replace(preview, recorded=True) != preview


def test_an_item_recorded_before_any_model_served_is_not_forecast_in_hindsight(seasoned):
    assert seasoned.explain(month()[0].item) is None


@pytest.mark.parametrize("text", ["", " ", "\N{PILE OF POO}" * 3, "\x00", "word " * 8000])
def test_any_text_can_be_forecast_and_settled(seasoned, text):
    odd = [
        replace(POST, title=text[:300], body=text, author=""),
        replace(REPLY, body=text, post="", parent=""),
    ]
    assert all(0 <= forecast.p_popular <= 1 for forecast in seasoned.forecast(odd, NOW))
    assert seasoned.settle([Reading(item.name, DAY, 3) for item in odd], NOW + DAY) == 2


def test_text_and_names_go_when_the_retention_window_ends(tmp_path):
    records = month()[:900]
    played(tmp_path, records, ForecastSettings(retention_days=3, encoder=""))
    with Ledger(tmp_path) as ledger:
        kept = items.latest(ledger, "sandbox", "comment", len(records))
        assert kept
        assert min(item.created for item in kept) > records[-1].item.created - 4 * DAY
        assert tally(ledger).settled == len(records)


def test_an_item_whose_text_expired_while_it_waited_still_settles(seasoned):
    seasoned.forecast([POST], NOW)
    seasoned.expire(NOW + 31 * DAY)
    assert seasoned.ledger.rows("SELECT terms FROM pending") == [(b"",)]
    assert seasoned.settle([Reading(POST.name, DAY, 3)], NOW + 31 * DAY) == 1


def test_a_score_read_a_week_late_is_neither_judged_nor_learned_from(seasoned):
    seasoned.forecast([POST], NOW)
    before = tally(seasoned.ledger)
    assert seasoned.settle([Reading(POST.name, 7 * DAY, 900)], NOW + 7 * DAY) == 0
    assert tally(seasoned.ledger) == before
    assert seasoned.ledger.rows("SELECT state, score FROM items WHERE name = ?", [POST.name]) == [
        ("late", None)
    ]
    assert items.find(seasoned.ledger, [POST.name]) == {POST.name: POST}


def test_a_sites_idle_record_goes_within_a_year_and_not_much_sooner(seasoned):
    def records_after(days):
        for day in days:
            seasoned.expire(START + day * DAY)
        return seasoned.ledger.value("SELECT count(*) FROM counters WHERE author_seen_at ISNULL")

    assert records_after([]) == records_after(range(320, 345)) > 0
    assert records_after(range(345, 365 + 27)) == 0
