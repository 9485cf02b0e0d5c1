import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.actions.excluded_authors import is_listed
from bot.cli import app
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.features.keys import keys_for
from pipeline.generated import START, generate
from pipeline.items import Item
from pipeline.ledger import Ledger, backups, communities, overrides, pauses
from pipeline.ledger.tally import tally
from tests.support.actions import wholly_paused
from tests.support.daemon import ALWAYS, shown_post
from tests.support.history import SETTINGS


def updraft(data_dir, *arguments, answer=""):
    command = [*map(str, arguments), "--data-dir", str(data_dir)]
    return CliRunner().invoke(app, command, input=answer, catch_exceptions=False)


async def test_a_backup_made_while_the_daemon_writes_is_whole(daemon, sandbox, data_dir, tmp_path, clock):
    def back_up(path):
        with Ledger(data_dir) as ledger:
            backups.back_up(ledger, path)
        return path

    sandbox.add(generate(days=1, posts_per_day=200, start=clock.now() + 1))
    with ThreadPoolExecutor(1) as pool:
        async with daemon() as simulation:
            made = []
            for hours in range(8):
                made.append(pool.submit(back_up, tmp_path / f"{hours}.sqlite3"))
                await simulation.advance(DAY / 8)
    counts = []
    for path in (future.result() for future in made):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        updraft(tmp_path / path.stem, "restore", path)
        with Ledger(tmp_path / path.stem) as ledger:
            counts.append(tally(ledger).ingested)
            tables = ("items", "items JOIN features USING (block)")
            assert {ledger.value(f"SELECT count(*) FROM {table}") for table in tables} == {counts[-1]}
    assert counts[-1] > 0


async def test_a_restored_daemon_catches_up_and_repeats_nothing(
    daemon, sandbox, trained, data_dir, tmp_path, clock, monkeypatch
):
    file, posts = tmp_path / "backup.sqlite3", [shown_post(sandbox, title="Axolotl", author="Wombat")]
    sandbox.faults.inject("error", "/api/comment")  # So the backup holds an open intent.
    async with daemon(reply=ALWAYS) as simulation:
        updraft(data_dir, "backup", file)
        with pytest.raises(UpdraftError, match="Stop it first"):
            updraft(data_dir, "restore", file, "--yes")
        posts.append(shown_post(sandbox))
        await simulation.advance(MINUTE)
        await simulation.advance(MINUTE)
    for reply in sandbox.replies:  # Now only the ledger could tell that they were made.
        sandbox.people.delete(reply.name)
    assert not [word for word in (b"Axolotl", b"Wombat", b"user_0") if word in file.read_bytes()]
    (data_dir / "ledger.sqlite3").write_bytes(b"damaged")
    assert updraft(data_dir, "restore", file, answer="n").exit_code == 1
    with monkeypatch.context() as patch:
        patch.setattr("time.time", clock.now)
        updraft(data_dir, "restore", file, "--yes")
    clock.advance(MINUTE)
    posts.append(shown_post(sandbox))
    async with daemon(reply=ALWAYS) as simulation:
        await simulation.advance(DAY)
        assert tally(simulation.daemon.context.ledger).judged == 3
    # The first post's reply was in doubt at the backup, so it is never sent again.
    assert [reply.item.parent for reply in sandbox.replies] == posts[1:]


def test_a_backup_holds_every_row_but_what_users_wrote(trained, ledger, data_dir, tmp_path):
    Engine(ledger, SETTINGS).forecast(
        [Item("t3_new", "reddit", "sandbox", "post", START, "someone", "Words")], START
    )
    updraft(data_dir, "backup", tmp_path / "backup")
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence'"
        tables = [name for (name,) in ledger.rows(query)]
        copied = {table: backup.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
    changed = {table for table in tables if copied[table] != ledger.rows(f"SELECT * FROM {table}")}
    ((_, terms, keys),) = copied["pending"]
    assert (changed, copied["texts"], terms, any(keys)) == ({"texts", "pending", "counters"}, [], b"", False)
    authors = [author for (author,) in ledger.rows("SELECT DISTINCT author FROM texts")]
    guesses = set(keys_for(ledger.hash_key, "sandbox", "post", "author", authors).tolist())
    assert guesses & {key for (key,) in ledger.rows("SELECT key FROM counters")}
    assert copied["counters"]
    assert not guesses & {key for key, *_ in copied["counters"]}


def test_a_restore_keeps_what_moderators_chose_after_the_backup(trained, data_dir, tmp_path):
    updraft(data_dir, "backup", tmp_path / "backup")
    with Ledger(data_dir) as ledger:
        pauses.pause(ledger, "sandbox", START)
        ledger.run("INSERT INTO setting_overrides VALUES ('sandbox', 'flair.enabled', 'false')")
    assert "stays paused" not in updraft(data_dir, "restore", tmp_path / "backup", "--yes").stdout
    assert "stays paused" in updraft(tmp_path / "elsewhere", "restore", tmp_path / "backup").stdout
    with Ledger(data_dir) as ledger:
        assert "sandbox" in wholly_paused(ledger)
        assert ledger.value("SELECT value FROM setting_overrides") == "false"


def test_excluded_authors_stay_out_of_a_backup_and_stay_excluded_after_a_restore(data_dir, tmp_path):
    key, backup = overrides.EXCLUDED_AUTHORS, tmp_path / "backup"
    with Ledger(data_dir) as ledger:
        overrides.replace(ledger, "sandbox", {key: ["wombat"], "exclude.words": ["exam"]}, [])
        overrides.replace(ledger, "other", {key: []}, [])
    updraft(data_dir, "backup", backup)
    assert b"wombat" not in backup.read_bytes()

    assert "everyone" not in updraft(data_dir, "restore", backup, "--yes").stdout
    with Ledger(data_dir) as carried_over:
        assert overrides.stored(carried_over, "sandbox")[key] == ["wombat"]

    assert "authors of r/sandbox are now *" in updraft(tmp_path / "elsewhere", "restore", backup).stdout
    with Ledger(tmp_path / "elsewhere") as alone:
        restored = overrides.stored(alone, "sandbox")
        assert (is_listed("wombat", restored[key]), restored["exclude.words"]) == (True, ["exam"])
        assert overrides.stored(alone, "other") == {key: []}


def test_a_file_that_cannot_be_restored_changes_nothing(trained, data_dir, tmp_path):
    good, before = tmp_path / "good", (data_dir / "ledger.sqlite3").read_bytes()
    updraft(data_dir, "backup", good)
    with pytest.raises(UpdraftError, match="exists already"):
        updraft(data_dir, "backup", good)
    with pytest.raises(UpdraftError, match="Cannot write"):
        updraft(data_dir, "backup", tmp_path / "missing" / "file")
    for name, content in {"empty": b"", "text": b"hello" * 99, "cut": good.read_bytes()[:200_000]}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UpdraftError, match="Nothing was changed"):
            updraft(data_dir, "restore", tmp_path / name, "--yes")
    with closing(sqlite3.connect(good)) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(UpdraftError, match="newer Updraft"):
        updraft(data_dir, "restore", good, "--yes")
    assert (data_dir / "ledger.sqlite3").read_bytes() == before


def test_a_restore_does_not_bring_back_a_forgotten_community(trained, data_dir, tmp_path):
    updraft(data_dir, "backup", tmp_path / "backup")
    with Ledger(data_dir) as ledger:
        communities.forget(ledger, "sandbox", START)
    assert "Left out r/sandbox" in updraft(data_dir, "restore", tmp_path / "backup", "--yes").stdout
    with Ledger(data_dir) as ledger:
        assert communities.held(ledger) == set()
