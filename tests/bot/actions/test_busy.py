import re

import pytest

from bot.actions import busy, policy, withheld
from bot.actions.alerts import max_age_s, what_if
from bot.actions.dry_run import DryRun
from bot.actions.outcomes import alert_counts
from bot.config.community import CommunitySettings
from bot.config.root import Config
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.generated import generate
from pipeline.items import Item, Reading
from pipeline.ledger import Ledger, actions, items
from pipeline.ledger.thresholds import Threshold
from pipeline.periods import last_days
from pipeline.replay import play
from pipeline.signals.definitions import BUSY
from pipeline.signals.history import SignalHistory
from tests.support.actions import recorded, set_thresholds
from tests.support.daemon import NO_ENCODER

CONFIG = Config(forecast=NO_ENCODER, subreddits={"sandbox": {"busy": {"send_to": "modmail"}}})


@pytest.fixture
def thread(seasoned):
    """A new post, and a function that adds a comment a minute to it and returns its busy alerts."""
    start = seasoned.ledger.value("SELECT max(created) FROM items") + MINUTE
    seasoned.forecast([Item("t3_busy", "reddit", "sandbox", "post", start, title="A question")], start)
    set_thresholds(seasoned.ledger, "sandbox")

    def grow(comments, *, after_s=0):
        for number in range(comments):
            now, name = start + after_s + (number + 1) * MINUTE, f"t1_{after_s}_{number}"
            comment = Item(name, "reddit", "sandbox", "comment", now, name, post="t3_busy", parent="t3_busy")
            seasoned.forecast([comment], now)
            policy.decide(seasoned, CONFIG, [], now, [comment])
        return actions.of_items(seasoned.ledger, ["t3_busy"])

    return grow


def test_a_quiet_thread_raises_nothing(thread):
    assert thread(2) == []


def test_a_growing_thread_raises_one_alert_with_its_figures(thread):
    (alert,) = thread(40)
    figures = (
        r"Busy thread: (\d+) comments in (\d+) minutes, and about \d+ more expected in the next 24 hours\."
    )
    so_far, minutes = re.match(figures, alert.text).groups()
    assert (alert.channel, alert.status, so_far) == ("modmail", "intended", minutes)
    assert int(so_far) < 20


def test_an_alert_from_a_reading_without_a_count_gives_the_comments_that_were_seen(thread, seasoned):
    thread(7)
    post = items.find(seasoned.ledger, ["t3_busy"])["t3_busy"]
    (forecast,) = seasoned.forecast([Reading("t3_busy", 10 * MINUTE, score=None)], post.created + 10 * MINUTE)
    figures = busy.thread_at_reading(seasoned, post, forecast)
    assert figures.comments_so_far + figures.more_expected == round(forecast.comments)
    assert busy.activity(figures, 30).startswith("7 comments in 10 minutes")


def test_an_old_thread_that_revives_raises_another(thread):
    thread(20)
    first, second = thread(20, after_s=5 * DAY)
    assert (second.status, first.label != second.label) == ("intended", True)
    assert "active again after a quiet spell" in second.text


def test_what_if_counts_the_alerts_that_the_bot_raised_late_ones_and_caps_included(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.actions.dry_run.find_threshold", lambda *_, **__: Threshold("set", "", 0.3))
    settings = CommunitySettings(busy={"per_day": 3})
    with Ledger(tmp_path) as ledger:
        engine = Engine(ledger, NO_ENCODER)
        records = generate(days=14, posts_per_day=30, comments_per_post=6)
        list(play(engine, records, hook=DryRun(engine, {"sandbox": settings})))

        history = SignalHistory.load(ledger, "sandbox", BUSY, fresh_for_s=max_age_s(BUSY, settings.busy))
        expected = what_if(ledger, history, 0.3, settings.busy)
        raised = alert_counts(ledger, "sandbox", "busy", last_days(ledger, "sandbox", 30))
        assert (expected.alerts, expected.right) == (raised.settled, raised.right)
        assert 0 < raised.right < raised.settled
        assert history.alerts(0.3)["age_s"].max() > 3 * HOUR
        assert withheld.DAILY_CAP in {action.why for action in recorded(ledger) if action.purpose == "busy"}
