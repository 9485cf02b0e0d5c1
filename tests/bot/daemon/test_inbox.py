import pytest

from pipeline.clock import DAY, MINUTE
from pipeline.ledger import pauses
from tests.support.daemon import shown_post

ON = {"enabled": True}


async def test_a_moderator_summons_a_forecast_by_mention_or_link_and_is_answered_in_private(
    daemon, trained, sandbox
):
    post = sandbox.people.post("sandbox")
    async with daemon(commands=True) as simulation:
        sandbox.people.mention(post, r"What do you think, /u/Updraft\_Bot?")
        sandbox.people.message(f"https://www.reddit.com/r/sandbox/comments/{post[3:]}/a_post/")
        await simulation.advance(MINUTE)
        await simulation.advance(MINUTE)
        assert sandbox.moderator not in repr(simulation.daemon.context.ledger.rows("SELECT * FROM actions"))
    by_mention, by_link = sandbox.sent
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
        sandbox.people.message("r/sandbox, thanks", subject="Resume r/Sandbox")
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
        assert not pauses.current(updraft.context.ledger)
        assert not await updraft.context.forum_of("sandbox").messenger.unread(0)
    answers = [(message.to, message.text[:15]) for message in sandbox.sent]
    assert answers == [
        ("neighbour", "Nothing changed"),
        ("neighbour", "I cannot find t"),
        (sandbox.moderator, "Nothing changed"),
    ]


@pytest.mark.parametrize(
    ("fault", "path"),
    [("stored_then_error", "/api/compose"), ("error", "/api/compose"), ("error", "/api/read_message")],
)
async def test_a_command_is_obeyed_and_answered_once_whatever_the_fault(bot, sandbox, fault, path):
    sandbox.faults.inject(fault, path)
    sandbox.people.message("pause r/sandbox")
    sandbox.people.message("resume r/sandbox")
    async with bot(commands=True):
        pass
    async with bot(commands=True) as updraft:
        await updraft.advance(2 * MINUTE)
        assert not pauses.current(updraft.context.ledger)
        assert not await updraft.context.forum_of("sandbox").messenger.unread(0)
    assert (sandbox.faults.counts[fault], len(sandbox.sent)) == (1, 2)


async def test_a_forecast_that_raises_holds_up_no_later_command(bot, sandbox, monkeypatch):
    post = sandbox.people.post("sandbox")
    async with bot(commands=True) as updraft:
        monkeypatch.setattr("bot.daemon.inbox.Inbox._forecast", lambda *_: 1 / 0)
        sandbox.people.mention(post)
        sandbox.people.message("pause r/sandbox")
        await updraft.advance(MINUTE)
        assert "sandbox" in pauses.current(updraft.context.ledger)
    assert [message.text.split()[0] for message in sandbox.sent] == ["Something", "Paused"]


async def test_the_inbox_is_left_alone_unless_commands_are_on(bot, sandbox):
    sandbox.people.message("pause r/sandbox")
    async with bot() as updraft:
        await updraft.advance(MINUTE)
    assert not [request for request in sandbox.requests if "message" in request.path]
