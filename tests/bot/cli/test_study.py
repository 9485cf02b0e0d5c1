"""`updraft study`, as a user calls it."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from random import Random

import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from bot.cli import app
from pipeline.errors import UpdraftError
from tests.support import studies

HOSTILE = "<img src=x onerror=alert(1)>[red]\x1b[2J"
WITHOUT_POLARS = """
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "polars" else find_spec(name, *rest)
from bot.cli import main
main()
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(*words):
    result = CliRunner().invoke(app, ["study", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_phrases_reads_a_workbook_with_or_without_a_header_and_names_a_bad_row():
    random = Random(0)
    rows = [
        (
            f"user{n}",
            studies.sentence(random, "masks" if n % 3 else "vaccine"),
            1585000000 + n,
            "2" if n % 3 else "400",
        )
        for n in range(150)
    ]
    table = pl.DataFrame(
        [*rows, ("x", "Hello there", 1585000200, "many")],
        ["author", "body", "created_utc", "score"],
        orient="row",
    )
    found = []
    for header in (True, False):
        table.write_excel("covid.xlsx", include_header=header)
        result = study("phrases", "covid.xlsx", "--threshold", 300, "--json")
        assert "'many' is not a number" in result.stderr
        assert "Mining word sets" in result.stderr
        found.append(json.loads(result.stdout))
    assert found[0]["raise"] == found[1]["raise"]
    assert (found[0]["raise"][0]["words"], found[0]["bad_rows"]) == (["vaccine"], 1)


def test_with_no_file_a_study_reads_the_ledger(month_played):
    found = json.loads(
        study("phrases", "--data-dir", month_played[0], "--subreddit", "r/Sandbox", "--json").stdout
    )
    assert found["models"][0]["auc"] > 0.6


def test_thesis_prints_every_model_beside_the_majority():
    # Under `body`, 200 texts with only two titles would be the comments of two threads.
    pl.DataFrame(studies.posts()).rename({"body": "selftext"}).write_csv("posts.csv")
    lines = study("thesis", "posts.csv", "--threshold", "Club=10", "--html", "page.html").stdout.splitlines()
    assert next(line.split() for line in lines if line.startswith(" updraft"))[-3:] == [
        "100.0%",
        "50.0%",
        "1.00",
    ]


def test_a_page_draws_its_charts_fetches_nothing_and_keeps_text_as_text(tmp_path):
    rows = [
        (date(2024, 1, 1) + timedelta(day), name, 50 if name == HOSTILE and day > 27 else 10)
        for day in range(35)
        for name in (HOSTILE, "steady")
    ]
    pl.DataFrame(rows, ["Date", "Page", "Views"], orient="row").write_csv("views.csv")
    shown = study("trends", "views.csv", "--series", "Page", "--value", "Views", "--html", "page.html").stdout
    assert "1 series rise, 0 fade and 1 are steady" in shown
    assert "[red]" in shown
    assert "\x1b" not in shown
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("polyline").is_visible()
        assert page.locator("td").first.inner_text().startswith("<img src=x")
        assert (page.locator("img").count(), len(fetched)) == (0, 1)


def test_a_daily_table_keeps_its_dates_across_a_change_of_the_clocks():
    days = [f"{date(2024, 9, 25) + timedelta(day)} 00:00+0{int(day < 33)}:00" for day in range(35)]
    pl.DataFrame({"date": days, "page": "tea", "value": 50}).write_csv("views.csv")
    (found,) = json.loads(study("trends", "views.csv", "--series", "page", "--json").stdout)["series"]
    assert (found["label"], found["mean_7"], found["sd_28"]) == ("0", 50, 0)


async def test_votes_fetches_every_page_of_the_accounts_own_lists(sandbox, tmp_path, monkeypatch):
    for n in range(160):
        sandbox.people.vote_as_owner(sandbox.people.post("sandbox" if n < 120 else "other"), up=n < 120)
    (tmp_path / "config.toml").write_text(f"[reddit]\nsandbox_url = '{sandbox.url}'")
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", str(tmp_path))
    for name in ("client_id", "client_secret", "username", "password"):
        monkeypatch.setenv(f"UPDRAFT_{name.upper()}", getattr(sandbox, name))
    found = json.loads((await asyncio.to_thread(study, "votes", "--mine", "--json")).stdout)
    assert [(row["subreddit"], row["up"], row["down"]) for row in found["profiles"]] == [
        ("sandbox", 120, 0),
        ("other", 0, 40),
    ]
    assert found["models"][0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("votes --mine", "api_access_approved"),  # With no credentials, it could reach nothing in any case.
        ("votes", "never profiles voters"),
        ("comments", "no ledger"),
        ("thesis --threshold many", "'many' is not a number"),
        ("trends votes.csv --split x", "need --label"),
        ("trends votes.csv --value vote", "needs --series"),
        ("votes votes.csv --html votes.csv", "would overwrite"),
        ("votes votes.csv --user nobody", "no vote by 'nobody'"),
    ],
)
def test_a_study_says_why_it_cannot_run(words, cause):
    studies.votes(users=10).write_csv("votes.csv")
    with pytest.raises(UpdraftError, match=cause):
        study(*words.split())


@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_page_never_replaces_the_ledger(seasoned, tmp_path, through_a_link):
    data_dir = seasoned.ledger.data_dir
    ledger = target = data_dir / "ledger.sqlite3"
    if through_a_link:
        target = tmp_path / "page.html"
        target.symlink_to(ledger)
    before = ledger.read_bytes()
    with pytest.raises(UpdraftError, match="Choose another"):
        study("phrases", "--data-dir", data_dir, "--html", target)
    assert ledger.read_bytes() == before


def test_findings_come_first_and_confusion_matrices_last():
    studies.votes().write_csv("votes.csv")
    shown = study("votes", "votes.csv").stdout
    assert shown.index("better than chance") < shown.index("Communities to try") < shown.index("said down")


def test_without_the_extra_texts_can_be_studied_and_a_table_gets_one_line(month_played):
    def run(*words):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", WITHOUT_POLARS, "study", *words]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    assert "score high" in run("phrases", "--data-dir", month_played[0]).stdout
    assert run("votes", "votes.csv").stderr == (
        "Error: To study a table, install the extra: pip install 'updraft[studies]'.\n"
    )


def test_a_file_with_repeated_rows_and_its_own_column_names_teaches_nothing_from_random_scores():
    rows = [{"body": post["body"], "applause": post["score"]} for post in studies.shuffled(studies.posts())]
    pl.DataFrame(rows * 6).write_csv("posts.csv")
    found = json.loads(study("phrases", "posts.csv", "--column", "score=applause", "--json").stdout)
    assert (found["texts"], found["raise"], found["lower"]) == (200, [], [])
