import logging
import time

import pytest

from bot.actions.sign_in import LINK_LIFETIME_S
from bot.dashboard.teams import CACHE_S
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.ledger import actions, moderators
from tests.support.actions import NO_ENCODER
from tests.support.daemon import shown_post
from tests.support.dashboard import PAGES, TOKEN, change, form_token, html, words


@pytest.fixture
def start(serve, ledger):
    async def client(*arguments, **options):
        return (await serve(Engine(ledger, NO_ENCODER), *arguments, **options))[0]

    return client


def cookies_of(client):
    return {cookie.key: cookie.value for cookie in client.cookie_jar}


async def test_without_a_token_only_this_machines_own_names_are_answered(start):
    client = await start()
    for host in ("localhost:8470", "127.0.0.1", "[::1]:8470"):
        assert (await client.get("/", headers={"Host": host})).status == 200
    for headers in ({"Host": "rebound.example"}, {"Host": "localhost.example"}, {"X-Forwarded-For": "a"}):
        assert (await client.get("/", headers=headers)).status == 403


@pytest.mark.parametrize(
    "options",
    [
        {"interface": "0.0.0.0"},
        {"interface": "0.0.0.0", "token": "short"},
        {"dashboard": {"public_url": "https://bot.example"}},
    ],
)
async def test_a_dashboard_that_others_can_reach_is_locked_until_there_is_a_good_token(start, options):
    client, token = await start(**options), options.get("token", "")
    response = await client.get("/", headers={"Authorization": f"Bearer {token}"})
    assert (response.status, "UPDRAFT_DASHBOARD_TOKEN" in await response.text()) == (403, True)
    assert (await client.post("/", data={"token": token})).status == 403


async def test_the_token_opens_everything_and_is_never_sent_back_or_logged(hosted, connect, caplog):
    caplog.set_level(logging.DEBUG)
    async with hosted() as host:
        client = await connect(host.address)
        assert "state" in await html(client, "/healthz")
        for path in (*PAGES, "/metrics", "/item/t3_a", "/nothing", f"/?token={TOKEN}"):
            assert TOKEN not in await html(client, path, 401)
        for wrong in ("", "é", TOKEN[:-1]):
            assert (await client.post("/", data={"token": wrong})).status == 401
        assert (await client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})).status == 200
        response = await client.post("/record?r=other", data={"token": TOKEN})
        assert (response.status, response.url.path) == (200, "/record")
        assert TOKEN not in f"{response.history[0].headers}{await response.text()}{caplog.text}"


async def test_the_operators_session_leads_nowhere_but_here_and_lasts_a_month(start, monkeypatch):
    client = await start(token=TOKEN)
    here = str((await client.get("/")).url)
    response = await client.post(f"{here}/elsewhere.example", data={"token": TOKEN}, allow_redirects=False)
    assert response.headers["Location"] == "/elsewhere.example"
    ((name, value),) = cookies_of(client).items()
    client.cookie_jar.clear()
    assert (await client.get("/", cookies={name: value})).status == 200
    assert (await client.get("/", cookies={name: f"9{value}"})).status == 401
    later = time.time() + 31 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert (await client.get("/", cookies={name: value})).status == 401


async def test_a_link_survives_a_preview_works_once_and_expires(hosted, connect):
    async with hosted() as host:
        link, unused = await host.link_for("Ann"), await host.link_for("Bob")
        previewer, ann = await connect(host.address), await connect(host.address)
        assert (await previewer.head(link)).status == 200
        assert "sandbox" not in await html(previewer, link)
        await html(previewer, "/", 401)
        assert (await ann.post(link)).status == 200
        assert (await ann.post(link)).status == 200
        assert "has expired, or has been used" in await (await previewer.post(link)).text()
        ((name, secret),) = cookies_of(ann).items()
        assert (await previewer.get("/", cookies={name: unused.partition("=")[2]})).status == 401
        assert (await previewer.post(f"/sign-in?code={secret}")).status == 401
        await host.bot.advance(LINK_LIFETIME_S)
        assert (await previewer.post(unused)).status == 401
        stored = b"".join(path.read_bytes() for path in host.bot.context.config.data_dir.glob("ledger*"))
        assert secret.encode() not in stored


async def test_a_moderator_sees_nothing_of_another_community_on_any_route(hosted, sandbox):
    theirs = shown_post(sandbox, "other", title="Confidential turnips")
    async with hosted() as host:
        context = host.bot.context
        await host.bot.forecast(theirs, 0.9)
        context.health.fail("r/other wiki", "it went private", community="other")
        context.health.fail("backup", "no room in /srv/other")
        answer = actions.Intent(
            community="sandbox", channel="message", purpose="command", cause="", text="r/other is paused"
        )
        actions.record(context.ledger, answer, "paused", 0)
        ann, operator = await host.client_for("Ann"), await host.client_for(None)
        for path in (*PAGES, "/actions?q=turnips", f"/actions?q=redd.it/{theirs[3:]}", "/draft?title=Hello"):
            page = await html(ann, path)
            assert not [text for text in ("/other", "=other", "Confidential", theirs) if text in page], path
            elsewhere = f"{path}{'&' if '?' in path else '?'}r="
            assert await html(ann, f"{elsewhere}other", 404) == await html(ann, f"{elsewhere}absent", 404)
        assert await html(ann, f"/item/{theirs}?r=sandbox", 404) == await html(ann, "/item/t3_absent", 404)
        await html(ann, "/metrics", 403)
        assert (await change(ann, {"breakout.per_day": "9"}, "other"))[0] == 404
        assert host.settings("other").breakout.per_day == 5
        assert "Confidential turnips" in await words(operator, "/actions?r=other&q=turnips")
        assert "r/other is paused" in await words(operator, "/actions")
        assert "it went private" in await words(await host.client_for("Bob"), "/health")


async def test_someone_who_leaves_the_team_can_change_nothing_at_once_and_soon_sees_nothing(hosted, sandbox):
    async with hosted() as host:
        ann = await host.client_for("Ann")
        sandbox.people.dismiss("sandbox", "Ann")
        assert (await change(ann, {"breakout.per_day": "9"}))[0] == 401
        assert host.settings().breakout.per_day == 5
        bob = await host.client_for("Bob")
        sandbox.people.dismiss("other", "Bob")
        await host.bot.advance(CACHE_S)
        assert "no longer moderate" in await words(bob, "/", 401)


async def test_while_the_forum_is_down_moderators_are_kept_out_and_the_operator_is_not(hosted, sandbox):
    async with hosted() as host:
        ann = await host.client_for("Ann")
        sandbox.faults.outage(path="moderators")
        await host.bot.advance(2 * MINUTE)
        assert "cannot check what you moderate" in await words(ann, "/", 503)
        await html(await host.client_for(None), "/")


@pytest.mark.parametrize("person", ["Ann", None])
async def test_signing_out_makes_a_copy_of_the_cookie_useless(hosted, person):
    async with hosted() as host:
        client = await host.client_for(person)
        copy = cookies_of(client)
        assert (await client.post("/sign-out", data={"form_token": "guess"})).status == 200
        assert (await client.post("/sign-out", data={"form_token": await form_token(client)})).status == 401
        assert (await client.get("/", cookies=copy)).status == 401


async def test_a_form_needs_its_own_sessions_token_and_this_origin(hosted):
    async with hosted() as host:
        ann, bob = await host.client_for("Ann"), await host.client_for("Bob")
        fields = {"breakout.per_day": "9", "was:breakout.per_day": ""}
        for token in ({}, {"form_token": await form_token(bob)}):
            assert (await ann.post("/settings?r=sandbox", data=fields | token)).status == 403
        for headers in (
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert (await change(ann, {"breakout.per_day": "9"}, headers=headers))[0] == 403
            assert (await ann.post("/", data={"token": TOKEN}, headers=headers)).status == 403
        assert host.settings().breakout.per_day == 5
        assert (await change(ann, {"breakout.per_day": "9"}, headers={"Origin": host.address}))[0] == 200


async def test_a_moderators_name_goes_when_they_are_forgotten_or_the_retention_window_ends(hosted, clock):
    async with hosted() as host:
        ledger = host.bot.context.ledger
        ann, bob, operator = [await host.client_for(person) for person in ("Ann", "Bob", None)]
        await change(ann, {"breakout.per_day": "9"})
        await change(bob, {"breakout.per_day": "9"}, "other")
        assert moderators.forget(ledger, "Ann") == 2
        await html(ann, "/", 401)
        assert "By a moderator" in await words(operator, "/settings")
        moderators.expire(ledger, clock.now() + 31 * DAY, 30 * DAY)
        assert ledger.rows("SELECT person FROM sign_ins UNION SELECT person FROM setting_changes") == []
        assert host.settings("other").breakout.per_day == 9
