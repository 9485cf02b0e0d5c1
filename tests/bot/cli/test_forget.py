import json

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from bot.actions.excluded_authors import is_listed
from bot.cli import app
from bot.config.channels import ExcludeSettings
from pipeline import forgetting
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.items import Item
from pipeline.ledger import communities, overrides, registry
from pipeline.ledger.tally import tally
from tests.support.daemon import until
from tests.support.history import SETTINGS


@pytest.fixture
def forget(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UPDRAFT_REDIS_URL", raising=False)
    monkeypatch.setenv("UPDRAFT_SECRETS_DIR", str(tmp_path))

    def invoke(*arguments, answer=""):
        command = ["forget", "--json", "--data-dir", str(data_dir), *arguments]
        return CliRunner().invoke(app, command, input=answer, catch_exceptions=False)

    return invoke


@pytest.mark.parametrize("written", ["/u/User_001", "https://www.reddit.com/user/User_001/comments/"])
def test_a_user_loses_their_text_and_record_and_no_one_else_does(trained, ledger, forget, written):
    ledger.run("UPDATE texts SET title = 'Title ' || item, body = ''")  # Generated texts repeat one another.
    theirs = ledger.value("SELECT count(*) FROM texts WHERE author = 'user_001'")
    texts = ledger.value("SELECT count(*) FROM texts")
    assert json.loads(forget("--user", written).stdout) == {
        "u/user_001": {"texts": theirs, "quotes": 0, "records": 1, "exclusions": 0}
    }
    assert 0 < ledger.value("SELECT count(*) FROM texts") == texts - theirs < texts


def test_a_users_name_and_words_leave_other_peoples_replies_too(ledger, data_dir, forget):
    community, ann = "gardening@home.example", "wombat@home.example"
    said = [
        (ann, "Axolotls dislike marzipan"),
        ("b", "> dislike marzipan\n\nNo."),
        ("c", f"@{ann} hi"),
        ("d", "Kept"),
    ]
    comments = [
        Item(f"home.example/comment/{n}", "home.example", community, "comment", n, by, body=body, post="p")
        for n, (by, body) in enumerate(said)
    ]
    Engine(ledger, SETTINGS).forecast(comments, 9)
    erased = json.loads(forget("--user", "https://home.example/u/Wombat").stdout)
    assert erased == {f"@{ann}": {"texts": 1, "quotes": 2, "records": 0, "exclusions": 0}}
    held = b"".join(path.read_bytes() for path in data_dir.iterdir()).lower()
    assert [word for word in (b"wombat", b"marzipan", b"kept") if word in held] == [b"kept"]
    assert f"!{community}" in json.loads(forget("--community", "gardening", "--yes").stdout)


@pytest.mark.parametrize(
    ("person", "entry"),
    [
        ("wombat", "u/Wombat"),
        ("wombat", "quoll, Wombat"),
        ("wombat", "https://www.reddit.com/user/Wombat/"),
        ("wombat@home.example", "@Wombat@home.example"),
        ("wombat@home.example", "wombat"),
    ],
)
def test_an_excluded_authors_name_is_erased_and_they_stay_excluded(ledger, data_dir, forget, person, entry):
    key, entries = overrides.EXCLUDED_AUTHORS, ["numbat", entry]
    change = overrides.SettingChange(0, None, key, "numbat", ", ".join(entries))
    overrides.replace(ledger, "sandbox", {key: entries}, [change])
    (counts,) = json.loads(forget("--user", person).stdout).values()
    assert counts["exclusions"] == 2
    assert b"wombat" not in b"".join(path.read_bytes() for path in data_dir.iterdir()).lower()
    kept = ExcludeSettings(authors=overrides.stored(ledger, "sandbox")[key]).authors
    assert is_listed(person, kept)
    assert kept[0] == overrides.change_log(ledger, "sandbox", 1)[0].old == "numbat"
    namesakes = sum(is_listed(f"user_{number}", kept) for number in range(10_000))
    assert 10 < namesakes < 100


def test_forgetting_someone_unknown_says_that_nothing_matched(trained, data_dir, forget):
    result = CliRunner().invoke(app, ["forget", "--user", "nobody", "--data-dir", str(data_dir)])
    assert result.stdout.startswith("Nothing matched u/nobody")


def test_what_a_replay_left_at_a_power_cut_is_erased(trained, data_dir, forget):
    left = data_dir / "replay-abcdefgh"
    left.mkdir()
    (left / "ledger.sqlite3").write_text("words")
    forget("--everything", "--yes")
    assert not left.exists()


def test_everything_goes_only_once_confirmed(trained, ledger, forget):
    assert forget("--everything", answer="n").exit_code == 1
    assert communities.held(ledger) == {"sandbox"}
    forget("--everything", answer="y")
    tables = [name for (name,) in ledger.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    left = {table for table in tables if ledger.value(f"SELECT count(*) FROM {table}")}
    assert left <= {"meta", "layouts", "erasures", "sqlite_sequence"}


def test_forgetting_everything_says_so_when_there_is_no_community(ledger, data_dir, forget):
    result = CliRunner().invoke(app, ["forget", "--everything", "--data-dir", str(data_dir)])
    assert result.stdout.startswith("The ledger held no community.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "just one of"),
        (("--user", "a", "--subreddit", "sandbox"), "just one of"),
        (("--user", "u/ "), "empty"),
        (("--user", ""), "empty"),
        (("--user", "https://example.org/people?id=3"), "neither"),
        (("--subreddit", "sandbx"), "nothing of r/sandbx"),
    ],
)
def test_an_unclear_request_erases_nothing(trained, ledger, forget, arguments, message):
    with pytest.raises(UpdraftError, match=message):
        forget(*arguments, "--yes")
    assert tally(ledger).ingested == ledger.value("SELECT count(*) FROM texts") > 0


async def test_a_running_daemon_writes_back_no_weights_and_no_model_in_training(
    trained, daemon, sandbox, ledger, clock, monkeypatch
):
    sandbox.people.post("sandbox")
    async with daemon(names=["sandbox"]) as simulation:
        trainer = simulation.daemon.trainer
        await simulation.advance(DAY + MINUTE)  # The post settles, so the engine holds weights in memory.
        await simulation.finish_training()
        registry.withdraw(ledger, "sandbox", "post", "retired")
        jobs = [registry.TrainingJob("sandbox", "post", clock.now(), "request")]
        monkeypatch.setattr("pipeline.models.schedule.trainings_due", lambda *_: [jobs.pop()] if jobs else [])
        await trainer.plan()
        await until(lambda: trainer.job)
        forgetting.forget_community(ledger, "sandbox", clock.now())
        await simulation.finish_training()
        await simulation.advance(MINUTE)
    for table in ("weights", "weight_updates", "models", "items"):
        assert not ledger.rows(f"SELECT 1 FROM {table}")


def test_a_model_that_learned_from_a_forgotten_community_leaves_service(trained, ledger, forget):
    card = replace(
        registry.champion(ledger, "sandbox", "post"), community="small", borrowed_from=("sandbox",)
    )
    name = registry.add(ledger, card, b"weights").name
    assert json.loads(forget("--community", "sandbox", "--yes").stdout)["r/sandbox"]["borrowing_models"] == 1
    assert registry.champion(ledger, "small", "post") is None
    assert not registry.artefact_of(ledger, name)
