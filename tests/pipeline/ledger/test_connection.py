import sqlite3
from contextlib import closing

import pytest

from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, meta
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.migrations import FORMAT


def test_a_ledger_of_a_newer_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(UpdraftError, match=f"has format {FORMAT + 1}"):
        Ledger(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_a_file_that_is_no_ledger_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_text(
        "Not a database, but long enough to be taken for the header of one." * 9
    )
    with pytest.raises(UpdraftError, match="not a database"):
        Ledger(tmp_path)


def test_looking_for_a_ledger_does_not_make_one(tmp_path):
    with pytest.raises(UpdraftError, match="There is no ledger"):
        Ledger(tmp_path / "data", create=False)
    assert not (tmp_path / "data").exists()


def test_an_old_sqlite_is_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(UpdraftError, match=r"needs SQLite 3\.35"):
        Ledger(tmp_path)


def test_a_snapshot_sees_one_moment_and_cannot_write(tmp_path):
    with Ledger(tmp_path) as writer, Ledger.snapshot(tmp_path) as snapshot:
        meta.put(writer, "key", 1)
        assert meta.get(snapshot, "key") == 1
        meta.put(writer, "key", 2)
        assert meta.get(snapshot, "key") == 1
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            meta.delete(snapshot, "key")
