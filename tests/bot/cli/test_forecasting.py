"""`replay`, `explain`, `models` and `train`, as a user calls them."""

import asyncio
import errno
import json
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from bot.cli import app, main
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.generated import START, generate, write_dump
from pipeline.items import Item
from pipeline.ledger import Ledger, items, registry
from pipeline.ledger.tally import tally
from tests.support.history import SETTINGS

FIELDS = {"name", "age_s", "p_popular", "p_breakout", "score", "score_low", "score_high", "model"}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def updraft(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def dump(path, community="sandbox", days=10):
    write_dump(generate(community=community, days=days, posts_per_day=60, comments_per_post=0), path)
    return path


def test_a_replay_reports_writes_forecasts_and_gives_the_same_again(tmp_path):
    file = dump(tmp_path / "posts.jsonl")
    (report,) = updraft("replay", file, "--forecasts", "one.jsonl", "--json")["communities"]
    lines = [json.loads(line) for line in (tmp_path / "one.jsonl").read_text().splitlines()]
    assert 0 < len(lines) == report["tally"]["forecast"] < report["tally"]["ingested"] == 600
    assert all(line.keys() == FIELDS | {"comments", "p_busy", "sensitive"} for line in lines)
    assert "Popular: AUC" in updraft("replay", file, "--forecasts", "two.jsonl")
    assert (tmp_path / "one.jsonl").read_bytes() == (tmp_path / "two.jsonl").read_bytes()
    with Ledger(tmp_path / "data") as ledger:
        assert tally(ledger).ingested == 600
        assert ledger.rows("PRAGMA foreign_key_check") == []
    assert "p_popular" in updraft("explain", "--subreddit", "r/Sandbox", "--title", "Warm state", "--json")


def test_communities_replayed_at_once_get_the_forecasts_that_they_get_alone(tmp_path):
    files = [dump(tmp_path / f"{name}.jsonl", name, days=16) for name in ("one", "two")]
    updraft("replay", *files, "--jobs", 2, "--forecasts", "both.out")
    for file in files:
        updraft("replay", file, "--data-dir", "alone", "--forecasts", f"{file.stem}.out")
    both, one, two = ((tmp_path / f"{name}.out").read_text() for name in ("both", "one", "two"))
    assert all([one, two])
    assert both == one + two
    last = json.loads(two.splitlines()[-1])
    assert updraft("explain", last["name"], "--json").items() >= last.items()


def test_a_replay_never_replaces_a_community_that_is_followed_live(tmp_path):
    with Ledger(tmp_path / "data") as ledger:
        Engine(ledger, SETTINGS).forecast([Item("t3_live", "reddit", "sandbox", "post", START)], START)
        assert "left as it was" in updraft("replay", dump(tmp_path / "posts.jsonl", days=1))
        assert ledger.rows("SELECT name FROM items") == [("t3_live",)]


@pytest.mark.parametrize("name", ["posts.jsonl", "data/ledger.sqlite3"])
def test_forecasts_are_never_written_over_an_input_or_the_ledger(tmp_path, name):
    file = dump(tmp_path / "posts.jsonl", days=1)
    Ledger(tmp_path / "data").close()
    with pytest.raises(UpdraftError, match=r"one of the inputs|named like a ledger"):
        updraft("replay", file, "--forecasts", name)
    assert Path(name).stat().st_size


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=["full", "stopped"]
)
def test_a_replay_that_fails_leaves_the_earlier_forecasts_and_no_traceback(tmp_path, monkeypatch, error):
    dump(tmp_path / "posts.jsonl", days=1)
    Path("out").write_text("earlier")
    monkeypatch.setattr("pipeline.engine.Engine.forecast", Mock(side_effect=error))
    monkeypatch.setattr("sys.argv", ["updraft", "replay", "posts.jsonl", "--forecasts", "out"])
    with pytest.raises(SystemExit, match=r"No space left|130"):
        main()
    assert Path("out").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out", "posts.jsonl"]


def test_a_permalink_is_explained_by_its_latest_forecast(seasoned, month_played):
    where = ("--data-dir", seasoned.ledger.data_dir)
    post, comment = (
        next(f for f in reversed(month_played[1]) if f.name[:2] == kind) for kind in ("t3", "t1")
    )
    link = f"https://www.reddit.com/r/sandbox/comments/{post.name[3:]}/a_title/"
    explained = updraft("explain", link + "?utm_source=share", "--json", *where)
    assert (explained["age_s"], explained["p_popular"]) == (post.age_s, post.p_popular)
    assert explained.keys() >= FIELDS
    assert explained["reasons"][0]["text"] in updraft("explain", link, *where)
    assert updraft("explain", link + comment.name[3:], "--json", *where)["p_buried"] == comment.p_buried


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["explain"], "either a permalink"),
        (["explain", "https://example.com/"], "not a permalink"),
        (["explain", "t3_unknown"], "not in the ledger"),
        (["explain", "--subreddit", "other", "--title", "Hello"], "No model serves the posts of r/other"),
        (["models", "sandbox/post/99"], "no model named"),
        (["train", "--subreddit", "other"], "no items of that community"),
    ],
)
def test_a_mistake_is_named(seasoned, words, cause):
    with pytest.raises(UpdraftError, match=cause):
        updraft(*words, "--data-dir", seasoned.ledger.data_dir)


def test_a_rollback_reaches_a_running_engine(seasoned):
    where = ("--data-dir", seasoned.ledger.data_dir)
    cards = [card for card in updraft("models", "--json", *where)["models"] if card["stage"] == "post"]
    champion, retired = (next(c["name"] for c in cards if c["status"] == s) for s in ("champion", "retired"))
    assert seasoned.models.champion("sandbox", "post")[0] == champion
    assert "Fixed guess: AUC" in updraft("models", champion, retired, *where)
    updraft("models", "--rollback", retired, *where)
    assert seasoned.models.champion("sandbox", "post")[0] == retired


def test_train_files_a_card_for_each_stage_or_says_why_not(seasoned):
    registry.withdraw(seasoned.ledger, "sandbox", "post", "retired")  # So that a trial has enough new items.
    before = tally(seasoned.ledger).trainings
    result = updraft("train", "--json", "--data-dir", seasoned.ledger.data_dir)
    assert {card["cause"] for card in result["models"]} == {"request"}
    assert len(result["models"]) + len(result["skipped"]) == 3
    assert tally(seasoned.ledger).trainings == before + len(result["models"])


@pytest.mark.usefixtures("trained")
async def test_a_permalink_that_is_not_on_record_is_fetched_and_not_kept(sandbox, ledger, monkeypatch):
    Path("config.toml").write_text(f"reddit.sandbox_url = '{sandbox.url}'")  # noqa: ASYNC240 (tiny)
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", ".")
    monkeypatch.delenv("UPDRAFT_REFRESH_TOKEN", raising=False)
    for key in ("client_id", "client_secret", "username", "password"):
        monkeypatch.setenv(f"UPDRAFT_{key.upper()}", getattr(sandbox, key))

    def explain(name):
        return asyncio.to_thread(updraft, "explain", f"https://redd.it/{name[3:]}", "--json")

    post = sandbox.people.post("sandbox")
    explained = await explain(post)
    assert (explained["name"], explained.keys() >= {*FIELDS, "reasons"}) == (post, True)
    assert not items.known(ledger, [post])
    sandbox.faults.inject("unavailable", "/api/info")
    with pytest.raises(UpdraftError, match="Cannot fetch that from its forum: HTTP 503"):
        await explain(post)
    sandbox.people.delete(post)
    with pytest.raises(UpdraftError, match="Its forum does not show"):
        await explain(post)


def test_a_replay_says_what_it_read_and_takes_named_columns():
    rows = [
        f"Post {n},{START + 3600 * n},{n % 7},It was a long and winding road to this cup." for n in range(9)
    ]
    Path("posts.csv").write_text("\n".join(["Title,When,Karma,Story", *rows, rows[0]]))
    words = ["replay", "posts.csv", "--subreddit", "tea", "--column", "time=When", "--column", "score=Karma"]
    result = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
    report = json.loads(result.stdout)
    assert (report["read"], report["duplicates"]) == ({"posts": 9, "comments": 0}, 1)
    assert "--column selftext=story" in report["warnings"][0]
    assert "Read 9 posts and 0 comments, from 2025-01-01 00:00 to 2025-01-01 08:00 UTC" in result.stderr
    assert "created_utc=when, title, score=karma. Not used: story." in result.stderr
