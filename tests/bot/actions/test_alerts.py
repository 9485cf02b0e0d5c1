import asyncio
import os
import sys
import time

import pytest

from bot.actions.addresses import addresses
from bot.actions.alerts import THREAD_ALERT_AT, what_if
from bot.actions.delivery import UNCONFIRMED
from bot.config.alerts import TroubleSettings
from bot.config.community import CommunitySettings
from bot.demo.webhook import Webhook
from bot.simulated_clock import SimulatedClock
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.errors import UpdraftError
from pipeline.ledger import faults
from pipeline.signals.definitions import TROUBLE
from pipeline.signals.history import SignalHistory
from tests.support.actions import recorded
from tests.support.daemon import until

EVERYWHERE = {"send_to": ["modmail", "report", "apprise"]}
MODMAIL = {"send_to": ["modmail"]}


@pytest.fixture
def clock():
    return SimulatedClock(time.time())  # One test shares the sandbox with a real process.


async def test_an_alert_reaches_each_channel_once_and_quotes_without_pinging_or_storing(
    bot, sandbox, webhook
):
    post = sandbox.people.post(
        "sandbox", "Zebras @everyone <!here> [x](http://a.example) u/someone", author="zed"
    )
    async with bot(breakout=EVERYWHERE) as updraft:
        await updraft.forecast(post, 0.7)
        await updraft.forecast(post, 0.9, age_s=600)
        stored = repr(updraft.context.ledger.rows("SELECT * FROM actions LEFT JOIN steps ON action = id"))
    (mail,), (report,), (hook,) = sandbox.modmail, sandbox.reports, webhook.received
    assert mail.text.startswith("May take off: 7 in 10 posts like this")
    assert (mail.to, report.name, report.reason[:30]) == ("", post, mail.text[:30])
    assert "\n\n`Zebras @everyone <!here> [x](http://a.example) u/someone`\n\n" in mail.text
    assert "Zebras" in hook["message"]
    assert mail.text.endswith(f"/comments/{post[3:]}/")
    assert not [active for active in ("@e", "<!", "](", "a.example") if active in hook["message"]]
    assert not [private for private in ("Zebras", "zed", "hook-token") if private in stored]


async def test_a_signal_that_is_off_only_records_and_one_below_its_threshold_does_nothing(bot, sandbox):
    strong, weak = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    async with bot() as updraft:
        await updraft.forecast(strong, 0.55)
        await updraft.forecast(weak, 0.45)
        assert (updraft.fates(strong), updraft.fates(weak)) == ([("nowhere", "switched off")], [])
        assert recorded(updraft.context.ledger)[0].text.startswith("May take off")
    assert not [r for r in sandbox.requests if r.method == "POST" and "token" not in r.path]


async def test_the_hourly_and_daily_caps_hold_and_then_lift(bot, sandbox):
    fates = []
    async with bot(breakout=MODMAIL | {"per_hour": 2, "per_day": 3}) as updraft:
        for wait_s in (0, 0, 0, HOUR, 0, DAY):
            await updraft.advance(wait_s)
            await updraft.forecast(post := sandbox.people.post("sandbox"), 0.55)
            fates += [why for _, why in updraft.fates(post)]
    assert fates == ["done", "done", "hourly cap", "done", "daily cap", "done"]


async def test_only_a_promising_post_without_votes_is_overlooked_and_it_is_alerted_once(bot, sandbox):
    quiet, noticed, dull, young = posts = [sandbox.people.post("sandbox") for _ in range(4)]
    async with bot(overlooked=MODMAIL, breakout=MODMAIL) as updraft:
        updraft.context.ledger.run("UPDATE thresholds SET value = 0.95 WHERE signal = 'breakout'")
        for post in posts:
            await updraft.forecast(post, 0.2 if post == dull else 0.55)
            await updraft.forecast(
                post, 0.1, age_s=600 if post == young else 1800, score=9 if post == noticed else 1
            )
        await updraft.forecast(quiet, 0.99, age_s=3600, score=80)
        assert ("modmail", "already alerted") in updraft.fates(quiet)
    assert [mail.subject for mail in sandbox.modmail] == [f"Overlooked ({quiet[3:]})"]


async def test_a_thread_that_gathers_trouble_gets_one_alert_for_all_the_rest(bot, sandbox):
    post = sandbox.people.post("sandbox")
    comments = [sandbox.people.comment(post) for _ in range(4)]
    async with bot(trouble=MODMAIL | {"per_hour": 9}) as updraft:
        for comment in comments:
            await updraft.forecast(comment, 0.6)
        assert updraft.fates(comments[3]) == [("modmail", "thread already alerted")]
    assert [mail.text[:23] for mail in sandbox.modmail] == [
        *["May be buried: 6 in 10 "] * 2,
        "Trouble is gathering: 3",
    ]


async def test_no_alert_is_sent_for_what_is_stale_or_deleted(bot, sandbox, webhook):
    old, deleted = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    async with bot(breakout=EVERYWHERE) as updraft:
        await updraft.advance(5 * MINUTE)
        sandbox.people.delete(deleted)
        await updraft.forecast(deleted, 0.55)
        await updraft.advance(5 * HOUR)
        await updraft.forecast(old, 0.55)
        assert {why for _, why in updraft.fates(deleted)} == {"deleted or removed"}
        assert {why for _, why in updraft.fates(old)} == {"stale"}
    assert sandbox.modmail + sandbox.reports + webhook.received == []


@pytest.mark.parametrize("fault", ["stored_then_error", "stored_then_disconnect", "ratelimit"])
async def test_modmail_and_reports_happen_once_whatever_the_fault(bot, sandbox, fault):
    post = sandbox.people.post("sandbox")
    sandbox.faults.inject(fault, "/api/mod/conversations")
    sandbox.faults.inject(fault, "/api/report")
    async with bot(breakout={"send_to": ["modmail", "report"]}) as updraft:
        await updraft.forecast(post, 0.55)
        await updraft.advance(2 * MINUTE)
        assert updraft.fates(post) == [("modmail", "done"), ("report", "done")]
    assert (sandbox.faults.counts[fault], len(sandbox.modmail), len(sandbox.reports)) == (2, 1, 1)


async def test_modmail_that_never_appears_is_sent_again_but_a_report_is_not(bot, sandbox):
    post = sandbox.people.post("sandbox")
    sandbox.faults.inject("error", "/api/mod/conversations")
    sandbox.faults.inject("error", "/api/report")
    async with bot(breakout={"send_to": ["modmail", "report"]}) as updraft:
        await updraft.forecast(post, 0.55)
        await updraft.advance(10 * MINUTE)
        assert not sandbox.modmail
        await updraft.advance(10 * MINUTE)
        assert updraft.fates(post) == [("modmail", "done"), ("report", UNCONFIRMED)]
    assert (len(sandbox.modmail), len(sandbox.reports)) == (1, 0)


async def test_a_post_on_the_front_page_is_announced_once_with_its_reports(bot, sandbox):
    post = sandbox.people.post("sandbox")
    async with bot(busy=MODMAIL) as updraft:
        sandbox.people.lift_to_front_page(post)
        sandbox.people.report(post)
        for _ in range(2):
            await updraft.advance(20 * MINUTE)
    (mail,) = sandbox.modmail
    assert mail.text.startswith("This post has reached r/all")
    assert "It has 1 open report." in mail.text


async def test_a_webhook_that_fails_is_named_is_not_tried_again_and_spares_the_next(bot, sandbox, webhook):
    post = sandbox.people.post("sandbox")
    async with (
        Webhook() as failing,
        bot(breakout={"send_to": "apprise"}, urls=[f"{failing.url}?retry=2"]) as updraft,
    ):
        failing.status = 500
        await updraft.forecast(post, 0.55)
        await updraft.advance(HOUR)
        assert "1 of 2 addresses" in faults.current(updraft.context.ledger)["r/sandbox apprise"]
    assert (len(failing.received), len(webhook.received)) == (1, 1)


async def test_a_process_killed_between_its_writes_and_their_record_repeats_none(
    bot, sandbox, webhook, clock, data_dir, tmp_path
):
    post = sandbox.people.post("sandbox")
    async with bot(breakout=EVERYWHERE) as updraft:
        await updraft.advance(MINUTE)
        updraft.tell(post, 0.55)
        updraft.context.ledger.run("UPDATE actions SET due_at = 0")
    for path in ("/api/mod/conversations", "/api/report"):
        sandbox.faults.inject("stored_then_hang", path)
    webhook.answering.clear()
    (tmp_path / "config.toml").write_text(
        f"[reddit]\nsandbox_url = '{sandbox.url}'\n[dashboard]\nport = 0\n"
        f"[subreddits.sandbox]\nbreakout.send_to = {EVERYWHERE['send_to']}\n"
    )
    keys = ("client_id", "client_secret", "username", "password")
    secrets = {f"UPDRAFT_{key.upper()}": getattr(sandbox, key) for key in keys}
    environment = os.environ | secrets | {"UPDRAFT_ALERT_URLS": webhook.url, "UPDRAFT_REDIS_URL": ""}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", "run", cwd=tmp_path, env=environment
    )
    try:
        await until(lambda: process.returncode or (sandbox.modmail and sandbox.reports and webhook.received))
    finally:
        process.kill()
        await process.wait()
        webhook.answering.set()
    clock.advance(HOUR)
    async with bot(breakout=EVERYWHERE) as updraft:
        await updraft.advance(MINUTE)
        unconfirmed = "1 of 1 addresses did not confirm; not sent again"
        assert updraft.fates(post) == [("modmail", "done"), ("report", "done"), ("apprise", unconfirmed)]
    assert [len(sandbox.modmail), len(sandbox.reports), len(webhook.received)] == [1, 1, 1]


def test_an_address_may_be_for_one_subreddit_and_none_may_be_missing_or_wrong(webhook):
    subreddits = dict.fromkeys(["one", "two"], CommunitySettings(breakout={"send_to": "apprise"}))
    shared, own = webhook.url, f"{webhook.url}?a=b"
    assert addresses(f"{shared}\n r/One={own}", subreddits) == {"one": [shared, own], "two": [shared]}
    for given, message in (
        (f"one={own}", "r/two sends alerts to apprise"),
        (f"{shared} three={own}", "Address 2 .* not in the config"),
        ("nonsense://token", "Address 1 .* not one that Apprise knows"),
    ):
        with pytest.raises(UpdraftError, match=message) as caught:
            addresses(given, subreddits)
        assert "token" not in str(caught.value)


def test_what_if_stops_at_the_alert_for_a_whole_thread_as_the_bot_does(seasoned):
    ledger, settings = seasoned.ledger, TroubleSettings(per_day=99, per_hour=99)
    history = SignalHistory.load(ledger, "sandbox", TROUBLE, most=5)
    assert what_if(ledger, history, 0, settings).alerts == 5
    ledger.run("UPDATE items SET post = 't3_quarrel' WHERE kind = 'comment'")
    assert what_if(ledger, history, 0, settings).alerts == THREAD_ALERT_AT
