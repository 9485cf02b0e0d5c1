import asyncio

import aiohttp
import pytest
from asyncpraw.exceptions import RedditAPIException
from asyncprawcore import RequestException, ServerError, TooManyRequests

from bot.forums.reddit.sandbox import Sandbox
from pipeline.clock import HOUR


@pytest.fixture
async def post(sandbox, praw):
    return await praw.submission(sandbox.people.post("sandbox")[3:])


async def answers(sandbox, count, path="/api/v1/me"):
    """Each answer's status, headers and text, through a client that neither paces nor retries."""
    async with aiohttp.ClientSession(sandbox.url) as http:
        login = {"Authorization": aiohttp.encode_basic_auth(sandbox.client_id, sandbox.client_secret)}
        form = {"grant_type": "refresh_token", "refresh_token": sandbox.refresh_token}
        grant = await (await http.post("/api/v1/access_token", data=form, headers=login)).json()
        headers = {"Authorization": f"bearer {grant['access_token']}"}
        responses = [await http.get(path, headers=headers) for _ in range(count)]
        return [(response.status, response.headers, await response.text()) for response in responses]


async def test_a_spent_quota_is_refused_until_the_next_ten_minute_mark(sandbox, clock):
    sandbox.quota.limit = 2
    clock.advance(590)
    found = await answers(sandbox, 3)
    assert [status for status, _, _ in found] == [200, 200, 429]
    assert [found[0][1][f"x-ratelimit-{name}"] for name in ("remaining", "used", "reset")] == [
        "1.0",
        "1",
        "10",
    ]
    clock.advance(10)
    assert [status for status, _, _ in await answers(sandbox, 1)] == [200]
    assert sandbox.quota.peak == 3


async def test_text_is_escaped_unless_raw_json_is_asked_for(sandbox):
    sandbox.people.post("sandbox", "Q&A")
    assert '"Q&amp;A"' in (await answers(sandbox, 1, "/r/sandbox/new"))[0][2]
    assert '"Q&A"' in (await answers(sandbox, 1, "/r/sandbox/new?raw_json=1"))[0][2]


async def test_a_write_stored_before_a_500_is_doubled_by_the_librarys_retry(sandbox, post):
    sandbox.faults.inject("stored_then_error", "/api/comment")
    await post.reply("Hello")
    assert [reply.text for reply in sandbox.replies] == ["Hello", "Hello"]


async def test_a_write_can_be_stored_and_never_answered(sandbox, post):
    sandbox.faults.inject("stored_then_hang")
    replying = asyncio.create_task(post.reply("Hello"))
    await post.load()
    while not sandbox.replies:  # The read above is not a write, so it passes.
        await post.load()
    assert not replying.done()
    sandbox.faults.clear()
    await replying
    assert [request.status for request in sandbox.requests if request.path == "/api/comment"] == [504, 200]


@pytest.mark.parametrize(
    ("fault", "error", "stored"),
    [
        ("disconnect", RequestException, 0),
        ("stored_then_disconnect", RequestException, 1),
        ("html", RequestException, 0),
        ("ratelimit", RedditAPIException, 0),
    ],
)
async def test_a_fault_strikes_once_as_the_library_knows_it(sandbox, post, fault, error, stored):
    sandbox.faults.inject(fault, "/api/comment")
    with pytest.raises(error):
        await post.reply("Hello")
    await post.reply("Again")
    assert [reply.text for reply in sandbox.replies] == ["Hello"] * stored + ["Again"]


@pytest.mark.parametrize(("fault", "retry_after"), [("too_many", "5"), ("too_many_bare", None)])
async def test_a_429_comes_with_or_without_headers(sandbox, post, fault, retry_after):
    sandbox.faults.inject(fault)
    with pytest.raises(TooManyRequests) as caught:
        await post.load()
    assert caught.value.retry_after == retry_after


async def test_an_outage_lasts_by_the_sandboxs_clock(sandbox, post, clock):
    sandbox.faults.outage(for_s=HOUR)
    clock.advance(HOUR - 1)
    with pytest.raises(ServerError, match="503"):
        await post.load()
    clock.advance(1)
    await post.load()
    assert sandbox.faults.counts == {"unavailable": 3}


async def test_random_failures_keep_their_rate_and_follow_the_seed(clock):
    runs = []
    for seed in (1, 1, 2):
        async with Sandbox([], clock, seed=seed) as sandbox:
            sandbox.faults.at_random(0.2, ("error", "too_many"), "/me")
            runs.append([status for status, _, _ in await answers(sandbox, 150)])
    assert runs[0] == runs[1] != runs[2]
    assert set(runs[0]) == {200, 429, 500}
    assert runs[0].count(200) == pytest.approx(120, abs=15)


def test_a_misspelt_fault_is_refused(clock):
    with pytest.raises(ValueError, match="eror"):
        Sandbox([], clock).faults.inject("eror")
