"""`updraft explain`, as a user calls it."""

import asyncio
import json

import pytest
from typer.testing import CliRunner

from bot.cli import app
from pipeline.errors import UpdraftError
from pipeline.generated import START
from tests.support.instance.fixtures import HurriedClock
from tests.support.instance.server import StandIn
from tests.support.instance.views import PIEFED

DRAFT = ("--community", "sandbox", "--title", "I built a backyard telescope from scrap, and it works")


@pytest.fixture
def explain(seasoned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.toml").write_text("[forecast]\nencoder = ''\n")

    def run(*words):
        words = ["explain", *words, "--data-dir", str(seasoned.ledger.data_dir)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run


def test_a_draft_gets_its_chances_its_words_and_similar_posts(explain):
    found, shown = explain(*DRAFT, "--json"), explain(*DRAFT)
    assert 0 < found["p_busy"] < 1
    assert found["sensitive"] is False
    assert found["words_for"][0] in shown
    assert found["similar"][0]["title"] in shown
    assert "Busy thread" in shown


def test_a_sensitive_draft_is_marked(explain):
    words = ("--subreddit", "sandbox", "--title", "My father died")
    assert explain(*words, "--json")["sensitive"] is True
    assert "no public flair or reply" in explain(*words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*DRAFT, "--url", "not a link at all"], "not a link"),
        ([*DRAFT, "--outcome", "buried"], "a post has no chance of being buried"),
        (["https://i.redd.it/abc123.jpg"], "not a permalink"),
        (["https://piefed.example/post/12"], r"needs a url under \[instance\]"),
        (["https://www.reddit.com/r/sandbox/s/AbCd1234"], "needs api_access_approved"),
    ],
)
def test_what_cannot_be_explained_is_refused_by_its_cause(explain, words, cause):
    with pytest.raises(UpdraftError, match=cause):
        explain(*words)


async def test_a_share_link_is_followed_and_its_post_fetched(explain, sandbox, tmp_path, monkeypatch):
    with (tmp_path / "config.toml").open("a") as config:
        config.write(f"[reddit]\nsandbox_url = '{sandbox.url}'")
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", str(tmp_path))
    for name in ("client_id", "client_secret", "username", "password"):
        monkeypatch.setenv(f"UPDRAFT_{name.upper()}", getattr(sandbox, name))
    post = sandbox.people.post("sandbox")
    found = await asyncio.to_thread(explain, sandbox.people.share(post), "--json")
    assert found["name"] == post


async def test_an_instances_post_is_fetched_and_its_own_communitys_model_looked_for(explain, tmp_path):
    async with StandIn(PIEFED, HurriedClock(START)) as server:
        with (tmp_path / "config.toml").open("a") as config:
            config.write(f"[instance]\nurl = '{server.settings.url}'\noperator = 'me'")
        link = f"{server.settings.url}/post/{server.post().id}"
        with pytest.raises(UpdraftError, match=r"No model serves the posts of .?gardening@"):
            await asyncio.to_thread(explain, link)
        with pytest.raises(UpdraftError, match="does not show"):
            await asyncio.to_thread(explain, link + "99")
