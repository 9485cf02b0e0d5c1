import re
from pathlib import Path

import pytest

from bot.config.community import CommunitySettings
from bot.config.root import Config, load_config
from bot.config.secrets import load_secrets
from pipeline.errors import UpdraftError

SHIPPED = Path(__file__).parents[2] / "config.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "config.toml")

    return load


def test_the_shipped_file_shows_the_real_defaults(load, tmp_path):
    uncommented = re.sub(r"^# (\w+ = |\[)", r"\1", SHIPPED.read_text(), flags=re.MULTILINE)
    assert load(uncommented) == Config(
        data_dir=tmp_path / "data", subreddits={"example": CommunitySettings()}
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
        ("[reddit", "not valid TOML.*"),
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
        secrets.require_account()


def test_no_break_spaces_from_a_web_page_count_as_spaces(tmp_path):
    (tmp_path / "config.toml").write_text('log_level =\N{NO-BREAK SPACE}"debug"', encoding="utf-8")
    assert load_config(tmp_path / "config.toml").log_level == "debug"
