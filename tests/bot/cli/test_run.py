import asyncio
import json
import os
import signal
import sys

import pytest

from bot.forums.reddit.sandbox import Sandbox
from pipeline.clock import WallClock
from pipeline.ledger import origin
from tests.support.daemon import shown_post, until

APPROVED = "[reddit]\napi_access_approved = true\ntraining_permitted = true\n"


async def start(tmp_path, config, **secrets):
    (tmp_path / "config.toml").write_text(config)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("UPDRAFT_")}
    environment |= {f"UPDRAFT_{key.upper()}": value for key, value in secrets.items()}
    environment |= {"UPDRAFT_SECRETS_DIR": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    with (tmp_path / "log").open("w") as log:
        return await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", "run", cwd=tmp_path, env=environment, stderr=log
        )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "No community is configured"),
        ("[reddit]\napi_access_approved = true\n[subreddits.python]", "set training_permitted to true"),
        (f"{APPROVED}[subreddits.python]", "Set operator"),
        (f"{APPROVED}operator = 'someone'\n[subreddits.python]", "holds a demo"),
    ],
)
async def test_run_says_why_it_will_not_start(tmp_path, config, message):
    origin.mark(tmp_path / "data", "generated")
    process = await start(tmp_path, config)  # With no credentials, it could reach nothing in any case.
    assert await process.wait() == 1
    assert message in (tmp_path / "log").read_text()


@pytest.mark.usefixtures("trained")
async def test_the_real_process_flairs_a_post_logs_no_secret_and_stops_on_sigterm(tmp_path):
    async with Sandbox([], WallClock(), communities=["sandbox"]) as sandbox:
        post = shown_post(sandbox)
        sandbox.faults.inject("disconnect", "access_token")
        config = f"""
            log_level = "debug"
            dashboard.port = 0
            forecast.encoder = ""
            subreddits.sandbox.public_without_encoder = true
            reddit.sandbox_url = "{sandbox.url}"
            subreddits.sandbox.flair = {{ enabled = true, threshold = 0 }}"""
        secrets = {
            key: getattr(sandbox, key) for key in ("client_id", "client_secret", "username", "password")
        }
        process = await start(tmp_path, config, **secrets)
        await until(lambda: sandbox.flairs or process.returncode is not None)
        process.send_signal(signal.SIGTERM)
        assert await process.wait() == 0
    log = (tmp_path / "log").read_text()
    events = [json.loads(line)["event"] for line in log.splitlines() if not line.startswith("import time:")]
    assert [flair.name for flair in sandbox.flairs] == [post]
    assert events.index("action.done") < events.index("daemon.stopped")
    assert not any(secret in log for secret in (sandbox.password, sandbox.client_secret, "bearer"))
    imported = {line.rsplit("|")[-1].strip() for line in log.splitlines()}
    assert imported & {"asyncpraw", "gensim", "polars"} == {"asyncpraw"}
