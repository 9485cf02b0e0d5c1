"""What a release stored must open, whole, in every later one. The fixture is a demo on generated data.

It is never made again. A later format adds a fixture of its own beside it.
"""

import gzip
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.items import STAGES, Item, Reading
from pipeline.ledger import Ledger, backups, features, forecasts, migrations, registry
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.examples import Examples
from pipeline.ledger.migrations import FORMAT
from pipeline.models.training import train
from tests.support.history import SETTINGS

ROWS = {
    "items": 1427,
    "texts": 1427,
    "pending": 1,
    "readings": 2133,
    "features": 1620,
    "forecasts": 1457,
    "scores": 48,
    "counters": 739,
    "weights": 2,
    "models": 12,
    "actions": 154,
    "steps": 131,
}


# Runs a migration with a cache too small to hold it, and dies once the first step has reached the disk.
KILLED_HALFWAY = """
import os, signal, sys
from pathlib import Path
from pipeline.ledger import Ledger, backups, migrations, migrations

def run_and_die(db, step, run=migrations._run_step):
    db.execute("PRAGMA cache_size = 1")
    run(db, step)
    db.execute("DELETE FROM features")
    os.kill(os.getpid(), signal.SIGKILL)

migrations._run_step = run_and_die
Ledger(Path(sys.argv[1]))
"""


@pytest.fixture
def format_1(tmp_path):
    packed = Path(__file__).with_name("format_1.sqlite3.gz").read_bytes()
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(packed))
    return tmp_path / FILE_NAME


@pytest.fixture
def released(format_1):
    with Ledger(format_1.parent) as ledger:
        yield ledger


def row_counts(ledger):
    return {table: ledger.value(f"SELECT count(*) FROM {table}") for table in ROWS}


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return migrations.format_of(db), list(db.iterdump())


def test_a_format_1_ledger_opens_with_every_row(released):
    assert row_counts(released) == ROWS
    assert released.rows("PRAGMA foreign_key_check") == []


def test_it_is_migrated_to_just_the_schema_of_a_new_ledger(released, tmp_path):
    shape = """SELECT s.name, c.name, c.type FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c
               ORDER BY 1, 2"""
    with Ledger(tmp_path / "new") as new:
        assert released.rows(shape) == new.rows(shape)
    assert released.value("PRAGMA user_version") == FORMAT


def test_a_format_2_ledger_keeps_every_row_and_gains_an_empty_busy_history(format_1, monkeypatch):
    with monkeypatch.context() as earlier, closing(sqlite3.connect(format_1, isolation_level=None)) as db:
        earlier.setattr(migrations, "FORMAT", 2)
        migrations.migrate(db)
    format_before, before = contents(format_1)
    with Ledger(format_1.parent) as ledger:
        assert ledger.rows("SELECT * FROM busy_chances") == []
    format_after, after = contents(format_1)
    assert (format_before, format_after) == (2, FORMAT)
    assert [statement for statement in after if "busy_chances" not in statement] == before


@pytest.mark.parametrize("stage", STAGES)
def test_its_models_still_give_the_forecasts_that_they_gave(released, stage):
    name, item, age_s = released.rows(
        """SELECT f.model, i.name, f.age_s FROM forecasts f JOIN items i ON i.id = f.item
           WHERE f.model LIKE ? ORDER BY f.p_popular LIMIT 1""",
        [f"sandbox/{stage}/%"],
    )[0]
    model = Engine(released, SETTINGS).models.named(name)
    then = next(forecast for forecast in forecasts.of_item(released, item) if forecast.age_s == age_s)
    now = model.predict(features.of_item(released, item, age_s))
    assert now.p_popular[0] == pytest.approx(then.p_popular, abs=1e-4)
    assert registry.card_of(released, name).rows <= len(Examples.latest(released, "sandbox", stage, 10_000))


def test_its_weights_and_records_are_used_for_new_items(released):
    created, author, title = released.rows("SELECT max(created), author, title FROM texts WHERE title != ''")[
        0
    ]
    assert Engine(released, SETTINGS).forecast(
        [Item("t3_new", "reddit", "sandbox", "post", created + 60, author, title)], created
    )
    logged = features.of_item(released, "t3_new", 0)
    assert logged["wording.soft_label"] != 0
    assert logged["author.count"] > 0


def test_its_unsettled_item_settles_against_the_bar_of_its_scores(released):
    now = released.value("SELECT max(created) FROM items") + DAY
    assert Engine(released, SETTINGS).settle([Reading("t3_waiting", DAY, 10_000)], now) == 1
    assert released.value("SELECT breakout FROM items WHERE name = 't3_waiting'") == 1


def test_a_kill_halfway_leaves_format_1_and_the_next_start_migrates(format_1):
    before = contents(format_1)
    killed = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, format_1.parent], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert Path(f"{format_1}-wal").stat().st_size > 0
    assert contents(format_1) == before
    with Ledger(format_1.parent) as ledger:
        assert row_counts(ledger) == ROWS


def test_a_step_that_fails_undoes_the_steps_before_it(format_1, monkeypatch):
    def run_then_fail(db, step, run=migrations._run_step):
        run(db, step)
        if step.name.startswith("3"):
            raise sqlite3.OperationalError("database or disk is full")

    before = contents(format_1)
    monkeypatch.setattr(migrations, "_run_step", run_then_fail)
    with pytest.raises(UpdraftError, match="disk is full"):
        Ledger(format_1.parent)
    assert contents(format_1) == before


def test_two_programs_that_start_together_migrate_it_once(format_1):
    def count(_):
        with Ledger(format_1.parent) as ledger:
            return row_counts(ledger)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(count, range(2))) == [ROWS, ROWS]


def test_a_format_1_backup_is_restored_and_left_as_it_was(format_1, tmp_path):
    with closing(sqlite3.connect(format_1)) as db:  # What that release left out of a backup.
        db.executescript(
            """PRAGMA journal_mode = DELETE; DELETE FROM texts; DELETE FROM rechecks; DELETE FROM faults;
               UPDATE pending SET terms = x'', keys = zeroblob(length(keys));"""
        )
    before, data_dir = format_1.read_bytes(), tmp_path / "restored"
    data_dir.mkdir()
    backups.restore(format_1, data_dir, now=0)
    with Ledger(data_dir) as ledger:
        assert row_counts(ledger) == ROWS | {"texts": 0, "counters": 0}  # Those could confirm a name.
        now = ledger.value("SELECT max(created) FROM items")
        post = Item("t3_new", "reddit", "sandbox", "post", now + 60, "someone", "A title")
        assert Engine(ledger, SETTINGS).forecast([post], now)
    assert format_1.read_bytes() == before


@pytest.mark.parametrize("stage", STAGES)
def test_it_goes_on_training_on_the_features_that_it_logged(released, stage):
    now = released.value("SELECT max(created) FROM items") + DAY
    registry.withdraw(released, "sandbox", stage, "retired")  # It has seen too much for a fair trial.
    card = train(released, registry.TrainingJob("sandbox", stage, now, "request"), SETTINGS)
    assert card.rows > 300
    assert card.trials[0].auc > 0.6
