import pytest
from asyncpraw.exceptions import RedditAPIException
from asyncprawcore import InsufficientScope, OAuthException, ResponseException

from pipeline.clock import DAY
from tests.support.sandbox import connect


async def test_a_refresh_token_logs_in(sandbox):
    async with connect(sandbox, username=None, password=None, refresh_token=sandbox.refresh_token) as praw:
        assert (await praw.user.me()).name == sandbox.username


@pytest.mark.parametrize(
    ("wrong", "error", "status"),
    [("password", OAuthException, 200), ("client_secret", ResponseException, 401)],
)
async def test_wrong_credentials_are_refused(sandbox, wrong, error, status):
    async with connect(sandbox, **{wrong: "wrong"}) as praw:
        with pytest.raises(error):
            await praw.user.me()
    assert [(request.status, request.params) for request in sandbox.requests] == [(status, {})]


async def test_an_app_without_an_account_can_read_but_not_write(sandbox):
    name = sandbox.people.post("sandbox")
    async with connect(sandbox, username=None, password=None) as praw:
        post = await praw.submission(name[3:])
        with pytest.raises(RedditAPIException, match="USER_REQUIRED"):
            await post.reply("Hello")


async def test_a_token_reaches_only_its_scopes(sandbox, praw):
    sandbox.oauth.scopes = ["identity"]
    await praw.user.me()
    with pytest.raises(InsufficientScope):
        await praw.get("/r/sandbox/new")


async def test_a_token_expires_after_a_day_and_is_renewed(sandbox, praw, clock):
    await praw.get("/api/v1/me")
    clock.advance(DAY)
    await praw.get("/api/v1/me")
    sandbox.faults.expire_tokens()
    await praw.get("/api/v1/me")
    assert [request.status for request in sandbox.requests] == [200, 200, 401, 200, 200, 401, 200, 200]


async def test_revoked_credentials_get_no_new_token(sandbox, praw):
    await praw.get("/api/v1/me")
    sandbox.faults.revoke_credentials()
    with pytest.raises(ResponseException, match="401"):
        await praw.get("/api/v1/me")
