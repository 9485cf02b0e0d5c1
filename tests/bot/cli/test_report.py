import json
import time

from typer.testing import CliRunner

from bot.actions.withheld import DAILY_CAP, DRY_RUN
from bot.cli import app
from pipeline import retention
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, actions, pauses
from pipeline.ledger.activity import last_settled_time


def report(data_dir, *arguments):
    return CliRunner().invoke(app, ["report", "--data-dir", str(data_dir), *arguments])


def test_the_report_gives_the_digest_and_the_scorecard_and_titles_stay_text(seasoned):
    seasoned.ledger.run("UPDATE texts SET title = ?", ["\x1b[2J Scala 2.12.1"])
    printed = report(seasoned.ledger.data_dir).stdout
    for part in (
        "Busiest threads",
        "calls were right",
        "When to have cover (UTC)",
        "Trouble: none",
        "Popular: AUC",
        "Scala 2.12.1",
    ):
        assert part in printed
    assert not [active for active in ("\x1b[2J", "**", "](") if active in printed]
    (digest,) = json.loads(report(seasoned.ledger.data_dir, "--json", "--subreddit", "r/Sandbox").stdout)[
        "communities"
    ]
    assert digest["until"] - digest["since"] == 7 * 86400
    assert f"{digest['evaluations'][0]['calls']['accuracy']:.0%} of" in printed


def test_a_long_report_counts_what_is_archived_or_has_lost_its_text(seasoned, monkeypatch):
    def digest():
        (found,) = json.loads(report(seasoned.ledger.data_dir, "--json", "--days", "99").stdout)[
            "communities"
        ]
        return found["posts"], found["comments"], [post["comments"] for post in found["busiest"]]

    whole = digest()
    monkeypatch.setattr(retention, "KEPT_EXAMPLES", 800)  # More than the posts, and fewer than the comments.
    seasoned.expire(time.time())
    list(retention.compact(seasoned.ledger, time.time(), 0))
    assert seasoned.ledger.value("SELECT count(*) FROM archive")
    assert digest() == whole


def test_the_lists_say_where_they_begin_once_posts_are_archived(seasoned, monkeypatch):
    assert "archived" not in report(seasoned.ledger.data_dir, "--days", "99").stdout
    monkeypatch.setattr(retention, "KEPT_EXAMPLES", 200)
    list(retention.compact(seasoned.ledger, time.time(), 0))
    assert "the lists of posts cover only" in report(seasoned.ledger.data_dir, "--days", "99").stdout


def test_alerts_about_revived_threads_are_counted_once_each(seasoned):
    ledger = seasoned.ledger
    oldest = ledger.value("SELECT name FROM items WHERE kind = 'post' ORDER BY created")
    at = last_settled_time(ledger, "sandbox")
    for channel, day, why in (("modmail", 1, DRY_RUN), ("report", 1, DRY_RUN), ("modmail", 2, DAILY_CAP)):
        revival = {"purpose": "busy", "occasion": f"{actions.REVIVAL} {day}", "cause": ""}
        actions.record(
            ledger, actions.Intent(community="sandbox", name=oldest, channel=channel, **revival), why, at
        )
    assert "Also 1 alert about old threads" in report(ledger.data_dir).stdout


def test_the_report_says_when_a_pause_ends(seasoned):
    pauses.pause(seasoned.ledger, "sandbox", 0, scope="flair", until=4102444800)
    assert "Paused: flair, until Fri 1 Jan 00:00 UTC." in report(seasoned.ledger.data_dir).stdout


def test_hours_with_a_handful_of_items_are_not_called_busy(seasoned):
    assert "usually about" in report(seasoned.ledger.data_dir).stdout
    seasoned.ledger.run("DELETE FROM items WHERE id % 5")
    assert "No hours are clearly busier" in report(seasoned.ledger.data_dir).stdout


def test_an_empty_ledger_and_an_unknown_subreddit_are_said_plainly(tmp_path):
    Ledger(tmp_path).close()
    assert report(tmp_path).stdout == "The ledger holds no items yet.\n"
    assert isinstance(report(tmp_path, "--subreddit", "python").exception, UpdraftError)
