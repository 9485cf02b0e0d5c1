"""What is learned as items settle must outlast a crash, and must not need every community in memory."""

import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import START, generate
from pipeline.items import Item, Reading
from pipeline.ledger import Ledger
from tests.support.history import SETTINGS

NOW = START + 25 * DAY
POSTS = [Item(f"t3_{n}", "reddit", "sandbox", "post", NOW + n, title=f"Otters, part {n}") for n in range(6)]
FINALS = [Reading(post.name, DAY, 5000) for post in POSTS]
DRAFT = Item("t3_draft", "reddit", "sandbox", "post", NOW + 2 * DAY, title="Otters, part 9")


def chance(engine):
    return engine.explain(DRAFT).forecast.p_popular


def after_a_crash(engine):
    return Engine(engine.ledger, SETTINGS)


@pytest.mark.parametrize("update_bytes", [0, 10**9], ids=["stored whole", "stored as updates"])
def test_a_crash_loses_nothing_that_was_learned(seasoned, monkeypatch, update_bytes):
    monkeypatch.setattr("pipeline.features.online.MAX_UPDATE_BYTES", update_bytes)
    seasoned.forecast(POSTS, NOW)
    before = seasoned.text_scores([DRAFT])["wording.soft_label"]
    for final in FINALS:
        seasoned.settle([final], NOW + DAY)
    assert seasoned.text_scores([DRAFT])["wording.soft_label"] > before + 0.5
    assert after_a_crash(seasoned).text_scores([DRAFT]) == seasoned.text_scores([DRAFT])
    assert chance(after_a_crash(seasoned)) == pytest.approx(chance(seasoned), abs=0.002)


def test_a_checkpoint_keeps_the_weights_and_no_trace_of_single_items(seasoned):
    seasoned.forecast(POSTS, NOW)
    seasoned.settle(FINALS, NOW + DAY)
    assert seasoned.ledger.value("SELECT count(*) FROM weight_updates") == 1
    after_a_crash(seasoned).checkpoint()
    assert seasoned.ledger.value("SELECT count(*) FROM weight_updates") == 0
    assert after_a_crash(seasoned).text_scores([DRAFT]) == seasoned.text_scores([DRAFT])


def test_a_settling_that_is_rolled_back_teaches_nothing(seasoned):
    def settle_and_fail():
        with seasoned.transaction():
            seasoned.settle(FINALS, NOW + DAY)
            raise ZeroDivisionError

    seasoned.forecast(POSTS, NOW)
    before = seasoned.text_scores([DRAFT])
    with pytest.raises(ZeroDivisionError):
        settle_and_fail()
    assert seasoned.text_scores([DRAFT]) == before


@pytest.mark.parametrize("durable", [True, False])
def test_weights_that_leave_memory_come_back_the_same(tmp_path, monkeypatch, durable):
    records = generate(days=4, posts_per_day=40, comments_per_post=1)
    scores = []
    for loaded in (1, 9):
        monkeypatch.setattr("pipeline.features.online.MAX_LOADED", loaded)
        monkeypatch.setattr("pipeline.features.online.MAX_LOADED_IN_REPLAY", loaded)
        with Ledger(tmp_path / str(loaded)) as ledger:
            engine = Engine(ledger, SETTINGS, durable=durable)
            engine.forecast([record.item for record in records], START)
            engine.settle([Reading(record.item.name, DAY, record.score) for record in records], NOW)
            comment = replace(DRAFT, kind="comment", body="What about the rest?")
            scores.append([[*engine.text_scores([item]).values()] for item in (records[0].item, comment)])
    assert np.all(scores[0])
    np.testing.assert_array_equal(*scores)
