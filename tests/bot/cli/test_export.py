import csv
import json

import polars
import pytest
from typer.testing import CliRunner

from bot.cli import app
from pipeline.errors import UpdraftError
from pipeline.generated import START
from pipeline.ledger import actions
from tests.support.history import month

TITLE = '=HYPERLINK("http://127.0.0.1/", "a;=1")\nsecond line, é'


@pytest.fixture
def export(seasoned, tmp_path):
    def run(name, *options):
        command = ["export", str(tmp_path / name), "--data-dir", str(seasoned.ledger.data_dir), *options]
        CliRunner().invoke(app, command, catch_exceptions=False)
        return tmp_path / name

    return run


def read(path):
    if path.suffix == ".parquet":
        return polars.read_parquet(path).to_dicts()
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_each_forecast_is_a_row_with_its_final_score(export, month_played, suffix):
    scores = {record.item.name: record.score for record in month()}
    rows = read(export(f"out{suffix}"))
    found = [(r["name"], float(r["age_s"]), float(r["p_popular"]), int(r["final_score"])) for r in rows]
    assert sorted(found) == sorted((f.name, f.age_s, f.p_popular, scores[f.name]) for f in month_played[1])


@pytest.mark.parametrize(
    ("suffix", "title"), [(".csv", "'" + TITLE.replace(";", ";'")), (".jsonl", TITLE), (".parquet", TITLE)]
)
def test_actions_are_rows_and_a_title_stays_text(export, seasoned, suffix, title):
    assert read(export(f"none{suffix}", "--actions")) == []
    ledger = seasoned.ledger
    ledger.run("UPDATE texts SET title = ?", [TITLE])
    name = ledger.value("SELECT max(name) FROM items WHERE kind = 'post'")
    for item, purpose in ((name, "breakout"), ("", "digest")):
        intent = actions.Intent(community="sandbox", name=item, channel="modmail", purpose=purpose, cause="")
        actions.record(ledger, intent, None, START)
    alert, digest = read(export(f"out{suffix}", "--actions"))
    assert (alert["name"], alert["title"], alert["purpose"]) == (name, title, "breakout")
    assert not digest["name"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("out.xlsx", [], "must end in"), ("out.csv", ["--community", "other"], "nothing of r/other")],
)
def test_a_bad_request_writes_nothing(export, tmp_path, name, options, message):
    with pytest.raises(UpdraftError, match=message):
        export(name, *options)
    assert not (tmp_path / name).exists()
