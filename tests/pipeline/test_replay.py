import io
import json
from itertools import chain

import pytest

from pipeline import retention
from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.files.history import open_history
from pipeline.generated import START, generate, write_dump
from pipeline.ledger import Ledger, items, registry
from pipeline.ledger.tally import tally
from pipeline.replay import play_settled, replay
from tests.support.history import SETTINGS


def replayed(folder, records, settings=SETTINGS, **options):
    """The results and the forecasts of a replay into `folder`."""
    folder.mkdir(exist_ok=True)
    write_dump(records, folder / "dump.jsonl")
    lines = io.BytesIO()
    with open_history([folder / "dump.jsonl"]) as history:
        results = replay(history, folder, settings, forecasts=lines, **options)
    return results, [json.loads(line) for line in lines.getvalue().splitlines()]


def posts(community, days, per_day=3, **options):
    return generate(community=community, days=days, posts_per_day=per_day, comments_per_post=0, **options)


def test_a_community_that_ends_earlier_keeps_its_last_weeks_of_text(tmp_path):
    replayed(
        tmp_path,
        chain(posts("short", 8), posts("long", 20)),
        SETTINGS.model_copy(update={"retention_days": 5}),
    )
    with Ledger(tmp_path) as ledger:
        for community, end in (("short", START + 8 * DAY), ("long", START + 20 * DAY)):
            oldest = min(item.created for item in items.latest(ledger, community, "post", 999))
            assert end - 5 * DAY <= oldest < end - 3 * DAY


def test_a_long_replay_archives_old_items_and_still_reports_on_all(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_EXAMPLES", 100)
    settings = SETTINGS.model_copy(update={"retention_days": 2})
    for _ in range(2):  # The second replaces the first, so it must not be taken for a live community.
        (result,), forecasts = replayed(tmp_path, posts("a", 12, 50), settings)
        assert result.kept
    assert result.evaluations[0].popular.n == len(forecasts) > 200
    with Ledger(tmp_path) as ledger:
        assert ledger.value("SELECT count(*) FROM items") < tally(ledger).ingested / 3
        assert ledger.rows("PRAGMA foreign_key_check") == []
    assert not list(tmp_path.glob("replay-*"))


@pytest.mark.parametrize("stopped_after", [0, 6])
def test_a_backfill_forecasts_as_it_goes_and_can_be_begun_again(tmp_path, stopped_after):
    records, now = list(posts("a", 12, 50)), START + 12.5 * DAY
    with Ledger(tmp_path) as ledger:
        list(zip(range(stopped_after), play_settled(Engine(ledger, SETTINGS), records, now), strict=False))
        steps = list(play_settled(Engine(ledger, SETTINGS), records, now))
        counts = tally(ledger)
    assert counts.ingested == counts.settled == sum(record.item.created <= now - DAY for record in records)
    assert counts.forecast > 0
    assert max(step.start for step in steps) <= now


def test_the_forecasts_are_the_same_with_and_without_a_second_process(tmp_path, monkeypatch):
    records = list(posts("a", 20, 40))
    _, alone = replayed(tmp_path / "alone", records)
    monkeypatch.setattr("pipeline.replay._WORKER_FROM_ITEMS", 0)
    monkeypatch.setattr("pipeline.replay.cpu_count", lambda: 2)
    monkeypatch.setattr(
        "pipeline.models.background._Training.take_over", lambda _: None
    )  # The worker does all.
    assert replayed(tmp_path / "helped", records)[1] == alone
    assert len({forecast["model"] for forecast in alone}) > 1


def test_a_reading_stores_the_comments_counted_by_then_where_the_file_has_no_count(tmp_path):
    records = generate(days=1, posts_per_day=5, comments_per_post=8)
    replayed(tmp_path, records)
    with Ledger(tmp_path) as ledger:
        stored = ledger.rows(
            "SELECT name, created + age_s, r.comments FROM readings r JOIN items ON id = item"
        )
    assert any(comments for *_, comments in stored)
    for post, at, comments in stored:
        assert comments == sum(r.item.post == post and r.item.created < at for r in records)


def test_a_busy_community_is_trained_within_two_hours_of_its_first_hundreds_settling(tmp_path):
    records = list(posts("a", 2, 600))
    replayed(tmp_path, records)
    with Ledger(tmp_path) as ledger:
        first_training = min(card.trained_at for card in registry.cards(ledger))
    assert records[199].item.created + DAY <= first_training < records[299].item.created + DAY + 2 * HOUR
