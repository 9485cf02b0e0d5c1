import re
from random import Random

import pytest
import stamina

from pipeline.items import Item
from pipeline.ledger import Ledger, items
from pipeline.ledger.scrubbing import LogInUseError, scrub


def test_no_copy_of_a_deleted_row_is_left_even_after_pages_were_balanced(tmp_path):
    random, total = Random(1), 20_000
    bodies = [f"<{number:06}>" * int(1 + random.expovariate(1 / 25)) for number in range(1, total + 1)]
    doomed = random.sample(range(1, total + 1), total * 4 // 5)
    with Ledger(tmp_path) as ledger:
        with ledger.transaction():
            comments = [Item(f"t1_{n}", "a", n, body=body) for n, body in enumerate(bodies)]
            items.record(ledger, comments, [0] * total, [b""] * total, [b""] * total)
            ledger.run_many("DELETE FROM texts WHERE item = ?", zip(doomed))
        scrub(tmp_path)
        held = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert set(map(int, re.findall(rb"<(\d{6})>", held))) == set(range(1, total + 1)) - set(doomed)


def test_a_reader_that_keeps_the_log_alive_is_reported(tmp_path):
    with Ledger(tmp_path) as reader, stamina.set_testing(True, attempts=1):
        reader.run("BEGIN")
        reader.rows("SELECT * FROM texts")
        with pytest.raises(LogInUseError):
            scrub(tmp_path)
