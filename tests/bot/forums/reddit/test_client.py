import asyncio
import traceback

import pytest

from bot.forums.base import DeferredError, Priority, RefusedError, SignedOutError, UnavailableError
from bot.forums.reddit.sandbox.api.protocol import http_error


def newest(reddit, community="sandbox"):
    return reddit.newest(community, "post", limit=100, after=None, priority=Priority.POLL)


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
