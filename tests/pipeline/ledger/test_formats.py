"""What a release stored must open, whole, in every later one. The fixture is a demo on generated data.

It is never made again. A later format adds a fixture of its own beside it.
"""

import gzip
from pathlib import Path

import pytest

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.items import STAGES, Item, Reading
from pipeline.ledger import Ledger, features, forecasts, registry
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.migrations import FORMAT
from pipeline.models.examples import Examples
from tests.support.history import SETTINGS

ROWS = {
    "items": 1427,
    "texts": 1427,
    "pending": 1,
    "readings": 2133,
    "features": 1620,
    "forecasts": 1457,
    "scores": 32,
    "counters": 739,
    "weights": 2,
    "models": 12,
    "actions": 154,
    "steps": 131,
}


@pytest.fixture
def released(tmp_path):
    packed = Path(__file__).with_name("format_1.sqlite3.gz").read_bytes()
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(packed))
    with Ledger(tmp_path) as ledger:
        yield ledger


def test_a_format_1_ledger_opens_with_every_row(released):
    assert {table: released.value(f"SELECT count(*) FROM {table}") for table in ROWS} == ROWS
    assert released.rows("PRAGMA foreign_key_check") == []


def test_it_is_migrated_to_just_the_schema_of_a_new_ledger(released, tmp_path):
    shape = """SELECT s.name, c.name, c.type FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c
               ORDER BY 1, 2"""
    with Ledger(tmp_path / "new") as new:
        assert released.rows(shape) == new.rows(shape)
    assert released.value("PRAGMA user_version") == FORMAT


@pytest.mark.parametrize("stage", STAGES)
def test_its_models_still_give_the_forecasts_that_they_gave(released, stage):
    name, item, age_s = released.rows(
        """SELECT f.model, i.name, f.age_s FROM forecasts f JOIN items i ON i.id = f.item
           WHERE f.model LIKE ? ORDER BY f.p_popular LIMIT 1""",
        [f"sandbox/{stage}/%"],
    )[0]
    model = Engine(released, SETTINGS).models.named(name)
    then = next(forecast for forecast in forecasts.of_item(released, item) if forecast.age_s == age_s)
    now = model.forecast(features.of_item(released, item, age_s))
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
