import json

import pytest
from typer.testing import CliRunner

from bot.cli import app
from pipeline import forgetting
from pipeline.clock import DAY, MINUTE
from pipeline.errors import UpdraftError
from pipeline.generated import generate
from pipeline.ledger import communities
from pipeline.ledger.tally import tally
from tests.support.daemon import until


@pytest.fixture
def forget(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UPDRAFT_REDIS_URL", raising=False)
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", str(tmp_path))

    def invoke(*arguments, answer=""):
        command = ["forget", "--json", "--data-dir", str(data_dir), *arguments]
        return CliRunner().invoke(app, command, input=answer, catch_exceptions=False)

    return invoke


def test_a_user_loses_their_text_and_record_and_no_one_else_does(trained, ledger, forget):
    theirs = ledger.value("SELECT count(*) FROM texts WHERE author = 'user_001'")
    texts = ledger.value("SELECT count(*) FROM texts")
    assert json.loads(forget("--user", "/u/User_001").stdout) == {
        "u/user_001": {"texts": theirs, "records": 1}
    }
    assert 0 < ledger.value("SELECT count(*) FROM texts") == texts - theirs < texts


def test_everything_goes_only_once_confirmed(trained, ledger, forget):
    assert forget("--everything", answer="n").exit_code == 1
    assert communities.held(ledger) == {"sandbox"}
    forget("--everything", answer="y")
    tables = [name for (name,) in ledger.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    left = {table for table in tables if ledger.value(f"SELECT count(*) FROM {table}")}
    assert left <= {"meta", "layouts", "erasures", "sqlite_sequence"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "just one of"),
        (("--user", "a", "--subreddit", "sandbox"), "just one of"),
        (("--user", "u/ "), "empty"),
        (("--user", ""), "empty"),
        (("--subreddit", "sandbx"), "nothing of r/sandbx"),
    ],
)
def test_an_unclear_request_erases_nothing(trained, ledger, forget, arguments, message):
    with pytest.raises(UpdraftError, match=message):
        forget(*arguments, "--yes")
    assert tally(ledger).ingested == ledger.value("SELECT count(*) FROM texts") > 0


async def test_a_running_daemon_writes_back_no_weights_and_no_model_in_training(
    daemon, sandbox, ledger, clock, monkeypatch
):
    sandbox.add(generate(days=8, posts_per_day=100, comments_per_post=0, start=clock.now()))
    clock.advance(8 * DAY)
    monkeypatch.setattr("pipeline.models.schedule.trainings_due", lambda *_: [])
    async with daemon(names=["sandbox"]) as simulation:
        trainer = simulation.daemon.trainer
        await simulation.advance(DAY)  # It learns from what settles, and has not saved that yet.
        monkeypatch.undo()
        await trainer.plan()
        await until(lambda: trainer.job)
        forgetting.forget_community(ledger, "sandbox", clock.now())
        await simulation.finish_training()
        await simulation.advance(MINUTE)
    assert not ledger.rows("SELECT 1 FROM weights UNION SELECT 1 FROM models UNION SELECT 1 FROM items")
