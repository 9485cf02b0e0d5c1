import asyncio

import pytest

from bot.actions.channels.reply import DISCLOSURE
from bot.actions.delivery import UNCONFIRMED
from pipeline.clock import HOUR, MINUTE
from pipeline.ledger import faults, items
from pipeline.signals.comparison import is_unshown
from tests.support.actions import recorded
from tests.support.daemon import ALWAYS, shown_post, until

pytestmark = pytest.mark.usefixtures("trained")


def record(ledger):
    both = recorded(ledger) + recorded(ledger, "other")
    return {(a.name, a.channel): (a.status, a.why) for a in both if not a.occasion}


def writes(sandbox):
    paths = [request.path for request in sandbox.requests if request.method == "POST"]
    return [path.rsplit("/")[-1] for path in paths if "access_token" not in path]


async def test_a_post_gets_flair_and_one_distinguished_reply_that_says_it_is_a_bot(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    async with daemon(flair=ALWAYS, reply=ALWAYS | {"text": "r/$subreddit costs $$1"}) as simulation:
        await simulation.advance(HOUR)
    async with daemon(flair=ALWAYS, reply=ALWAYS) as simulation:
        await simulation.advance(MINUTE)
    (reply,) = sandbox.replies
    assert (reply.text, reply.distinguished) == (f"r/sandbox costs $1\n\n{DISCLOSURE}", True)
    assert [(flair.name, flair.text) for flair in sandbox.flairs] == [(post, "Likely popular")]
    assert record(ledger) == {(post, "flair"): ("done", ""), (post, "reply"): ("done", "")}


async def test_flair_may_use_a_template(daemon, sandbox):
    post, template = shown_post(sandbox), sandbox.people.add_template("sandbox", "Hot")
    async with daemon(flair=ALWAYS | {"template_id": template}):
        assert sandbox.things[post].flair_template == template


async def test_a_channel_that_is_off_only_records_what_it_would_have_done(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    async with daemon(flair={"threshold": 0}, reply={"enabled": True, "threshold": 1}):
        assert record(ledger) == {(post, "flair"): ("withheld", "switched off")}
    assert (recorded(ledger)[0].text, writes(sandbox)) == ("Likely popular", [])


async def test_nothing_is_shown_without_a_model_or_on_a_stale_post(daemon, sandbox, ledger, clock):
    stale = shown_post(sandbox)
    clock.advance(2 * HOUR)
    shown_post(sandbox, "other")
    async with daemon(flair=ALWAYS):
        assert (record(ledger), writes(sandbox)) == ({(stale, "flair"): ("withheld", "stale")}, [])


async def test_the_same_tenth_of_posts_stays_unshown_on_every_channel(daemon, sandbox, ledger):
    assert sum(is_unshown(f"t3_{number:x}") for number in range(10_000)) == pytest.approx(1000, abs=100)
    posts = {sandbox.people.post("sandbox") for _ in range(40)}
    async with daemon(flair=ALWAYS, reply=ALWAYS):
        unshown = {name for (name, _), (_, why) in record(ledger).items() if why == "unshown for comparison"}
    assert unshown
    assert {flair.name for flair in sandbox.flairs} == posts - unshown
    assert {reply.item.parent for reply in sandbox.replies} == posts - unshown


@pytest.mark.parametrize(
    ("channel", "deed", "why"),
    [
        ("flair", lambda people, post: people.set_flair(post, "Question"), "already has flair"),
        ("flair", lambda people, post: people.remove(post), "deleted or removed"),
        ("reply", lambda people, post: people.delete(post), "deleted or removed"),
        ("reply", lambda people, post: people.lock(post), "locked"),
        ("reply", lambda people, post: people.comment(post, author="updraft_bot"), "already replied"),
    ],
)
async def test_what_a_person_does_before_the_write_is_respected(daemon, sandbox, ledger, channel, deed, why):
    post = shown_post(sandbox)
    sandbox.faults.outage("error", "/api/info" if channel == "flair" else f"/comments/{post[3:]}", for_s=1)
    async with daemon(**{channel: ALWAYS}) as simulation:
        deed(sandbox.people, post)
        await simulation.advance(2 * MINUTE)
    assert (record(ledger), writes(sandbox)) == ({(post, channel): ("withheld", why)}, [])


async def test_flair_that_a_person_sets_while_a_write_waits_for_quota_stays(bot, sandbox, clock, monkeypatch):
    async def a_minute_later():
        await clock.sleep(MINUTE)
        sandbox.people.set_flair(post, "Question")

    async def look_then_run_dry(*arguments):
        monkeypatch.undo()
        found = await forum.look_up(*arguments)
        forum.budget.pause(5 * MINUTE)
        people.create_task(a_minute_later())
        return found

    post = shown_post(sandbox, "other")
    async with bot(flair=ALWAYS) as updraft, asyncio.TaskGroup() as people:
        forum = updraft.context.forum_of("sandbox")
        monkeypatch.setattr(forum, "look_up", look_then_run_dry)
        await updraft.forecast(post, 0.65)
        for _ in range(7):
            await updraft.advance(MINUTE)
        assert (sandbox.things[post].flair, sandbox.flairs) == ("Question", [])
        assert updraft.fates(post) == [("flair", "already has flair")]


async def test_flair_that_is_only_a_css_class_is_a_persons_too(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    sandbox.things[post].flair_css_class = "spoiler"
    async with daemon(flair=ALWAYS):
        assert record(ledger) == {(post, "flair"): ("withheld", "already has flair")}
    assert sandbox.things[post].flair_css_class == "spoiler"


async def test_a_sticky_reply_never_displaces_a_persons(daemon, sandbox):
    taken, free = shown_post(sandbox), shown_post(sandbox)
    theirs = sandbox.people.sticky(taken)
    async with daemon(reply=ALWAYS | {"sticky": True}):
        assert {reply.item.parent: reply.stickied for reply in sandbox.replies} == {taken: False, free: True}
    assert sandbox.things[theirs].stickied


@pytest.mark.parametrize(
    ("fault", "path", "expected"),
    [
        ("stored_then_error", "/api/comment", ["comment", "distinguish"]),
        ("stored_then_disconnect", "/api/comment", ["comment", "distinguish"]),
        ("ratelimit", "/api/comment", ["comment", "comment", "distinguish"]),
        ("error", "/api/distinguish", ["comment", "distinguish", "distinguish"]),
        ("stored_then_error", "/api/flair", ["flair"]),
        ("error", "/api/flair", ["flair", "flair"]),
    ],
)
async def test_after_a_fault_only_the_missing_steps_are_sent(daemon, sandbox, ledger, fault, path, expected):
    post, channel = shown_post(sandbox), "flair" if "flair" in path else "reply"
    sandbox.faults.inject(fault, path)
    async with daemon(**{channel: ALWAYS}) as simulation:
        assert record(ledger)[post, channel][0] == "intended"
        await simulation.advance(2 * MINUTE)
    assert (writes(sandbox), record(ledger)) == (expected, {(post, channel): ("done", "")})
    assert len(sandbox.replies + sandbox.flairs) == 1


async def test_a_reply_that_is_stored_but_unlisted_for_minutes_is_posted_once(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    sandbox.faults.inject("stored_then_502", "/api/comment")
    async with daemon(reply=ALWAYS) as simulation:
        sandbox.faults.lag_listings(3 * MINUTE, every=1)
        await simulation.advance(MINUTE + 1)
        assert record(ledger)[post, "reply"] == ("intended", "waiting to see whether it arrived")
        await simulation.advance(3 * MINUTE)
    assert (writes(sandbox), record(ledger)) == (["comment", "distinguish"], {(post, "reply"): ("done", "")})


async def test_a_reply_whose_outcome_stays_unknown_is_never_sent_again(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    sandbox.faults.inject("error", "/api/comment")
    async with daemon(reply=ALWAYS) as simulation:
        for _ in range(2):
            await simulation.advance(10 * MINUTE)
    assert (writes(sandbox), record(ledger)) == (["comment"], {(post, "reply"): ("failed", UNCONFIRMED)})


async def test_a_reply_buried_in_a_busy_thread_is_still_found(daemon, sandbox, clock):
    post = shown_post(sandbox)
    sandbox.faults.inject("stored_then_error", "/api/comment")
    async with daemon(reply=ALWAYS, comments=False) as simulation:
        clock.advance(1)
        for _ in range(150):
            sandbox.people.comment(post)
        await simulation.advance(2 * MINUTE)
    assert [reply.distinguished for reply in sandbox.replies] == [True]


async def test_a_hung_write_holds_up_no_ingestion_and_is_not_repeated_after_a_restart(
    daemon, sandbox, ledger, clock, monkeypatch
):
    monkeypatch.setattr("bot.daemon.app._SHUTDOWN_GRACE_S", 0)
    sandbox.faults.inject("stored_then_hang", "/api/comment")
    async with daemon(reply=ALWAYS):
        shown_post(sandbox)
        clock.advance(10)
        await until(lambda: sandbox.replies)
        later = sandbox.people.post("other")
        clock.advance(10)
        await until(lambda: items.known(ledger, [later]))
        assert writes(sandbox) == ["comment"]
    async with daemon(reply=ALWAYS) as simulation:
        await simulation.advance(2 * MINUTE)
    assert writes(sandbox) == ["comment", "distinguish"]


@pytest.mark.parametrize(
    ("settings", "wait_s", "why"), [({}, 90, "switched off"), (ALWAYS, 2 * HOUR, "stale")]
)
async def test_an_intent_is_weighed_again_before_a_retry(daemon, sandbox, ledger, settings, wait_s, why):
    post = shown_post(sandbox)
    sandbox.faults.outage("error", f"/comments/{post[3:]}", for_s=1)
    async with daemon(reply=ALWAYS):
        pass
    async with daemon(reply=settings) as simulation:
        await simulation.advance(wait_s)
    assert (record(ledger), sandbox.replies) == ({(post, "reply"): ("withheld", why)}, [])


async def test_a_withdrawn_permission_fails_that_channel_alone_and_is_named(daemon, sandbox, ledger):
    post = shown_post(sandbox)
    sandbox.faults.withdraw_permission("sandbox", "flair")
    async with daemon(flair=ALWAYS, reply=ALWAYS) as simulation:
        await simulation.advance(5 * MINUTE)
    assert record(ledger) == {(post, "flair"): ("failed", "HTTP 403"), (post, "reply"): ("done", "")}
    assert faults.current(ledger) == {"r/sandbox flair": "HTTP 403"}
