import asyncio
import gzip
import json
import os
import socket
import time
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from typer.testing import CliRunner

from bot.cli import app
from pipeline.clock import HOUR, WallClock
from pipeline.ledger import Ledger
from pipeline.ledger.connection import stored_format

EVERYTHING = """
commands = true
flair = { enabled = true, template_id = "hot" }
reply.enabled = true
breakout.send_to = ["modmail", "report"]
digest.send_to = ["wiki"]
"""


class ShiftedClock(WallClock):
    ahead_s = 0

    def now(self):
        return time.time() + self.ahead_s


@pytest.fixture
def clock():
    return ShiftedClock()


@pytest.fixture
def doctor(sandbox, tmp_path, monkeypatch):
    """Runs the command against the sandbox, and gives what failed, by check."""
    monkeypatch.chdir(tmp_path)
    for key in [key for key in os.environ if key.startswith("UPDRAFT_")]:
        monkeypatch.delenv(key)
    sandbox.subreddits["sandbox"].templates["hot"] = "Hot"
    account = {key: getattr(sandbox, key) for key in ("client_id", "client_secret", "username", "password")}

    async def run(settings="", *options, head=f'reddit.sandbox_url = "{sandbox.url}"', **secrets):
        Path("config.toml").write_text(f"{head}\n[subreddits.sandbox]\n{settings}")  # noqa: ASYNC240 (tiny)
        given = account | {"secrets_dir": str(tmp_path)} | secrets
        environment = {f"UPDRAFT_{key.upper()}": value for key, value in given.items()}
        done = await asyncio.to_thread(
            CliRunner().invoke, app, ["doctor", "--json", *options], env=environment, catch_exceptions=False
        )
        failed = [each for each in json.loads(done.stdout)["checks"] if each["status"] == "failed"]
        assert done.exit_code == bool(failed)
        assert all(each["fix"] for each in failed)
        assert not any(
            secret in done.output for secret in (sandbox.password, sandbox.client_secret, "hunter2")
        )
        return {each["check"]: f"{each['detail']} {each['fix']}" for each in failed}

    return run


async def test_a_sound_setup_passes_and_nothing_is_written_anywhere(doctor, sandbox, redis_server, tmp_path):
    assert await doctor(EVERYTHING, redis_url=redis_server.url) == {}
    assert {each.path for each in sandbox.requests if each.method == "POST"} == {"/api/v1/access_token"}
    assert not (tmp_path / "data").exists()
    with redis_server.client() as client:
        assert client.keys() == []


async def test_only_what_the_enabled_actions_lack_is_named(doctor, sandbox):
    sandbox.oauth.scopes = ["identity", "read", "flair", "modflair"]
    sandbox.subreddits["sandbox"].moderators[sandbox.username] = ["flair", "wiki"]
    assert await doctor("flair.enabled = true") == {}
    failed = await doctor(EVERYTHING.replace('"hot"', '"cold"'))
    assert set(failed) == {"scopes", "r/sandbox reply", "r/sandbox modmail", "r/sandbox flair templates"}
    assert "modposts (for reply)" in failed["scopes"]
    assert "hot (Hot)" in failed["r/sandbox flair templates"]
    del sandbox.subreddits["sandbox"].moderators[sandbox.username]
    assert "not a moderator" in (await doctor("flair.enabled = true"))["r/sandbox flair"]


async def test_bad_credentials_and_a_misspelt_subreddit_are_told_apart(doctor):
    assert "rejects the credentials" in (await doctor(password="hunter2"))["credentials"]
    assert "UPDRAFT_CLIENT_ID" in (await doctor(client_id=""))["credentials"]
    assert list(await doctor("[subreddits.sandbxo]")) == ["r/sandbxo"]
    assert "Did you mean enabled" in (await doctor("flair.enabeld = true"))["config"]


async def test_reddit_is_not_contacted_until_the_config_states_approved_access(doctor, monkeypatch):
    monkeypatch.setattr("bot.doctor.Reddit", lambda *_: pytest.fail("Reddit would have been contacted"))
    assert "api_access_approved" in (await doctor(EVERYTHING, head=""))["config"]


async def test_each_local_fault_is_reported_in_one_run(doctor, tmp_path):
    with Ledger(tmp_path / "data") as ledger:
        path = ledger.path
    path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        redis_url = f"redis://:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        failed = await doctor(
            'trouble.send_to = ["apprise"]',
            redis_url=redis_url,
            dashboard_host="0.0.0.0",
            notice_urls="hunter2",
        )
    assert set(failed) == {"ledger", "Redis", "dashboard", "apprise", "notices"}


async def test_test_messages_go_only_on_request_and_a_dead_webhook_fails(doctor, sandbox):
    heard = []

    async def hook(request):
        heard.append((await request.json())["title"])
        return web.Response(status=404 if "hunter2" in request.path else 200)

    async with RawTestServer(hook) as server:
        good, dead = (f"json://127.0.0.1:{server.port}/{path}" for path in ("good", "hunter2"))
        settings, urls = (
            'breakout.send_to = ["modmail", "apprise"]',
            {"alert_urls": f"{good} {dead}", "notice_urls": good},
        )
        assert (await doctor(settings, **urls), heard, sandbox.modmail) == ({}, [], [])
        assert list(await doctor(settings, "--send-test", **urls)) == ["r/sandbox apprise 2"]
    assert heard == ["Updraft test"] * 3
    assert [mail.subject for mail in sandbox.modmail] == ["Updraft test"]


async def test_a_host_clock_that_is_hours_ahead_fails(doctor, clock):
    clock.ahead_s = -2 * HOUR
    assert "120 minutes ahead" in (await doctor())["clock"]


async def test_an_encoder_that_cannot_be_loaded_is_named(doctor, sandbox, tmp_path):
    head = f'reddit.sandbox_url = "{sandbox.url}"\nforecast.encoder = "{tmp_path}"'
    assert "nothing public is written" in (await doctor(head=head))["encoder"]


async def test_a_redis_that_may_evict_the_queue_fails(doctor, redis_server):
    with redis_server.client() as client:
        client.config_set("maxmemory", "100mb")
        client.config_set("maxmemory-policy", "allkeys-lru")
    assert "noeviction" in (await doctor(redis_url=redis_server.url))["Redis"]


async def test_an_earlier_releases_ledger_is_left_as_it_is(doctor, tmp_path):
    fixture = Path(__file__).parents[2] / "pipeline/ledger/format_1.sqlite3.gz"
    path = tmp_path / "data/ledger.sqlite3"
    path.parent.mkdir()
    path.write_bytes(gzip.decompress(fixture.read_bytes()))
    assert await doctor() == {}
    assert stored_format(path) == 1
