import stat

import pytest
from aiohttp import web

from bot.forums.base import DeferredError, Priority, RefusedError, SignedOutError, UnavailableError
from bot.forums.instance.adapter import Instance
from bot.forums.instance.dialects import dialect_of
from bot.forums.instance.schema import Software
from bot.logs import redacted
from pipeline.clock import HOUR, MINUTE
from tests.support.instance.state import PASSWORD
from tests.support.instance.views import LEMMY_1, LEMMY_19


async def poll(forum, after=None):
    return await forum.newest(f"gardening@{forum.name}", "post", limit=1, after=after, priority=Priority.POLL)


def sign_ins(server):
    return sum(request.endswith("login") for request in server.requests)


@pytest.mark.parametrize(
    ("name", "version", "dialect"),
    [
        ("PieFed", "1.7.0-dev", "piefed"),
        ("lemmy", "0.19.3-4-gabc", "lemmy-v3"),
        ("lemmy", "1.2.0", "lemmy-v4"),
    ],
)
def test_the_dialect_follows_from_nodeinfo(name, version, dialect):
    assert dialect_of(Software(name, version)).name == dialect


@pytest.mark.parametrize(("name", "version"), [("lemmy", "0.18.5"), ("mastodon", "4.3"), ("lemmy", "")])
def test_other_software_is_refused_by_name(name, version):
    with pytest.raises(RefusedError, match=f"runs {name} {version}"):
        dialect_of(Software(name, version))


@pytest.mark.parametrize("server", [LEMMY_19], indirect=True)
async def test_the_dialect_is_chosen_again_when_the_server_upgrades(server, forum):
    _, post = server.post(), server.post()
    page = await poll(forum)
    assert forum.flairer is None
    server.server = LEMMY_1
    with pytest.raises(UnavailableError):
        await poll(forum)
    assert [seen.item.name for seen in (await poll(forum, page.after)).snapshots] == [server.name(post)]
    assert forum.flairer is not None


@pytest.mark.parametrize("server", [LEMMY_19], indirect=True)
async def test_an_upgrade_is_noticed_even_if_no_request_fails(server, forum):
    server.server = LEMMY_1
    server.clock.advance(15 * MINUTE)
    await poll(forum)
    assert forum.session.dialect.name == "lemmy-v4"


async def test_the_user_agent_names_the_operator_and_secrets_are_concealed(server, forum):
    (agent,) = server.user_agents
    assert agent.startswith("updraft/")
    assert "the_operator" in agent
    assert redacted(" ".join([PASSWORD, *server.tokens])) == "[secret] [secret]"


async def test_restarts_share_one_sign_in_which_others_cannot_read(server, tmp_path):
    file = tmp_path / "token"
    for person in (server.bot, server.bot, server.bot, server.moderator):
        async with Instance(server.settings, person.name, PASSWORD, server.clock, file) as forum:
            assert await forum.sign_in() == f"{person.name}@{server.host}"
    assert sign_ins(server) == 2
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


async def test_a_revoked_token_is_replaced_and_the_write_is_made_once(server, forum):
    post = server.post()
    server.tokens.clear()
    await forum.reporter.report(server.name(post), "Look")
    assert (len(post.reports), sign_ins(server)) == (1, 1)


async def test_a_changed_password_is_not_tried_again_and_again(server, forum):
    server.tokens.clear()
    server.bot.password = "changed"
    for _ in range(60):
        with pytest.raises(SignedOutError):
            await forum.messenger.unread(0)
        server.clock.advance(MINUTE)
    assert sign_ins(server) <= 6
    server.bot.password = PASSWORD
    server.clock.advance(HOUR)
    assert await forum.messenger.unread(0) == []


@pytest.mark.parametrize("server", [LEMMY_19, LEMMY_1], indirect=True)
async def test_requests_stay_within_the_limit_that_the_server_publishes(server):
    server.limits["message"] = (12, MINUTE)
    began = server.clock.now()
    async with Instance(server.settings, "", "", server.clock) as forum:
        for _ in range(40):
            await poll(forum)  # The server would refuse one too many.
    assert len(server.requests) / (server.clock.now() - began) < 8 / MINUTE


async def test_a_slow_server_is_left_alone_for_half_of_the_time(server, forum):
    server.answer_s, began = 10, server.clock.now()
    for _ in range(20):
        await poll(forum)
    assert len(server.requests) * server.answer_s / (server.clock.now() - began) < 0.55


async def test_failures_are_followed_by_ever_longer_pauses(server, forum):
    await poll(forum)
    server.faults["GET post/list"] = [web.Response(status=503) for _ in range(9)]
    pauses = []
    for _ in range(9):
        with pytest.raises(UnavailableError):
            await poll(forum)
        pauses.append(round(forum.wait_s(Priority.ACT)))
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 120, 120]
    await poll(forum)
    assert forum.wait_s(Priority.ACT) == 0


async def test_a_request_to_wait_is_obeyed(server, forum):
    server.faults["GET post/list"].append(web.Response(status=429, headers={"Retry-After": "300"}))
    with pytest.raises(DeferredError) as raised:
        await poll(forum)
    assert raised.value.wait_s == forum.wait_s(Priority.ACT) == 300


async def test_a_redirect_is_not_followed(server, forum):
    server.faults["GET post/list"].append(web.Response(status=301, headers={"Location": "/elsewhere"}))
    with pytest.raises(RefusedError, match="redirects"):
        await poll(forum)
    assert "GET /elsewhere" not in server.requests


async def test_an_error_shows_no_more_than_the_first_line_of_a_reason(server, forum):
    reason = {"message": "Deadlock\n[parameters: a user's words]", "status": "Bad Request"}
    server.faults["GET post/list"].append(web.json_response(reason, status=400))
    with pytest.raises(UnavailableError, match=r"^Deadlock$"):
        await poll(forum)


@pytest.mark.parametrize("server", [LEMMY_19, LEMMY_1], indirect=True)
async def test_the_accounts_settings_are_saved_only_when_they_hide_something(server, forum):
    for languages in ([], [37], []):
        server.bot.languages = languages
        async with Instance(server.settings, server.bot.name, PASSWORD, server.clock) as restarted:
            await restarted.sign_in()
        assert server.bot.languages == []
    assert sum(request.startswith("PUT") for request in server.requests) == 1


@pytest.mark.parametrize("server", [LEMMY_19, LEMMY_1], indirect=True)
async def test_a_bot_that_only_reads_does_not_stay_a_visitor_once_its_token_lapses(server, forum):
    server.tokens.clear()
    server.clock.advance(HOUR)
    await poll(forum)
    assert list(server.tokens.values()) == [server.bot]
