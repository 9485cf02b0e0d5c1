import re
from pathlib import Path

import pytest

from bot.config.community import CommunitySettings
from bot.config.root import Config, load_config
from bot.config.secrets import load_secrets
from pipeline.errors import UpdraftError

SHIPPED = Path(__file__).parents[2] / "config.toml"
INSTANCE = {"url": "https://piefed.example"}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "config.toml")

    return load


def test_the_shipped_file_shows_the_real_defaults(load, tmp_path):
    uncommented = re.sub(r"^# (\w+ = |\[)", r"\1", SHIPPED.read_text(), flags=re.MULTILINE)
    assert load(uncommented.replace('\nurl = ""', f'\nurl = "{INSTANCE["url"]}"')) == Config(
        data_dir=tmp_path / "data", instance=INSTANCE, communities={"example": CommunitySettings()}
    )


def test_nothing_is_written_to_a_subreddit_by_default():
    assert [channel.enabled for channel in CommunitySettings().channels.values()] == [False] * len(
        CommunitySettings().channels
    )


def test_a_name_may_be_spelled_as_people_do_in_a_file_saved_by_notepad(load):
    assert list(load('[subreddits."/r/Python/"]\r\n', "utf-8-sig").subreddits) == ["python"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[forecast]\nsetle_after = '1h'", "forecast.setle_after: unknown key. Did you mean settle_after?"),
        ("[forecast]\nsettle_after = 24", "forecast.settle_after: give a number and a unit"),
        ("[subreddits.python]\nthreshold = 1", "belongs in another section"),
        ("[subreddits.python]\nflair = true", r"write \[subreddits.python.flair\]"),
        ("[subreddits.python.flair]\nthreshold = 60", "subreddits.python.flair.threshold: .* less than"),
        (f"[subreddits.python.flair]\ntext = '{'x' * 60} $score'", "the limit is 64"),
        ("[subreddits.python.reply]\ntext = '$title'", r"\$title is not one of"),
        ("[subreddits.python.breakout]\ntext = '{percent}%'", r"write \{percent\} as \$percent"),
        ("[subreddits.python.trouble]\ntext = '$comments'", r"\$comments is not one of"),
        ("[subreddits.python.trouble]\nsend_to = ['wiki']", "choose among apprise, modmail, report"),
        ("[subreddits.python.breakout]\nprecision = 70", "breakout.precision: .* less than 1"),
        ("[subreddits.python]\ncomments = false\ntrouble.send_to = 'report'", "needs comments = true"),
        ("forecast.read_at = ['10m']\nsubreddits.python.overlooked.per_day = 1", "overlooked needs an age"),
        ("[subreddits.python.flair]\ntiers = [{ threshold = 0.5, text = 'Hot' }]", "a higher threshold"),
        ("[subreddits.'one+two']", "not the name of one community"),
        ("[subreddits.'r/All']", "r/all mixes many subreddits"),
        ("forecast.read_at = ['10m', '2d']", "read_at: .* less than settle_after"),
        ("data_dir = '~no-such-user/data'", "data_dir: .*home"),
        ("[subreddits.Python]\n[subreddits.python]", "given twice"),
        ("subreddits = ['python']", "a section of its own"),
        ("[reddit]\nsandbox_url = 'https://reddit.example'", "on this machine"),
        ("[communities.tea]", r"needs a url under \[instance\]"),
        ("[subreddits.'tea@piefed.example']", r"belongs under \[communities\]"),
        (
            "instance.url = 'https://a.example'\n[communities.tea]\n[communities.'tea@a.example']",
            "given twice",
        ),
        ("[instance]\npassword = 'x'", "Set UPDRAFT_INSTANCE_PASSWORD"),
        ("forecast.encoder = ''\n[subreddits.tea.flair]\nenabled = true", "public_without_encoder = true"),
        ("[reddit", "not valid TOML.*"),
        ("[reddit]\n[reddit]", "line 2.*under one heading"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UpdraftError, match=message):
        load(text)


def test_a_secret_in_the_file_is_refused_without_being_repeated(load):
    with pytest.raises(UpdraftError, match="UPDRAFT_PASSWORD") as caught:
        load("[reddit]\npassword = 'hunter2'")
    assert "hunter2" not in str(caught.value)


def test_secrets_come_from_variables_then_dotenv_then_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", str(tmp_path))
    monkeypatch.setenv("UPDRAFT_CLIENT_ID", "from a variable")
    monkeypatch.setenv("UPDRAFT_PASSWORD", "")
    (tmp_path / ".env").write_text("UPDRAFT_CLIENT_ID=outranked\nUPDRAFT_USERNAME=from_dotenv\nOTHER=1\n")
    (tmp_path / "UPDRAFT_PASSWORD").write_text("from a file\n")
    secrets = load_secrets()
    assert (secrets.client_id, secrets.username) == ("from a variable", "from_dotenv")
    assert secrets.password.get_secret_value() == "from a file"
    with pytest.raises(UpdraftError, match="Set UPDRAFT_CLIENT_SECRET, in"):
        secrets.require_reddit_account()


def test_no_break_spaces_from_a_web_page_count_as_spaces(tmp_path):
    (tmp_path / "config.toml").write_text('log_level =\N{NO-BREAK SPACE}"debug"', encoding="utf-8")
    assert load_config(tmp_path / "config.toml").log_level == "debug"


def test_a_subreddit_and_a_community_of_the_same_name_are_followed_apart(load):
    config = load(
        'instance.url = "https://piefed.example"\n[subreddits.tea]\n[communities.Tea]\n[communities."!tea@b.example"]'
    )
    assert {name: config.section_of(name) for name in config.followed} == {
        "tea": "subreddits.tea",
        "tea@piefed.example": "communities.tea",
        "tea@b.example": 'communities."tea@b.example"',
    }


def test_each_forum_needs_its_own_permission_to_train(load):
    instance = '[instance]\nurl = "https://piefed.example"\noperator = "ann"\n{}\n[communities.tea]'
    with pytest.raises(UpdraftError, match=r"admin of piefed\.example"):
        load("reddit.training_permitted = true\n" + instance.format("")).require_runnable()
    load(instance.format("training_permitted = true")).require_runnable()


@pytest.mark.parametrize("under_compose", [False, True])
@pytest.mark.parametrize("written", ["pa$s${HOME}$$", "'pa$s${HOME}$$'", '"pa$s${HOME}$$"  # A note'])
def test_a_secret_in_dotenv_keeps_its_dollar_signs(written, under_compose, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if under_compose:
        monkeypatch.setenv("UPDRAFT_RAW_ENV_FILE", "1")
        monkeypatch.setenv("UPDRAFT_PASSWORD", written)
    else:
        (tmp_path / ".env").write_text(f"UPDRAFT_PASSWORD={written}\n")
    assert load_secrets().password.get_secret_value() == "pa$s${HOME}$$"
