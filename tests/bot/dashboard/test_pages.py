import asyncio
import re
import threading
import time
from html import unescape

import pytest

from bot.actions import withheld
from bot.actions.alerts import current_threshold
from bot.config.alerts import BreakoutSettings
from bot.config.community import CommunitySettings
from bot.daemon.health import Heartbeat, Listing, Quota, beat
from bot.digest.contents import gather
from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.ledger import Ledger, actions, browsing, faults, forecasts, origin
from pipeline.periods import Period
from pipeline.signals.definitions import BREAKOUT
from pipeline.workload import workload
from tests.support.dashboard import PAGES, change, html, listed, words
from tests.support.history import SETTINGS


@pytest.fixture
async def client(serve, seasoned):
    return (await serve(seasoned))[0]


@pytest.mark.parametrize(
    ("show", "kind", "chance"), [("posts", "post", "p_popular"), ("trouble", "comment", "p_buried")]
)
async def test_now_ranks_the_last_days_items_by_their_latest_forecast(client, seasoned, show, kind, chance):
    ledger = seasoned.ledger
    query = """SELECT name FROM items WHERE kind = ? AND state = 'settled'
               AND created >= (SELECT max(created) FROM items) - ?"""
    chances = {
        name: getattr(forecasts.of_item(ledger, name)[-1], chance)
        for (name,) in ledger.rows(query, [kind, DAY])
    }
    shown = [chances[name] for name in await listed(client, f"/?show={show}")]
    assert len(shown) > 10
    assert shown == sorted(chances.values(), reverse=True)[:25]


async def test_an_item_shows_its_outcome_and_loses_its_place_when_its_text_is_purged(client, seasoned):
    name = (await listed(client, "/"))[0]
    score = seasoned.ledger.value("SELECT score FROM items WHERE name = ?", [name])
    last = forecasts.of_item(seasoned.ledger, name)[-1]
    page = await words(client, f"/item/{name}")
    assert f"It ended at {score:,} point" in page
    assert f"likely {last.score_low:,} to {last.score_high:,}" in page
    seasoned.ledger.run("DELETE FROM texts WHERE item = (SELECT id FROM items WHERE name = ?)", [name])
    assert "no longer kept" in await words(client, f"/item/{name}")
    assert name not in await listed(client, "/")


@pytest.mark.parametrize("days", [7, 14])
async def test_track_record_gives_the_digests_figures_for_the_same_period(client, seasoned, days):
    ledger = seasoned.ledger
    for name, at in ledger.rows("SELECT name, created FROM items WHERE kind = 'post' AND id % 7 = 0"):
        intent = actions.Intent(
            community="sandbox", name=name, channel="nowhere", purpose="breakout", cause=""
        )
        actions.record(ledger, intent, withheld.DRY_RUN, at)
    digest = gather(ledger, "sandbox", days, CommunitySettings(), 0)
    calls, alerts = digest.evaluations[0].calls, digest.signals["breakout"]
    page = await words(client, f"/record?days={days}")
    assert str(Period(digest.since, digest.until)) in page
    assert f"Calls that were right {calls.accuracy:.0%}" in page
    assert f"{calls.n} forecasts checked" in page
    assert f"Breakout ahead 0 {alerts.would_have_sent} {alerts.right} of {alerts.settled}" in page


@pytest.mark.parametrize(("percent", "answer"), [(5, "would alert"), (99, "would stay silent")])
async def test_what_if_gives_the_bots_own_answer(client, seasoned, percent, answer):
    settings = BreakoutSettings(precision=percent / 100, per_day=20)
    threshold = current_threshold(seasoned.ledger, "sandbox", BREAKOUT, settings)
    page = await words(client, f"/what-if?signal=breakout&right={percent}&per_day=20")
    assert answer in page
    assert threshold.note in page.lower()


async def test_nothing_speaks_of_early_votes_or_a_warning_where_no_vote_was_read(client, seasoned):
    paths = ["/record", "/what-if?signal=breakout&right=0&per_day=50"]
    assert "Later forecasts" in await words(client, paths[0])
    assert "Typical warning" in await words(client, paths[1])
    seasoned.ledger.run("DELETE FROM readings")
    seasoned.ledger.run("DELETE FROM forecasts WHERE age_s > 0")
    for path in paths:
        assert not re.search("Later forecasts|Typical warning|early votes", await words(client, path))


async def test_load_is_shown_in_the_teams_time_zone(client, seasoned):
    await change(client, {"time_zone": "Asia/Tokyo"})
    now = browsing.last_item_time(seasoned.ledger, "sandbox")
    page = await words(client, "/load")
    assert str(workload(seasoned.ledger, "sandbox", "Asia/Tokyo", now).busiest[0]) in page
    assert "JST" in page


async def test_drafts_follow_a_replay_without_a_restart(serve, seasoned):
    client, _ = await serve(seasoned)
    path = "/draft?title=My+first+build"
    before = await words(client, path)
    with Ledger(seasoned.ledger.data_dir) as replayer:
        replayer.run("DELETE FROM weights")
        replayer.run("DELETE FROM weight_updates")
        restarted, _ = await serve(Engine(replayer, SETTINGS))
        assert before != await words(client, path) == await words(restarted, path)


async def test_a_demo_says_so_everywhere_and_shows_no_accuracy_from_invented_growth(client, seasoned):
    paths = [
        "/record",
        "/record?of=reading",
        "/what-if?signal=breakout&right=5",
        "/what-if?signal=overlooked",
    ]
    origin.mark(seasoned.ledger.data_dir, "files")
    before = [await words(client, path) for path in paths]
    seasoned.ledger.run("UPDATE forecasts SET p_popular = 0.01, p_breakout = 0.99 WHERE age_s > 0")
    seasoned.ledger.run("UPDATE readings SET score = 100000")
    assert [await words(client, path) for path in paths] == before
    digest = actions.Intent(community="sandbox", channel="wiki", purpose="digest", cause="", text="99% right")
    actions.record(seasoned.ledger, digest, None, 0)
    assert "99% right" not in await words(client, "/actions")
    for path in PAGES:
        assert "may be invented" in await words(client, path)


async def test_actions_are_listed_with_their_reasons_filtered_and_paged_without_loss(client, seasoned):
    names = [name for (name,) in seasoned.ledger.rows("SELECT name FROM items ORDER BY id DESC LIMIT 60")]
    decided_at = {name: index % 7 for index, name in enumerate(names)}  # As in a replay, not in order.
    for name in names:
        intent = actions.Intent(
            community="sandbox", name=name, channel="flair", purpose="public", cause="72%"
        )
        actions.record(
            seasoned.ledger, intent, withheld.HOURLY_CAP if name == names[0] else None, decided_at[name]
        )
    newest_first = sorted(names, key=decided_at.get)[::-1]
    older = unescape(re.search(r'href="([^"]+)">Older', await html(client, "/actions"))[1])
    assert await listed(client, "/actions") + await listed(client, older) == newest_first
    assert await listed(client, "/actions?status=withheld") == names[:1]
    assert "allowed in an hour" in await words(client, f"/item/{names[0]}")


async def test_a_draft_is_forecast_and_never_recorded(client, seasoned):
    count = seasoned.ledger.value("SELECT count(*) FROM items")
    assert "chance of the top 5%" in await words(client, "/draft?r=sandbox&title=Hello")
    assert "at most 300 characters" in await words(client, f"/draft?r=sandbox&title={'x' * 301}")
    assert seasoned.ledger.value("SELECT count(*) FROM items") == count


async def test_health_shows_the_lag_the_quota_the_queue_and_each_fault(client, seasoned):
    now, depths = time.time(), {"events": 5, "actions": 2, "to_read": 0, "to_settle": 1234}
    listing = Listing("sandbox", "post", now - 600, 0.01, False)
    beat(
        seasoned.ledger,
        Heartbeat(
            at=now,
            started_at=0,
            quota=1000,
            quota_left=940,
            quotas=[Quota("reddit", 1000, 940)],
            depths=depths,
            listings=[listing],
        ),
    )
    faults.replace(seasoned.ledger, [faults.Fault("r/other", "it went private", now)])
    page = await words(client, "/health")
    for fact in (
        "with problems",
        "it went private",
        "Lag 10 minutes",
        "left 940 of 1,000",
        "Queue 7",
        "1,234",
    ):
        assert fact in page


async def test_bad_addresses_get_a_plain_answer(client):
    for path in ("/what-if?right=nan", "/what-if?right=100", "/record?days=x", "/actions?before=1e99"):
        assert "must be a number" in await words(client, path, 400)
    for path in ("/item/t3_none", "/?r=nowhere", "/nothing"):
        assert "Not found" in await words(client, path, 404)


async def test_every_page_answers_on_an_empty_ledger(serve, ledger):
    client, _ = await serve(Engine(ledger, SETTINGS))
    pages = [await words(client, path) for path in PAGES]
    assert "No posts have been read yet" in pages[0]
    assert "Not running" in pages[-1]
    assert "still learning" in await words(client, "/draft?title=Hello")


async def test_pages_answer_while_another_holds_the_write_lock(client, seasoned):
    with Ledger(seasoned.ledger.data_dir) as writer, writer.transaction():
        for path in PAGES:
            await html(client, path)


async def test_a_slow_page_holds_up_neither_the_event_loop_nor_a_writer(client, seasoned, monkeypatch):
    began, release = threading.Event(), threading.Event()
    monkeypatch.setattr(browsing, "ranked", lambda *_, **__: began.set() or (release.wait(60) and []))
    page = asyncio.create_task(html(client, "/"))
    await asyncio.to_thread(began.wait)
    seasoned.ledger.run("DELETE FROM texts")
    await html(client, "/static/style.css")
    assert not page.done()
    release.set()
    await page
