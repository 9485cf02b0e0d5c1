import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from bot.actions import withheld
from bot.actions.alerts import current_threshold
from bot.actions.dry_run import DryRun
from bot.cli import app
from bot.config.community import CommunitySettings
from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import generate
from pipeline.ledger import Ledger, items, thresholds
from pipeline.replay import play
from pipeline.signals.comparison import compare
from pipeline.signals.definitions import BREAKOUT
from tests.support.actions import recorded
from tests.support.daemon import CONSENT, NO_ENCODER

SETTINGS = CommunitySettings(
    reply={"enabled": True}, breakout={"send_to": "modmail", "precision": 0, "per_day": 2}, **CONSENT
)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The ledger after a dry run, and each step's breakout threshold beside one found from scratch."""
    with Ledger(tmp_path_factory.mktemp("dry_run")) as ledger:
        engine = Engine(ledger, NO_ENCODER)
        dry_run, compared = DryRun(engine, {"sandbox": SETTINGS}), []

        def hook(step):
            dry_run(step)
            if step.forecasts:
                found = current_threshold(ledger, "sandbox", BREAKOUT, SETTINGS.breakout)
                compared.append((thresholds.current(ledger, "sandbox")["breakout"], found))

        list(play(engine, generate(days=16, posts_per_day=80, comments_per_post=0), hook=hook))
        yield ledger, compared


def test_history_leaves_each_action_with_its_text_and_nothing_to_send(played):
    ledger, _ = played
    found = recorded(ledger)
    assert {action.status for action in found} == {"withheld"}
    texts = {
        (a.channel, a.why): a.text for a in found if a.why in withheld.ONLY_NOT_SENT and a.purpose != "busy"
    }
    assert texts["modmail", withheld.DRY_RUN].startswith(("May take off", "This post may get"))
    assert texts["reply", withheld.DRY_RUN].startswith("This post's chance")
    assert texts["flair", withheld.SWITCHED_OFF] == "Likely popular"
    assert compare(ledger, "sandbox").shown.posts == 0


def test_alerts_are_dated_when_they_would_have_come_and_obey_the_caps(played):
    ledger, _ = played
    alerts = [a for a in recorded(ledger) if a.purpose == "breakout" and a.why == withheld.DRY_RUN]
    posts = items.find(ledger, [alert.name for alert in alerts])
    assert {alert.decided_at - posts[alert.name].created for alert in alerts} == {0}
    assert max(Counter(alert.decided_at // DAY for alert in alerts).values()) <= 2


def test_the_report_says_what_would_have_been_sent_and_how_it_turned_out(played):
    ledger, _ = played
    command = ["report", "--data-dir", str(ledger.data_dir), "--days", "30"]
    (digest,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["communities"]
    ((alerts, right),) = ledger.rows(
        """SELECT count(*), sum(breakout) FROM actions a JOIN items i ON i.id = a.item
           WHERE purpose = 'breakout' AND why = 'dry run'"""
    )
    assert [digest["signals"]["breakout"][key] for key in ("sent", "would_have_sent", "right")] == [
        0,
        alerts,
        right,
    ]
    printed = CliRunner().invoke(app, command).stdout
    assert f"Breakout ahead: {alerts} would have been sent. Right: {right} of {alerts}." in printed
    assert "it ended with" in printed.partition("What it would have told you")[2]


def test_each_threshold_is_the_one_that_the_daemon_would_have_found_that_day(played):
    _, compared = played
    assert any(ours.value for ours, _ in compared)
    assert [ours for ours, _ in compared] == [theirs for _, theirs in compared]
