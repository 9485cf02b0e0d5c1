import numpy as np
import pytest
from sklearn import metrics as reference

from pipeline import metrics
from pipeline.clock import DAY
from pipeline.evaluation import evaluate, evaluate_popular
from pipeline.generated import START
from pipeline.ledger.tally import tally
from tests.support.history import month


def test_the_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    chances = random.random(500).round(1)
    truth, answers = random.random(500) < chances, chances >= 0.7
    ranked, called = metrics.probabilities(truth, chances), metrics.decisions(truth, answers)
    assert ranked.auc == pytest.approx(reference.roc_auc_score(truth, chances))
    assert ranked.brier == pytest.approx(reference.brier_score_loss(truth, chances))
    assert called.confusion == reference.confusion_matrix(truth, answers).tolist()
    assert (called.precision, called.recall, called.f1) == pytest.approx(
        reference.precision_recall_fscore_support(truth, answers, average="binary")[:3]
    )


def test_a_sample_that_cannot_give_a_figure_gives_none():
    assert metrics.probabilities([], []).auc is None
    assert metrics.probabilities([False, False], [0.1, 0.2]).auc is None
    assert metrics.decisions([False], [False]).precision is None
    assert metrics.spearman([1, 2], [3, 3]) is None


def test_an_evaluation_compares_each_forecast_with_the_real_score(seasoned, month_played):
    scores = {record.item.name: record.score for record in month()}
    made = [f for f in month_played[1] if f.name.startswith("t3_") and not f.age_s]
    result = evaluate(seasoned.ledger, "sandbox", "post")
    assert result.popular.n == len(made)
    assert result.score.mean_error == pytest.approx(np.mean([abs(f.score - scores[f.name]) for f in made]))
    covered = [f.score_low <= scores[f.name] <= f.score_high for f in made]
    assert result.score_range.coverage == pytest.approx(np.mean(covered))


def test_the_running_tally_agrees_with_the_evaluations(seasoned):
    calls = [evaluate(seasoned.ledger, "sandbox", stage).calls for stage in ("post", "comment")]
    counts = tally(seasoned.ledger)
    assert counts.judged == sum(each.n for each in calls)
    assert counts.right == sum(np.trace(each.confusion) for each in calls)


def test_planted_structure_is_found_and_readings_add_to_it(seasoned):
    post, reading, comment = (evaluate(seasoned.ledger, "sandbox", s) for s in ("post", "reading", "comment"))
    assert 0.65 < post.popular.auc < reading.popular.auc
    assert comment.popular.auc > 0.65
    assert evaluate(seasoned.ledger, "elsewhere", "post") is None


def test_a_period_holds_the_items_posted_within_it(seasoned, month_played):
    since, until = START + 15 * DAY, START + 20 * DAY
    within = {
        r.item.name: r.score for r in month() if since < r.item.created <= until and r.item.kind == "post"
    }
    made = [f for f in month_played[1] if f.name in within and not f.age_s]
    full = evaluate(seasoned.ledger, "sandbox", "post", since=since, until=until)
    assert full.popular.n == full.busy.n == len(made) > 0
    assert (
        evaluate_popular(seasoned.ledger, "sandbox", "post", since=since, until=until).popular == full.popular
    )


def test_items_that_scored_1_are_left_out_of_the_second_auc(seasoned):
    seasoned.ledger.run(
        "UPDATE forecasts SET p_popular = 0.5 * (SELECT score != 1 FROM items WHERE id = item)"
    )
    result = evaluate(seasoned.ledger, "sandbox", "post")
    assert result.popular.auc > result.auc_without_score_1 == 0.5
