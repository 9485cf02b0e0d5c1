import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.config.root import Config, load_config
from bot.daemon.health import Heartbeat, beat
from pipeline.ledger.tally import tally

SHIPPED = Path(__file__).parents[3] / "config.toml"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def updraft(*arguments, **options):
    return CliRunner().invoke(app, [str(each) for each in arguments], **options)


def test_init_with_no_terminal_writes_the_shipped_config_and_states_no_approval():
    assert updraft("init").exit_code == 0
    assert Path("config.toml").read_text() == SHIPPED.read_text()
    assert not load_config(None).reddit.api_access_approved


def test_init_fills_in_what_it_is_told_and_the_commented_keys_work_where_they_stand(tmp_path):
    options = [
        "--subreddit",
        "r/Python",
        "--subreddit",
        "reddit.com",
        "--operator",
        "u/me",
        "--api-access-approved",
    ]
    assert updraft("init", *options, "--config", "etc/bot.toml", "--data-dir", 'my "data"').exit_code == 0
    path = tmp_path / "etc/bot.toml"
    path.write_text(path.read_text().replace("# enabled = false", "enabled = true"))
    config = load_config(path)
    assert [(name, each.flair.enabled) for name, each in config.followed.items()] == [
        ("python", True),
        ("reddit.com", False),
    ]
    assert (config.reddit.operator, config.reddit.api_access_approved, config.reddit.training_permitted) == (
        "me",
        True,
        False,
    )
    assert config.data_dir.resolve() == tmp_path / 'my "data"'


def test_init_replaces_an_edited_config_only_when_forced_and_never_with_a_bad_one():
    updraft("init")
    assert updraft("init", "--subreddit", "python").exit_code == 0
    written = Path("config.toml").read_text()
    assert "already exists" in str(updraft("init", "--subreddit", "rust").exception)
    assert "not the name of one community" in str(updraft("init", "--force", "--subreddit", "a+b").exception)
    assert Path("config.toml").read_text() == written
    assert updraft("init", "--force", "--subreddit", "rust").exit_code == 0
    assert list(load_config(None).subreddits) == ["rust"]


def test_status_reports_the_ledger_without_loading_numpy(seasoned):
    command = [sys.executable, "-X", "importtime", "-m", "bot", "status", "--json"]
    done = subprocess.run([*command, "--data-dir", seasoned.ledger.data_dir], capture_output=True, check=True)
    found = json.loads(done.stdout)
    assert found["state"] == "stopped"
    assert found["subreddits"]["sandbox"]["counts"]["settled"] == tally(seasoned.ledger).settled > 0
    imported = {line.rsplit(b"|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {b"msgspec", b"numpy", b"aiohttp", b"redis"} == {b"msgspec"}


@pytest.mark.parametrize(
    ("silent_s", "code", "words"), [(0, 0, "Ok"), (3600, 1, "no heartbeat for 60 minutes")]
)
def test_status_fails_when_the_daemon_has_died(ledger, silent_s, code, words):
    beat(ledger, Heartbeat(at=time.time() - silent_s, started_at=0, quota=1000, quota_left=1000))
    done = updraft("status", "--data-dir", ledger.data_dir)
    assert (done.exit_code, words in done.stdout) == (code, True)


def test_init_inherits_nothing_from_an_earlier_one():
    updraft("init", "--subreddit", "tea", "--operator", "me", "--api-access-approved", "--training-permitted")
    assert updraft("init", "--config", "other.toml").exit_code == 0
    assert load_config(Path("other.toml")) == Config()


def test_init_for_an_instance_states_permission_for_that_forum_alone():
    names = ["--community", "Tea", "--community", "!maps@b.example"]
    updraft(
        "init", "--instance", "piefed.example", *names, "--operator", "me@a.example", "--training-permitted"
    )
    config = load_config(None)
    config.require_runnable()
    assert list(config.followed) == ["tea@piefed.example", "maps@b.example"]
    assert not config.reddit.training_permitted


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("", "add a section for each community"),
        ("--instance piefed.example --community tea", "needs no account"),
        ("--subreddit tea", "account in .env"),
        ("--subreddit tea --config etc/bot.toml", "`updraft doctor --config etc/bot.toml`"),
    ],
)
def test_init_names_the_next_step_for_what_it_wrote(options, advice):
    assert advice in updraft("init", *options.split()).stdout


@pytest.mark.parametrize("group", [[], ["study"]])
def test_help_cuts_no_summary_of_a_command_short(group):
    listed = updraft(*group, "--help", terminal_width=78).stdout.split("Commands:")[1]
    assert "..." not in listed


def test_help_loads_no_slow_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", "--help"], capture_output=True, check=True
    )
    imported = {line.rsplit(b"|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {b"typer", b"numpy", b"pydantic", b"structlog"} == {b"typer"}
