import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import START, generate
from pipeline.labels import Bar
from pipeline.ledger import Ledger
from pipeline.replay import learn_settled
from tests.support.history import SETTINGS


@pytest.mark.parametrize("posts_per_day", [8, 40], ids=["reaching back for 1,000 items", "30 days"])
def test_labels_follow_the_definition(tmp_path, posts_per_day):
    records = generate(days=36, posts_per_day=posts_per_day, comments_per_post=0)
    records = [replace(record, comments=place * 7919 % 50) for place, record in enumerate(records)]
    with Ledger(tmp_path) as ledger:
        learn_settled(Engine(ledger, SETTINGS), records, START + 40 * DAY)
        labelled = {
            name: labels for name, *labels in ledger.rows("SELECT name, popular, breakout, busy FROM items")
        }
    created, *finals = np.array([(r.item.created, r.score, r.comments) for r in records]).T
    for record in records:
        end = (record.item.created // DAY - 1) * DAY
        known = np.flatnonzero(created < end)
        month = known[created[known] >= end - 30 * DAY]
        scores, comments = (final[month if len(month) >= 1000 else known[-1000:]] for final in finals)
        if len(known):
            expected = [
                *(record.score > np.quantile(scores, [0.75, 0.95])),
                record.comments > np.quantile(comments, 0.95),
            ]
            assert labelled[record.item.name] == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-5, 30), min_size=1))
def test_a_score_comes_back_from_its_standing(sample):
    scores = np.array(sample)
    bar = Bar.of(scores)
    assert bar.score_at(bar.percentile(scores)).tolist() == sample


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 30), st.integers(1, 9)), min_size=1))
def test_a_bar_from_counted_scores_is_their_quantile(counted):
    scores, repeats = np.transpose(counted)
    bar, sample = Bar.of(scores, repeats), scores.repeat(repeats)
    assert [bar.popular, bar.breakout] == pytest.approx(np.quantile(sample, [0.75, 0.95]))
    assert bar.popular_share == np.mean(sample > bar.popular)
