import logging
import time

import pytest

from bot.daemon import probes
from pipeline.clock import DAY, WallClock
from pipeline.engine import Engine
from tests.support.history import SETTINGS

TOKEN = "correct-horse-battery-staple"


@pytest.fixture
def start(serve, ledger):
    async def client(*arguments, **options):
        routes = probes.routes(ledger.data_dir, WallClock())
        return (await serve(Engine(ledger, SETTINGS), *arguments, routes=routes, **options))[0]

    return client


async def test_without_a_token_only_this_machines_own_names_are_answered(start):
    client = await start()
    for host in ("localhost:8470", "127.0.0.1", "[::1]:8470"):
        assert (await client.get("/", headers={"Host": host})).status == 200
    for headers in ({"Host": "rebound.example"}, {"Host": "localhost.example"}, {"X-Forwarded-For": "a"}):
        assert [(await client.get(path, headers=headers)).status for path in ("/", "/metrics")] == [403, 403]


@pytest.mark.parametrize("token", ["", "short"])
async def test_beyond_loopback_all_but_healthz_is_locked_until_there_is_a_good_token(start, token):
    client = await start("0.0.0.0", token=token)
    response = await client.get("/", headers={"Authorization": f"Bearer {token}"})
    assert (response.status, "UPDRAFT_DASHBOARD_TOKEN" in await response.text()) == (403, True)
    assert (await client.post("/", data={"token": token})).status == 403
    assert (await (await client.get("/healthz")).json())["state"] == "stopped"


async def test_the_token_opens_the_pages_and_is_never_sent_back_or_logged(start, caplog):
    caplog.set_level(logging.DEBUG)
    client = await start(token=TOKEN)
    for path in ("/", "/metrics", "/item/t3_a", "/nothing", f"/?token={TOKEN}"):
        response = await client.get(path)
        assert (response.status, TOKEN in await response.text()) == (401, False)
    for wrong in ("", "é", TOKEN[:-1]):
        assert (await client.post("/", data={"token": wrong})).status == 401
        assert (await client.get("/", cookies={"updraft": f"9999999999.{wrong}"})).status == 401
    assert (await client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})).status == 200
    response = await client.post("/record", data={"token": TOKEN})
    assert (response.status, response.url.path) == (200, "/record")
    assert TOKEN not in f"{response.history[0].headers}{await response.text()}{caplog.text}"


async def test_signing_in_leads_nowhere_but_here_and_lasts_a_month(start, monkeypatch):
    client = await start(token=TOKEN)
    here = str((await client.get("/")).url)
    response = await client.post(f"{here}/elsewhere.example", data={"token": TOKEN}, allow_redirects=False)
    assert response.headers["Location"] == "/elsewhere.example"
    headers = {"Cookie": f"updraft={response.cookies['updraft'].value}"}
    client.cookie_jar.clear()
    assert (await client.get("/", headers=headers)).status == 200
    later = time.time() + 31 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert (await client.get("/", headers=headers)).status == 401
