import re

import pytest

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import backups
from tests.support.actions import recorded, wholly_paused
from tests.support.daemon import shown_post

ON = {"enabled": True}


async def test_a_moderator_summons_a_forecast_by_mention_or_link_and_is_answered_in_private(
    daemon, trained, sandbox
):
    post = sandbox.people.post("sandbox")
    async with daemon(commands=True) as simulation:
        sandbox.people.mention(post, r"What do you think, /u/Updraft\_Bot?")
        sandbox.people.message(f"https://www.reddit.com/r/sandbox/comments/{post[3:]}/a_post/")
        sandbox.people.message(sandbox.people.share(post))
        await simulation.advance(MINUTE)
        await simulation.advance(MINUTE)
        assert sandbox.moderator not in repr(simulation.daemon.context.ledger.rows("SELECT * FROM actions"))
    by_mention, by_link, by_share_link = sandbox.sent
    assert by_share_link.text == by_link.text
    assert (by_mention.to, by_mention.text, sandbox.replies) == (sandbox.moderator, by_link.text, [])
    assert "likely to reach the top quarter" in by_link.text
    assert "For: " in by_link.text or "Against: " in by_link.text


async def test_a_pause_silences_one_subreddit_survives_a_restart_and_ends_with_resume(bot, sandbox):
    settings = {"commands": True, "flair": ON | {"clear": True}, "breakout": {"send_to": ["modmail"]}}
    before, during, elsewhere = shown_post(sandbox), shown_post(sandbox), shown_post(sandbox, "other")
    async with bot(**settings) as updraft:
        await updraft.forecast(before, 0.65)
        sandbox.people.mention(before, "u/updraft_bot Pause please")
        await updraft.advance(MINUTE)
    async with bot(**settings) as updraft:
        await updraft.forecast(during, 0.65)
        await updraft.forecast(elsewhere, 0.65)
        assert updraft.fates(during) == [("flair", "paused"), ("modmail", "paused")]
        assert sandbox.things[elsewhere].flair
        await updraft.advance(DAY)
        await updraft.advance(MINUTE)
        assert sandbox.things[before].flair
        sandbox.people.message("Resume r/Sandbox, thanks")
        await updraft.advance(MINUTE)
        await updraft.advance(MINUTE)
    assert not sandbox.things[before].flair
    assert [message.text.split()[0] for message in sandbox.sent] == ["Paused", "Resumed"]


async def test_only_those_who_moderate_the_subreddit_now_are_heeded(bot, sandbox):
    people, post = sandbox.people, sandbox.people.post("sandbox")
    people.appoint("other", "neighbour")
    people.appoint("sandbox", "former")
    async with bot(commands=True) as updraft:
        await updraft.forecast(post, 0.1)
        people.dismiss("sandbox", "former")
        for author in ("user_001", "former", "neighbour"):
            people.message("pause r/sandbox", author=author)
            people.message(f"https://redd.it/{post[3:]}", author=author)
            people.mention(post, author=author)
        people.message("pause")  # Which of their two?
        people.mention(post, "Thanks. Do not pause.")
        await updraft.advance(MINUTE)
        assert not wholly_paused(updraft.context.ledger)
        assert not await updraft.context.forum_of("sandbox").messenger.unread(0)
    answers = [(message.to, message.text[:15]) for message in sandbox.sent]
    assert answers == [
        ("neighbour", "Nothing changed"),
        ("neighbour", "I cannot find t"),
        (sandbox.moderator, "Nothing changed"),
    ]


@pytest.mark.parametrize(
    ("fault", "path"),
    [("stored_then_error", "/api/compose"), ("error", "/api/read_message")],
)
async def test_a_command_is_obeyed_and_answered_once_whatever_the_fault(bot, sandbox, fault, path):
    sandbox.faults.inject(fault, path)
    sandbox.people.message("pause r/sandbox")
    sandbox.people.message("resume r/sandbox")
    async with bot(commands=True):
        pass
    async with bot(commands=True) as updraft:
        await updraft.advance(2 * MINUTE)
        assert not wholly_paused(updraft.context.ledger)
        assert not await updraft.context.forum_of("sandbox").messenger.unread(0)
    assert (sandbox.faults.counts[fault], len(sandbox.sent)) == (1, 2)


async def test_a_forecast_that_raises_holds_up_no_later_command(bot, sandbox, monkeypatch):
    post = sandbox.people.post("sandbox")
    async with bot(commands=True) as updraft:
        monkeypatch.setattr("bot.actions.answers.forecast", lambda *_: 1 / 0)
        sandbox.people.mention(post)
        sandbox.people.message("pause r/sandbox")
        await updraft.advance(MINUTE)
        assert "sandbox" in wholly_paused(updraft.context.ledger)
    assert [message.text.split()[0] for message in sandbox.sent] == ["Something", "Paused"]


async def test_the_inbox_is_left_alone_unless_commands_are_on(bot, sandbox):
    sandbox.people.message("pause r/sandbox")
    async with bot() as updraft:
        await updraft.advance(MINUTE)
    assert not [request for request in sandbox.requests if "message" in request.path]


async def test_one_channel_can_be_paused_for_a_time_and_status_says_so(bot, sandbox):
    async with bot(commands=True, flair=ON, reply=ON, time_zone="Asia/Tokyo") as updraft:
        sandbox.people.message("pause flair r/sandbox for 2 hours")
        sandbox.people.message("resume flaiir r/sandbox")
        sandbox.people.message("status r/sandbox")
        await updraft.forecast(during := shown_post(sandbox), 0.9)
        await updraft.advance(2 * HOUR)
        await updraft.forecast(after := shown_post(sandbox), 0.9)
        assert updraft.fates(during)[:2] == [("flair", "paused"), ("reply", "done")]
        assert updraft.fates(after)[:2] == [("flair", "done"), ("reply", "done")]
    paused, refused, status = (message.text for message in sandbox.sent)
    assert re.match(r"Paused in r/sandbox: flair, until \w+ \d+ \w+ \d\d:\d\d JST\.", paused)
    assert paused.endswith('Send "resume flair r/sandbox" to undo it.')
    assert refused.startswith("Nothing changed")
    assert "Paused: flair, until" in status
    assert "Reply: on" in status


async def test_status_does_not_count_the_bots_own_answers(bot, sandbox):
    async with bot(commands=True) as updraft:
        for text in ("pause flair r/sandbox until later", "status r/sandbox"):
            sandbox.people.message(text)
            await updraft.advance(HOUR)
    paused, status = (message.text for message in sandbox.sent)
    assert paused.startswith("Paused in r/sandbox: flair, until a moderator")
    assert "In the last 24 hours: 0 sent" in status


async def test_an_auto_responder_draws_one_answer_and_can_still_pause(bot, sandbox):
    async with bot(commands=True) as updraft:
        for _ in range(5):
            sandbox.people.message("Thank you for your message. I am away.")
            await updraft.advance(MINUTE)
        assert len(sandbox.sent) == 1
        for _ in range(20):
            sandbox.people.message("status r/other")
        sandbox.people.message("pause r/sandbox")
        await updraft.advance(MINUTE)
        assert "sandbox" in wholly_paused(updraft.context.ledger)
    assert len(sandbox.sent) == 12


async def test_an_answer_that_is_stored_but_not_yet_listed_is_not_sent_again(bot, sandbox):
    sandbox.faults.lag_listings(3 * MINUTE, every=1)
    sandbox.faults.inject("stored_then_502", "/api/compose")
    async with bot(commands=True) as updraft:
        sandbox.people.message("pause r/sandbox")
        for _ in range(5):
            await updraft.advance(2 * MINUTE)
        assert [action.status for action in recorded(updraft.context.ledger)] == ["done"]
    assert len(sandbox.sent) == 1


async def test_a_sign_in_link_is_sent_and_never_stored_or_logged(bot, sandbox, data_dir, capsys):
    async with bot(commands=True, dashboard={"public_url": "https://bot.example"}) as updraft:
        sandbox.people.message("dashboard")
        await updraft.advance(MINUTE)
    (message,) = sandbox.sent
    code = re.search(r"https://bot\.example/sign-in\?code=(\S+)", message.text)[1]
    assert not [path for path in data_dir.glob("ledger*") if code.encode() in path.read_bytes()]
    assert code not in "".join(capsys.readouterr())


@pytest.mark.parametrize("ledger_survives", [True, False])
async def test_a_restore_does_not_undo_a_later_pause(
    bot, sandbox, data_dir, tmp_path, clock, ledger_survives
):
    async with bot(commands=True, flair=ON) as updraft:
        backups.back_up(updraft.context.ledger, tmp_path / "backup")
        sandbox.people.message("pause r/sandbox")
        await updraft.advance(MINUTE)
    if not ledger_survives:
        for path in data_dir.glob("ledger*"):
            path.unlink()
    backups.restore(tmp_path / "backup", data_dir, clock.now())
    async with bot(commands=True, flair=ON) as updraft:
        await updraft.advance(MINUTE)
        await updraft.forecast(shown_post(sandbox), 0.9)
        assert not sandbox.flairs
        assert ("other" in wholly_paused(updraft.context.ledger)) != ledger_survives
        sandbox.people.message("resume r/sandbox")
    async with bot(commands=True, flair=ON) as updraft:
        await updraft.forecast(shown_post(sandbox), 0.9)
    assert len(sandbox.flairs) == 1


async def test_nothing_is_written_while_an_unread_inbox_may_hold_a_pause(bot, sandbox):
    sandbox.people.message("pause r/sandbox")
    sandbox.faults.outage("error", "/message/unread", for_s=10 * MINUTE)
    async with bot(commands=True, flair=ON) as updraft:
        await updraft.forecast(post := shown_post(sandbox), 0.65)
        for _ in range(3):
            await updraft.advance(4 * MINUTE)
        assert updraft.fates(post)[0] == ("flair", "paused")


async def test_a_link_that_cannot_be_looked_up_holds_up_no_later_pause(bot, sandbox):
    sandbox.faults.outage("error", "/api/info")
    sandbox.people.message("https://redd.it/zzzzzz")
    sandbox.people.message("pause r/sandbox")
    async with bot(commands=True) as updraft:
        await updraft.advance(MINUTE)
        assert "sandbox" in wholly_paused(updraft.context.ledger)
    assert sandbox.sent[0].text.startswith("The forum did not give me")


async def test_a_pause_is_kept_while_the_list_of_moderators_is_refused(bot, sandbox):
    sandbox.faults.outage("forbidden", "/about/moderators", for_s=2 * MINUTE)
    sandbox.people.message("pause r/sandbox")
    async with bot(commands=True) as updraft:
        assert not wholly_paused(updraft.context.ledger)
        await updraft.advance(3 * MINUTE)
        assert "sandbox" in wholly_paused(updraft.context.ledger)


async def test_a_pause_that_only_happens_to_name_a_signal_covers_everything(bot, sandbox):
    sandbox.people.message("pause r/sandbox, it is causing trouble")
    async with bot(commands=True) as updraft:
        await updraft.advance(MINUTE)
        assert "sandbox" in wholly_paused(updraft.context.ledger)
