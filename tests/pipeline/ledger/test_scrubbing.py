import re
from itertools import pairwise
from random import Random

import pytest
import stamina

from pipeline.items import Item
from pipeline.ledger import Ledger, items
from pipeline.ledger.scrubbing import LogInUseError, empty_log, rewrite, scrub

ROWS = 12_000
INSERTS = {
    "texts": """INSERT INTO texts (item, created, author, title, body, url, domain, flair)
                VALUES (?1, 0, '', '', ?2, '', '', '')""",
    "pending": "INSERT INTO pending VALUES (?1, ?2, x'')",
    "counters": """INSERT INTO counters (key, community, updated_at, tallies)
                   VALUES (?1 * 7919 % 100003, 'a', 0, substr(?2 || ?2 || ?2 || ?2, 1, 32))""",
}


def fill(ledger, table, random):
    """Each row repeats its own number. Returns the numbers."""
    numbers = range(1, ROWS + 1)
    comments = [Item(f"t1_{number}", "reddit", "a", "comment", number) for number in numbers]
    with ledger.transaction():
        items.record(ledger, comments, 0, seen_at=[0] * ROWS, terms=[b""] * ROWS, keys=[b""] * ROWS)
        ledger.run(f"DELETE FROM {table}")
        ledger.run_many(
            INSERTS[table], ((n, f"<{n:06}>" * int(1 + random.expovariate(1 / 25))) for n in numbers)
        )
    return set(numbers)


def in_files(folder):
    held = b"".join(path.read_bytes() for path in folder.iterdir())
    return set(map(int, re.findall(rb"<(\d{6})>", held)))


@pytest.mark.parametrize("table", INSERTS)
def test_no_copy_of_a_deleted_row_is_left_even_after_pages_were_balanced(tmp_path, monkeypatch, table):
    monkeypatch.setattr("pipeline.ledger.scrubbing._SLICE_ROWS", 1000)  # For many seams.
    random, stale = Random(1), set()
    where = "key = ? * 7919 % 100003" if table == "counters" else "item = ?"
    with Ledger(tmp_path) as ledger:
        alive = fill(ledger, table, random)
        for _ in range(3):
            doomed = random.sample(sorted(alive), len(alive) // 2)
            alive -= set(doomed)
            with ledger.transaction():
                ledger.run_many(f"DELETE FROM {table} WHERE {where}", zip(doomed))
            empty_log(tmp_path)
            stale |= in_files(tmp_path) - alive
            list(rewrite(ledger))
            empty_log(tmp_path)
            assert in_files(tmp_path) == alive
    assert stale  # Deleting alone did leave copies. Otherwise this would prove nothing.


def test_others_can_write_between_slices_and_nothing_is_lost_or_brought_back(tmp_path):
    with Ledger(tmp_path) as ledger, Ledger(tmp_path) as other:
        fill(ledger, "texts", Random(1))
        other.run("PRAGMA busy_timeout = 0")
        expected, changes = other.rows("SELECT * FROM texts"), [ledger.db.total_changes]
        for _ in rewrite(ledger):
            changes.append(ledger.db.total_changes)
            other.run("DELETE FROM texts WHERE item = ?", [expected.pop(len(expected) // 2)[0]])
        assert ledger.rows("SELECT * FROM texts") == expected
    assert max(after - before for before, after in pairwise(changes)) < ROWS


def test_a_reader_that_keeps_the_log_alive_is_reported(tmp_path):
    with Ledger(tmp_path) as reader, stamina.set_testing(True, attempts=1):
        reader.run("BEGIN")
        reader.rows("SELECT * FROM texts")
        with pytest.raises(LogInUseError):
            scrub(tmp_path)
