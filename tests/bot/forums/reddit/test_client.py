import asyncio
import traceback

import pytest

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets
from bot.forums.base import DeferredError, Priority, RefusedError, SignedOutError, UnavailableError
from bot.forums.reddit.client import Reddit
from bot.forums.reddit.sandbox import faults
from bot.forums.reddit.sandbox.api.protocol import form_error, http_error
from bot.simulated_clock import SimulatedClock
from pipeline.clock import HOUR


def newest(reddit, community="sandbox"):
    return reddit.newest(community, "post", limit=100, after=None, priority=Priority.POLL)


def client(sandbox, clock, **secrets):
    account = {key: getattr(sandbox, key) for key in ("client_id", "client_secret", "username", "password")}
    return Reddit(RedditSettings(sandbox_url=sandbox.url), Secrets(**account | secrets), clock)


def sent(sandbox, path):
    return sum(path in request.path for request in sandbox.requests)


@pytest.mark.parametrize("fault", ["stored_then_error", "stored_then_disconnect", "unavailable", "html"])
async def test_a_write_with_an_unknown_outcome_is_sent_once(reddit, sandbox, fault):
    sandbox.faults.inject(fault, "/api/comment")
    with pytest.raises(UnavailableError):
        await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert sent(sandbox, "/api/comment") == 1


async def test_a_write_is_not_resent_when_the_token_lapses_while_it_hangs(reddit, sandbox, monkeypatch):
    apply = sandbox.faults.apply

    async def lapse_first(fault, request):
        if request.path.startswith("/api/comment"):
            sandbox.faults.expire_tokens()
            sandbox.faults.inject("error", "access_token")
            with pytest.raises(DeferredError):
                await newest(reddit)
        await apply(fault, request)

    monkeypatch.setattr(sandbox.faults, "apply", lapse_first)
    sandbox.faults.inject("stored_then_disconnect", "/api/comment")
    with pytest.raises(UnavailableError):
        await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert len(sandbox.replies) == 1


async def test_a_401_without_its_usual_header_also_renews_the_token(reddit, sandbox, monkeypatch):
    def refuse_once(_):
        monkeypatch.undo()
        raise http_error(401)

    await reddit.sign_in()
    monkeypatch.setattr(sandbox.oauth, "authenticate", refuse_once)
    await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert (len(sandbox.replies), sent(sandbox, "access_token")) == (1, 2)


async def test_an_expired_token_is_renewed_and_the_write_happens_once(reddit, sandbox):
    await reddit.sign_in()
    sandbox.faults.expire_tokens()
    name = await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert [reply.name for reply in sandbox.replies] == [name]


async def test_requests_made_at_once_share_one_token(reddit, sandbox):
    await asyncio.gather(*(newest(reddit) for _ in range(10)))
    assert sent(sandbox, "access_token") == 1


async def test_revoked_credentials_are_tried_once_and_never_shown(reddit, sandbox):
    sandbox.faults.revoke_credentials()
    first, second = await asyncio.gather(newest(reddit), newest(reddit), return_exceptions=True)
    assert isinstance(first, SignedOutError)
    assert isinstance(second, DeferredError)
    assert sandbox.password not in "".join(traceback.format_exception(first))
    assert sent(sandbox, "access_token") == 1
    assert reddit.budget.paused_s >= 60


@pytest.mark.parametrize(("fault", "least_s"), [("too_many", 5), ("too_many_bare", 1)])
async def test_a_429_pauses_every_request(reddit, sandbox, fault, least_s):
    sandbox.faults.inject(fault, "/new")
    with pytest.raises(DeferredError):
        await newest(reddit)
    assert reddit.budget.wait_s(Priority.ACT) >= least_s


async def test_a_ratelimit_inside_a_200_defers_only_that_write(reddit, sandbox):
    sandbox.faults.inject("ratelimit")
    with pytest.raises(DeferredError) as caught:
        await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert (caught.value.wait_s, reddit.budget.paused_s) == (6, 0)


@pytest.mark.parametrize("access", ["private", "banned", "quarantined"])
async def test_a_closed_subreddit_is_refused_with_the_reason(reddit, sandbox, access):
    sandbox.faults.set_access("sandbox", access)
    with pytest.raises(RefusedError, match=access):
        await newest(reddit)


async def test_an_unknown_subreddit_is_named_as_such(reddit):
    with pytest.raises(RefusedError, match="no such subreddit"):
        await newest(reddit, "nowhere")


async def test_a_refusal_inside_a_200_is_an_error(reddit, sandbox):
    sandbox.people.archive(post := sandbox.people.post("sandbox"))
    with pytest.raises(RefusedError, match="TOO_OLD"):
        await reddit.replier.reply(post, "Hello")


async def test_looking_up_tells_apart_missing_gone_and_hidden(reddit, sandbox):
    people = sandbox.people
    post = people.post("sandbox", author="leaver")
    hidden, deleted, removed = (people.comment(post) for _ in range(3))
    people.hide_score(hidden)
    people.delete(deleted)
    people.remove(removed)
    people.delete_account("leaver")
    found = await reddit.look_up([post, hidden, deleted, removed, "t3_missing"], Priority.SETTLE)
    assert {name: seen.gone for name, seen in found.items()} == {
        post: False,
        hidden: False,
        deleted: True,
        removed: True,
    }
    assert (found[hidden].score, found[post].score, found[post].item.author) == (None, 1, "")


@pytest.mark.parametrize(("fault", "most_tries"), [("forbidden", 1), ("unavailable", 7), ("html", 7)])
async def test_a_failing_token_endpoint_is_not_hammered(reddit, sandbox, clock, fault, most_tries):
    sandbox.faults.outage(fault, "access_token")
    for _ in range(40):
        if not reddit.wait_s(Priority.POLL):
            with pytest.raises(SignedOutError if fault == "forbidden" else DeferredError):
                await newest(reddit)
        clock.advance(1)
    assert 1 <= sent(sandbox, "access_token") <= most_tries


async def test_a_refresh_token_is_used_even_if_an_old_password_is_still_set(sandbox, clock):
    async with client(sandbox, clock, password="outdated", refresh_token=sandbox.refresh_token) as reddit:
        assert await reddit.sign_in() == sandbox.username


@pytest.mark.parametrize(
    ("said", "wait_s"),
    [("9m41s", 582), ("1h2m", 3780), ("3 minutes", 240), ("499 milliseconds", 0.5), ("a bit", 60)],
)
async def test_each_way_of_asking_for_a_break_is_understood(reddit, sandbox, monkeypatch, said, wait_s):
    monkeypatch.setattr(faults, "form_error", lambda code, *_: form_error(code, f"Wait for {said}.", None))
    sandbox.faults.inject("ratelimit")
    with pytest.raises(DeferredError) as caught:
        await reddit.replier.reply(sandbox.people.post("sandbox"), "Hello")
    assert caught.value.wait_s == pytest.approx(wait_s)


@pytest.mark.parametrize(
    ("link", "name"),
    [
        ("https://www.reddit.com/gallery/1abc", "t3_1abc"),
        ("see https://redd.it/1abc please", "t3_1abc"),
        ("https://old.reddit.com/r/tea/comments/1abc/comment/9xyz/?context=3", "t1_9xyz"),
        ("https://i.redd.it/1abc.png", None),
        ("https://v.redd.it/1abc", None),
        ("https://preview.redd.it/1abc.jpg", None),
        ("https://www.reddit.com/r/sandbox/s/Unknown1", None),
    ],
)
async def test_only_links_to_posts_and_comments_resolve(reddit, link, name):
    assert await reddit.resolve_link(link) == name


async def test_a_share_link_is_followed(reddit, sandbox):
    comment = sandbox.people.comment(sandbox.people.post("sandbox"))
    assert await reddit.resolve_link(f"Look: {sandbox.people.share(comment)}") == comment


async def test_a_sent_chat_is_found_by_recipient_text_and_time(reddit, sandbox, clock):
    find, moderator, began = reddit.messenger.find_message, sandbox.moderator, clock.now()
    await reddit.messenger.send_message(moderator, "A subject", "Paused.")
    assert await find(moderator.upper(), "Paused.", began) == sandbox.sent[0].name
    assert await find(moderator, "Resumed.", began) is None
    assert await find("someone_else", "Paused.", began) is None
    assert await find(moderator, "Paused.", began + HOUR) is None


@pytest.mark.parametrize("ahead_s", [0, 2 * HOUR, -2 * HOUR])
async def test_a_wrong_host_clock_is_measured(sandbox, clock, ahead_s):
    async with client(sandbox, SimulatedClock(clock.now() + ahead_s)) as reddit:
        await reddit.sign_in()
        assert reddit.clock_offset_s == pytest.approx(-ahead_s, abs=1)


async def test_one_reading_of_the_front_page_serves_every_subreddit(reddit, sandbox):
    sandbox.people.lift_to_front_page(post := sandbox.people.post("sandbox"))
    assert (await reddit.front_page("sandbox"), await reddit.front_page("other")) == ({post}, set())
    assert sent(sandbox, "/hot") == 2


async def test_a_lagging_item_can_be_looked_up_before_it_is_listed(reddit, sandbox, clock):
    sandbox.faults.lag_listings(30)
    post = sandbox.people.post("sandbox")
    assert post in await reddit.look_up([post], Priority.POLL)
    assert not (await newest(reddit)).snapshots
    clock.advance(30)
    assert (await newest(reddit)).snapshots


async def test_fuzzed_scores_differ_between_readings_within_bounds(reddit, sandbox, clock):
    sandbox.faults.fuzz_scores(7)
    post = sandbox.people.post("sandbox", score=500)
    clock.advance(48 * HOUR)
    scores = {(await reddit.look_up([post], Priority.POLL))[post].score for _ in range(10)}
    assert len(scores) > 1
    assert scores <= set(range(493, 508))


@pytest.mark.parametrize("ahead_s", [2 * HOUR, -2 * HOUR])
async def test_a_sent_modmail_is_found_whichever_clock_dated_it(sandbox, clock, ahead_s):
    async with client(sandbox, SimulatedClock(clock.now() + ahead_s)) as reddit:
        await reddit.modmail.send_modmail("sandbox", "A subject", "Hello")
        for since in (clock.now(), clock.now() + ahead_s):
            assert await reddit.modmail.find_modmail("sandbox", "A subject", since) == sandbox.modmail[0].id
