import sqlite3
from contextlib import closing

import pytest

from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger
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
